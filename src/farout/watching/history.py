"""What a state holds for a person to read: its runs, and what is still open."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from farout.findings.events import public_events
from farout.report.html import require_html
from farout.report.terminal import MOST_EVENTS
from farout.report.text_table import aligned
from farout.tables.files.atomic import atomically, refuse_same
from farout.text import counted, printable
from farout.treatment.decisions import DecisionsLike
from farout.watching.batches import Batches
from farout.watching.learning import calendar_of
from farout.watching.news import Account, News, listing, paragraphs
from farout.watching.options import Options
from farout.watching.page import history_page
from farout.watching.progress import OpenShift, Progress
from farout.watching.state import FilePath, reading
from farout.watching.telling import Told

JSON_FORMAT = 1
LISTED_RUNS = 15


@dataclass(frozen=True, eq=False, repr=False)
class History:
    path: Path
    runs: list[dict[str, Any]]
    """Oldest first: its `run`, `at`, `table`, `new` and `changed` rows, `events` and `shifts`."""
    shifts: list[OpenShift]
    """Those that the latest batch still showed."""
    pending: News
    """The findings that nobody has decided on or mended, as a `Result` of their rows."""
    batches: pl.DataFrame
    """Each `batch`, whether it was `sound`, and its statistics."""
    decisions: Path | None
    """The file in which the next run will look for decisions."""

    @property
    def headline(self) -> str:
        counts = self.pending.tally(len(self.shifts))
        verdict = f"{counts} open." if counts else "Nothing is open."
        runs = counted(self.runs[-1]["run"], "run")
        return f"{self.path.name}: {runs} on {self.runs[-1]['table']}. {verdict}"

    def summary(self, width: int = 100, most: int = MOST_EVENTS) -> str:
        return paragraphs(
            [printable(self.headline)],
            list(self._run_lines(width)),
            listing("Open shifts", [each.since for each in self.shifts], len(self.shifts)),
            self.pending.event_lines(width, most, "--top N lists more"),
        )

    def as_json(self) -> str:
        shifts = [each.shift._asdict() | {"run": each.run} for each in self.shifts]
        batches = self.batches.fill_nan(None).to_dicts()
        found = {"runs": self.runs, "shifts": shifts, "events": self.events(), "batches": batches}
        return json.dumps({"format": JSON_FORMAT, **found})

    def events(self) -> list[dict[str, Any]]:
        """Those that are pending, worst first, each with the `key` and `line` of its worst row."""
        events = pl.concat(self.pending.found.events())
        return public_events(events).hstack(events["key", "line"]).to_dicts()

    def report(self, path: FilePath) -> None:
        """Write one self-contained HTML file, with a plot of each statistic batch by batch."""
        require_html(path)
        refuse_same(Path(path), self.path)
        shifted = {each.column for each in self.shifts}
        page = history_page(self.batches, shifted, history=self, events=self.events())
        with atomically(Path(path)) as draft:
            draft.write_bytes(page.encode())

    def __repr__(self) -> str:
        return self.summary()

    def _run_lines(self, width: int) -> Iterator[str]:
        rows = [
            [
                f"{run['run']:,}",
                run["at"][:16].replace("T", " "),
                *(f"{run[name]:,}" for name in ("new", "changed", "events")),
                _first_of([shift["reason"] for shift in run["shifts"]]),
            ]
            for run in self.runs[-LISTED_RUNS:]
        ]
        yield from aligned(
            ["run", "at", "new", "changed", "events", "shifts"], rows, "><>>><", width
        )
        if more := len(self.runs) - len(rows):
            yield f" ... and {counted(more, 'earlier run')}; --json lists them all"


def _first_of(reasons: list[str]) -> str:
    return f"{reasons[0]} And {len(reasons) - 1} more." if reasons[1:] else "".join(reasons)


def history(state: FilePath, *, decisions: DecisionsLike = None) -> History:
    """The runs in a watch's state, and what is still open. The state is not changed."""
    with reading(state) as opened:
        progress, model, told = Progress.stored(opened), opened.model(), Told.stored(opened)
        runs, batches = opened.runs(), Batches.from_frame(opened.frame("batches")).as_frame()
    made = Options.of({"decisions": decisions}, progress.options).decisions(Path(state))
    decided = told.decided(made, progress.source)
    whole_row = pl.col("column").is_null() & pl.col("check").is_null()
    dropped = decided.filter(whole_row | (pl.col("action") == "drop"))
    pending = told.findings.join(dropped, "content", "anti", maintain_order="left").join(
        decided, ["content", "column", "check"], "anti", nulls_equal=True, maintain_order="left"
    )
    rows, findings = told.as_raw(pending)
    account = Account(subject=f"{counted(len(rows), 'row')} with findings that are still open")
    calendar = calendar_of(model)
    names = [calendar.name(period) if calendar else str(period) for period in batches["period"]]
    batches = batches.select(
        pl.Series("batch", names, pl.String),
        (pl.col("held").list.len() == 0).alias("sound"),
        pl.exclude("period", "held", "counted"),
    )
    news = News(model, rows, findings, account, progress.source)
    return History(Path(state), runs, progress.shifts, news, batches, made.path)
