"""The first run, which learns from the rows that are there."""

from dataclasses import replace
from datetime import datetime
from functools import partial

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.engine.choosing import offered
from farout.engine.repeats import count_copies, own_columns
from farout.engine.table import Table
from farout.errors import ColumnError, OptionError
from farout.methods.time.clocks import Sample, clock_of
from farout.models.model import Model
from farout.models.notations import notations_of
from farout.models.shifts.cutting import MOST_ROWS, cut
from farout.models.shifts.evidence import FEWEST_ROWS
from farout.models.shifts.periods import Calendar, dated_clocks, days_of, gives_dates
from farout.rules.reading import rules_for
from farout.tables.layout import match_names
from farout.tables.source import is_simple
from farout.text import counted, listed
from farout.watching.arrivals import Arrivals, full_at
from farout.watching.batches import HELD, Batches
from farout.watching.fetching import counting_key
from farout.watching.judging import raw_findings, rows_with
from farout.watching.learning import MARKS, SPANNED, Learner
from farout.watching.loads import last_period
from farout.watching.memory import UNDATED, Memory
from farout.watching.news import Account
from farout.watching.options import Options
from farout.watching.progress import Progress
from farout.watching.rows import Marked, conformed
from farout.watching.state import State

# A key must tell this share of the rows apart.
KEYED = 0.9
# In the first table, dates far ahead of the others are slips if under this share have them.
FEW_AHEAD = 0.01
# The latest rows in which series are sought.
STUDIED_ROWS = 20_000


def begun(
    state: State, table: Table, options: Options, now: datetime
) -> tuple[Model, Learner, Batches, Account]:
    progress = Progress(options.stored)
    notes = _choose_key(table, options, progress)
    calendar = _calendar(table, options)
    take_columns(table, options, progress, calendar)
    conform = partial(conformed, names=progress.columns, types={}, measures=())
    rows = Memory(state, progress, calendar).unseen(table, conform).rows
    arrivals = Arrivals(progress, calendar, now)
    progress.last_key = counting_key(rows, progress)
    periods = rows.marks["period"].to_numpy()
    if calendar:
        dated = np.sort(periods[periods != UNDATED])
        progress.newest = last_period(dated, int(dated[len(dated) // 2]), arrivals, FEW_AHEAD)
        progress.full_at = full_at(calendar, days_of(calendar.clock, rows.rows))
        periods = np.where((periods == UNDATED) | (periods > progress.newest), np.nan, periods)
    else:
        periods = np.zeros(len(rows))
    own = np.where(np.isnan(periods), progress.newest, periods).astype(np.int64)
    rows = rows.marking(period=own, doubted=False, held=pl.lit([], HELD))

    learner = Learner(
        Marked(rows.rows.clear(), pl.DataFrame(schema=MARKS)), options, progress, calendar
    )
    learner.seek_series(rows.rows[np.sort(np.argsort(own, kind="stable")[-STUDIED_ROWS:])])
    learner.add(rows, min(SPANNED, len(np.unique(own))))
    found = raw_findings(learner.scanned(learner.sample.rows))
    doubted = rows_with(found.filter(pl.col("assessment") != "extreme"), len(learner.sample))
    learner.sample = learner.sample.marking(doubted=doubted & ~doubted.all())
    model = learner.fitted(None)
    model = replace(model, notations=notations_of(table, table.layout, model.columns))

    batches = _batches(model, calendar, rows, periods)
    arrivals.begin(batches)
    if count := int(doubted.sum()):
        notes.append(
            f"{counted(count, 'doubtful row')} left out of what was learned, and not reported."
            " farout scan lists what stands out in the rows so far."
        )
    notes = [*table.source.notes, _how(progress, calendar), *notes]
    span = ""
    if calendar:
        span = f" from {calendar.name(int(np.nanmin(periods)))} to {calendar.name(progress.newest)}"
    verdict = "Learned from them; later runs judge what is new."
    account = Account(subject=counted(table.rows, "row") + span, verdict=verdict, notes=notes)
    return model, learner, batches, account


def take_columns(
    table: Table, options: Options, progress: Progress, calendar: Calendar | None
) -> list[str]:
    """Add the table's columns to those that are watched, and give the ones that are new."""
    source = table.source
    names = [name for name in own_columns(table) if is_simple(source.schema[name])]
    new = [name for name in names if name not in progress.columns]
    progress.columns += new
    placing = [*progress.key, *(calendar.clock.names if calendar else ())]
    ignored = match_names(options["ignore"], progress.columns, source.name)
    progress.ignored = [name for name in ignored if name not in placing]
    measures = table.layout.measures if new else ()
    progress.measures += [name for name in new if name in measures and name not in placing]
    fixed = {
        field: [name for name in getattr(source, field) if name in progress.columns]
        for field in ("index", "partitioned", "key", "linked")
    }
    progress.source = {"name": source.name, "places": dict(source.places), **fixed}
    return new


def _choose_key(table: Table, options: Options, progress: Progress) -> list[str]:
    """The one that was named, or else the source's own, or one that the rules declare."""
    source, declared = table.source, rules_for(options["rules"], table)[1].unique
    key = options["key"] or source.key or next(iter(declared), ())
    key = match_names(key, source.schema, source.name)
    if unfit := [name for name in key if not is_simple(source.schema[name])]:
        raise ColumnError(f'"{unfit[0]}" cannot be a key: it holds {source.schema[unfit[0]]}.')
    copies = count_copies(table, key) if key else 0
    if copies > (1 - KEYED) * table.rows:
        return [f"{listed(key)} is no key: {counted(copies, 'row repeats', 'rows repeat')} it."]
    progress.key, progress.unique = key, bool(key) and not copies
    return []


def _calendar(table: Table, options: Options) -> Calendar | None:
    names, called = list(table.source.schema), table.source.name
    clocks = dated_clocks(
        table, offered(table.layout, [], match_names(options["ignore"], names, called))
    )
    if options["time"]:
        asked = clock_of(
            Sample.first(table, table.layout), match_names(options["time"], names, called)
        )
        clocks = filter(gives_dates, [asked])
    for clock in () if options["time"] is False else clocks:
        dates = table.take(table.some_rows(MOST_ROWS), clock.names)
        if np.mean(np.isnan(days_of(clock, dates))) < 0.5:
            return Calendar.of(clock, dates, options["every"])
    if options["every"]:
        raise OptionError(
            f"every cuts dates into batches, and {called} has none. Name them (--time)."
        )
    return None


def _batches(model: Model, calendar: Calendar | None, rows: Marked, periods: Floats) -> Batches:
    assert model.baseline is not None
    past = cut(model.baseline, calendar, rows.rows, periods, rows.marks["copy"].to_numpy())
    counts = past.statistics["rows"]
    statistics = {
        name: values
        if name in ("rows", "repeated")
        else np.where(counts < FEWEST_ROWS, np.nan, values)
        for name, values in past.statistics.items()
    }
    if not calendar:  # The rows so far may be any number of batches.
        statistics["rows"] = counts * np.nan
    return Batches.of(replace(past, statistics=statistics))


def _how(progress: Progress, calendar: Calendar | None) -> str:
    known = f"by {listed(progress.key)}" if progress.key else "by their content"
    batch = "what each run brings"
    if calendar:
        batch = f"one {calendar.every} of {listed(calendar.clock.names)}"
    said = f"Rows are known {known}, and a batch is {batch}."
    if timeline := progress.timeline:
        series = f", in series by {listed(timeline['series'])}" * bool(timeline["series"])
        said += f" Each reading is judged from those before it{series}."
    return said
