"""`watch`: judge what is new in a table since the last run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

import polars as pl

from farout.engine.table import Table, split_reading
from farout.errors import EmptyTableError, OptionError
from farout.findings.table import as_frame
from farout.methods.protocol import Method
from farout.models.shifts.periods import Calendar, Every
from farout.rules.reading import to_judge
from farout.tables.frames.native import NativeSource
from farout.tables.layout import Names, as_names, match_names
from farout.text import counted
from farout.threads import serial_blas
from farout.watching.batches import Batches
from farout.watching.beginning import begun
from farout.watching.checking import Check
from farout.watching.fetching import narrowed
from farout.watching.learning import Learner, calendar_of
from farout.watching.news import MOST_SHIFTS, Account, News, counts_of
from farout.watching.options import Options
from farout.watching.progress import Progress
from farout.watching.rows import Marked
from farout.watching.state import FilePath, State, changing, is_state
from farout.watching.telling import Told

Moment = datetime | date | str | None


def watch(
    table: Any,
    state: FilePath,
    method: Method | str | None = None,
    *,
    key: Names = None,
    every: Every | None = None,
    accept: bool | Names = False,
    now: Moment = None,
    whole: bool = False,
    **options: Any,
) -> News:
    """Judge the rows that are new or changed since the last run, and give a `Result` of them alone.

    The first run only learns. The state remembers each option until it is given again.

    Args:
        table: The grown table, or only its latest batch. With `accept`, it may be None.
        state: The file in which the runs remember. It is made if there is none.
        key: The columns that name a row. By default, a database's primary key or else its content.
        every: The period of a batch. By default a day, unless the dates are further apart.
        accept: Take the open shifts for real changes: all, or those of these columns or kinds.
        now: When the run is, for replaying past days. By default, the clock says.
        whole: Fetch all of a database's table, so that edits to its old rows are seen.
        options: Any that `scan` takes, such as `by`, `rules`, `decisions` or `time`.
    """
    options |= {"method": method, "key": key, "every": every}
    with watching(table, state, accept=accept, now=now, whole=whole, **options) as news:
        return news


@contextmanager
def watching(
    table: Any,
    state: FilePath,
    *,
    accept: bool | Names = False,
    now: Moment = None,
    whole: bool = False,
    keep: Names = None,
    client: Any = None,
    **given: Any,
) -> Iterator[News]:
    """As `watch`, but the run counts only if the block ends well. If it cannot pass the news on,
    the next run tells it again."""
    if table is None and not (accept and is_state(state)):
        raise OptionError("Give a table to watch. Only accepting a state's shifts needs none.")
    folder = Path(table).resolve() if isinstance(table, str | os.PathLike) else None
    if folder in Path(state).resolve().parents and not Path(state).name.startswith("."):
        raise OptionError(f"{state} would be read as a part of {table}. Keep it in another folder.")
    chosen = accept if isinstance(accept, bool) else as_names(accept)
    run = _Run(table, given, _moment(now), keep, client)
    with changing(state) as opened, serial_blas():
        yield run.first(opened) if opened.is_new else run.later(opened, chosen, whole)


@dataclass(frozen=True)
class _Run:
    table: Any
    given: dict[str, Any]
    now: datetime
    keep: Names
    client: Any

    def first(self, state: State) -> News:
        options = Options.of(self.given, None)
        judged = to_judge(options["columns"], options["rules"])
        reading, _ = split_reading(options.reading(self.table), judged)
        table = Table.open(self.table, reading, self.client)
        model, learner, batches, account = begun(state, table, options, self.now)
        none = _no_rows(learner)
        news = News(model, none, as_frame([]), account, _source(learner.progress, table), self.keep)
        state.store("model", model)
        self._store(state, learner, batches, Told.none(none.rows), news, table.rows, 0)
        return news

    def later(self, state: State, accept: bool | tuple[str, ...], whole: bool) -> News:
        progress, model = Progress.stored(state), state.model()
        options, earlier = Options.of(self.given, progress.options), Options(progress.options)
        calendar = calendar_of(model)
        _require_same_rows(options, earlier, progress, calendar, state.path)
        progress.options = options.stored
        learner = Learner(Marked.stored(state, "learned"), options, progress, calendar)
        batches, told = Batches.from_frame(state.frame("batches")), Told.stored(state)
        check = Check(state, model, learner, batches, told, options.decisions(state.path), self.now)
        check.prepare(accept, other_options=progress.options["digest"] != earlier["digest"])

        table, rows, found = None, _no_rows(learner), as_frame([])
        if self.table is not None:
            wanted, first = narrowed(self.table, progress, model, 0 if whole else check.memory.rows)
            try:
                table = Table.open(wanted, model.reading(options.reading(wanted))[0], self.client)
                check.notes += table.source.notes
            except EmptyTableError as error:
                check.notes.append(str(error))
                progress.given_empty(str(error))
            rows, found = check.judge(table, first)
            progress.ran = self.now.timestamp()
        judged_by = check.model
        check.settle()

        changed = int(rows.marks["changed"].sum())
        counts = counts_of({"new row": len(rows) - changed, "changed row": changed})
        account = Account(
            subject=counts or "no new rows",
            shifts=[each.shift for each in check.shifts.told],
            noteworthy=check.shifts.noteworthy,
            still_open=_still_open(check),
            notes=[*check.notes, *check.shifts.notes],
        )
        news = News(judged_by, rows, found, account, _source(progress, table), self.keep)
        if check.model is not model:
            state.store("model", check.model)
        self._store(state, learner, batches, told, news, len(rows) - changed, changed)
        return news

    def _store(
        self, state: State, learner: Learner, batches: Batches, told: Told, news: News, *rows: int
    ) -> None:
        """`rows` are the numbers of new and of changed ones."""
        learner.progress.store(state)
        learner.sample.store(state, "learned")
        state.store("batches", batches.as_frame())
        told.store(state)
        state.add_run(
            {"at": self.now.isoformat(timespec="seconds"), "table": news.name}
            | dict(zip(("new", "changed"), rows, strict=True))
            | {"events": news.event_count}
            | {"shifts": [shift._asdict() for shift in news.account.shifts[:MOST_SHIFTS]]}
        )


def _require_same_rows(
    options: Options, earlier: Options, progress: Progress, calendar: Calendar | None, state: Path
) -> None:
    """Only the first run can say what a row and a batch are."""
    used = {
        "key": progress.key,
        "time": calendar.clock.names if calendar else False,
        "every": calendar and calendar.every,
    }
    for name in (name for name in used if options[name] != earlier[name]):
        asked = options[name]
        if isinstance(asked, list):
            asked = match_names(asked, progress.columns, progress.source["name"])
        if asked != used[name]:
            raise OptionError(
                f"{state} was begun with another --{name}, and remembers its rows by that. Leave"
                " the option out, or begin a new state."
            )


def _no_rows(learner: Learner) -> Marked:
    marks = {"position": pl.Int64, "line": pl.Int64, "file": pl.String, "changed": pl.Boolean}
    return Marked(learner.sample.rows.clear(), pl.DataFrame(schema=marks))


def _source(progress: Progress, table: Table | None) -> dict[str, Any]:
    native = table is not None and isinstance(table.source, NativeSource)
    return progress.source | ({"present": table.present} if table and native else {})


def _still_open(check: Check) -> list[str]:
    said = [s.since for s in check.shifts.open if s not in check.shifts.told]
    if count := check.continuing:
        said.append(f"{counted(count, 'finding goes', 'findings go')} on from earlier ones.")
    return said


def _moment(now: Moment) -> datetime:
    """With a zone: the local one, unless it has its own."""
    try:
        return (datetime.now() if now is None else datetime.fromisoformat(str(now))).astimezone()
    except (ValueError, OverflowError):
        raise OptionError(f'now takes a time such as 2026-03-09T06:00, not "{now}".') from None
