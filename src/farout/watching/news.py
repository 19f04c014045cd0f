"""What one run has to tell: a `Result` of the new and changed rows alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from farout.arrays import Ints
from farout.findings.naming import KEPT
from farout.findings.store import Findings, Held
from farout.findings.table import RAW_SCHEMA
from farout.models.model import Model
from farout.models.shifts.evidence import Shift
from farout.report.terminal import MOST_EVENTS, event_lines
from farout.result import Result
from farout.tables.frames.native import distinct
from farout.tables.layout import Names
from farout.text import counted, listed, printable
from farout.watching.rows import Marked, table_of

MOST_SHIFTS, MOST_OPEN = 10, 5


@dataclass(frozen=True, kw_only=True)
class Account:
    """What a run says besides its findings."""

    subject: str
    """The rows, as in "120 new rows"."""
    verdict: str | None = None
    shifts: Sequence[Shift] = ()
    still_open: Sequence[str] = ()
    notes: Sequence[str] = ()
    noteworthy: bool = False
    """Whether a note is news in itself, as when a shift was accepted."""


class News(Result):
    """Its rows are the new and the changed ones, and `row` counts among those."""

    is_excerpt = True

    def __init__(
        self,
        model: Model,
        rows: Marked,
        findings: pl.DataFrame,
        account: Account,
        source: dict[str, Any],
        keep: Names = None,
    ) -> None:
        self.positions: Ints = rows.marks["position"].to_numpy()
        """Where each row stands in the table that was given."""
        self.account = account
        # An index is searched for the key, which takes a row.
        source = source if len(rows) else source | {"index": ()}
        table = table_of(rows.rows, rows.marks["line"], **source)
        prepared = replace(model.prepared(table, keep), find_shifts=lambda _: account.shifts)
        at, naming = findings["row"], prepared.naming
        named = naming.fields(naming.cells(table.source.parts[0], at.to_numpy()))
        kept = named.pop(KEPT).struct.unnest() if KEPT in named else pl.DataFrame()
        position = rows.marks["position"][at].alias(distinct(["position"], kept.columns)[0])
        named |= {"line": rows.marks["line"][at], KEPT: pl.DataFrame([position, *kept]).to_struct()}
        if rows.marks["file"].count():
            named["file"] = rows.marks["file"][at]
        if durations := table.source.durations:
            named["duration"] = findings["column"].is_in(durations)
        if model.grouping:
            named["group"] = findings.get_column("group", default=None)
        raw = findings.select(*RAW_SCHEMA).with_columns(**named)
        raw = raw.with_columns(pl.col("^group$").cast(pl.String))
        super().__init__(prepared, model.fitted, found=Findings([Held.of(raw)]))

    @property
    def headline(self) -> str:
        counts = self.tally(len(self.account.shifts))
        verdict = f"{counts} to look at." if counts else "Nothing new to look at."
        return f"{self.title}: {self.account.subject}. {self.account.verdict or verdict}"

    @property
    def notes(self) -> list[str]:
        unjudged = 0
        if self.grouping and self.rows:
            unjudged = int((self.grouping.codes(self.table.source.parts[0].read()) < 0).sum())
        said = f"{counted(unjudged, 'row is', 'rows are')} in a group that is not yet learned."
        return [*self.account.notes, *[said] * bool(unjudged)]

    @property
    def is_quiet(self) -> bool:
        """Whether there is nothing that a person should hear of."""
        return not (len(self.found) or self.account.shifts or self.account.noteworthy)

    def summary(self, width: int = 100, most: int = MOST_EVENTS) -> str:
        """Short enough to be the body of a mail."""

        return paragraphs(
            [printable(self.headline)],
            listing("Shifts", [shift.reason for shift in self.account.shifts], MOST_SHIFTS),
            self.event_lines(width, most, "farout history lists more"),
            listing("Told before", self.account.still_open, MOST_OPEN),
        )

    @property
    def event_count(self) -> int:
        return sum(self.found.event_counts.values())

    def tally(self, shifts: int) -> str:
        return counts_of({"shift": shifts, "event": self.event_count})

    def event_lines(self, width: int, most: int, rest: str) -> list[str]:
        """A row without a line is shown by its position in the table that was given."""
        found = self.found.top()
        in_table = found.with_columns(row=pl.Series(self.positions[found["row"].to_numpy()]))
        return list(event_lines(Findings([Held.of(in_table)]), width, most, rest))

    def __repr__(self) -> str:
        return self.summary()


def listing(title: str, sentences: Sequence[str], most: int) -> list[str]:
    lines = [f" {printable(sentence)}" for sentence in sentences[:most]]
    more = [f" ... and {len(sentences) - most:,} more"] * (len(sentences) > most)
    return [f"{title} ({len(sentences):,}):", *lines, *more] if sentences else []


def counts_of(counts: Mapping[str, int]) -> str:
    """As in "2 shifts and 1 event", without those that are 0."""
    return listed([counted(count, noun) for noun, count in counts.items() if count])


def paragraphs(*blocks: Sequence[str]) -> str:
    return "\n\n".join("\n".join(block) for block in blocks if block)
