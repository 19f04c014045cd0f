"""`fit`: learn from a table once, to judge other rows later."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.engine.choosing import offered
from farout.engine.data import Data
from farout.engine.summary import Summary
from farout.engine.table import Table, split_reading
from farout.errors import InputError, OptionError
from farout.findings.table import as_frame
from farout.methods.protocol import Method
from farout.methods.structure.keys import explained_by_keys, is_pooled
from farout.methods.time.deriving import InTime, Time, wandering_measures
from farout.methods.time.past import Past
from farout.models.folds import held, only, positions
from farout.models.labels import ABNORMAL, UNKNOWN, Labels, in_array, in_column, with_answers
from farout.models.learning import CALIBRATION_ROWS, LEAST_ANOMALIES, Conformal, from_labels
from farout.models.model import Model, Setting
from farout.models.notations import code_page_of, notations_of
from farout.models.shifts.baseline import Baseline
from farout.models.shifts.cutting import variation_of
from farout.preparing import Prepared, prepare
from farout.requiring import require_between
from farout.rules.reading import RulesLike, to_judge
from farout.rules.ruled import select_with_rules
from farout.tables.batch import Batch
from farout.tables.layout import Layout, Names, match_name, match_names
from farout.text import counted
from farout.threads import serial_blas
from farout.treatment.centres import without_findings
from farout.treatment.decisions import Decisions, DecisionsLike

FALSE_ALARM_RATE = 0.001
# Rows that give the medians and means: to within about 1% of a column's spread.
CENTRE_ROWS = 20_000


@serial_blas()
def fit(
    table: Any,
    method: Method | str = "auto",
    *,
    normal: bool = False,
    labels: Any = None,
    abnormal: Any = None,
    false_alarm_rate: float | None = None,
    columns: Names = None,
    ignore: Names = None,
    by: Names = None,
    rules: RulesLike = None,
    decisions: DecisionsLike = None,
    time: Time = None,
    series: Names = None,
    client: Any = None,
    **options: Any,
) -> Model:
    """Learn a model. The arguments that are not described here are those of `scan`.

    Args:
        normal: Every row is normal, so learn what normal looks like.
        labels: A column's name, a label for each row, or an expert's `Decisions` or their file.
            Labels are 1 and 0, booleans or words; a blank, NaN or None is unknown.
        abnormal: The label, or labels, that mean abnormal, where that is not evident.
        false_alarm_rate: The share of normal rows that may be flagged. By default it is 0.001 with
            `normal`; labels choose their own threshold, and otherwise the method does.
        decisions: Rows that an expert corrected or dropped are not learned from as normal.
        time: The column that orders the rows, or True to find it. With it, each new reading is
            also judged from the earlier ones of its series. Without it, no row's verdict
            depends on another's.
    """
    require_between("false_alarm_rate", false_alarm_rate, 0, 1)
    if normal and labels is not None:
        raise OptionError("Give normal (every row is normal) or labels (some are not), not both.")
    if abnormal is not None and labels is None:
        raise OptionError("abnormal names some of the labels, so give labels too.")
    reading, options = split_reading(options, to_judge(columns, rules))
    opened = Table.open(table, reading, client)
    names = list(opened.source.schema)
    ignored = match_names(ignore, names, opened.source.name)
    if isinstance(labels, os.PathLike) or (_is_file(labels) and labels not in names):
        labels = Decisions.load(labels)
    if isinstance(labels, str | int):
        ignored.append(labels := match_name(labels, names, opened.source.name))
        names.remove(labels)
    # New rows may come without an index or a folder, so a model needs one only if it is named.
    named, keys = (match_names(each, names, opened.source.name) for each in (columns, by))
    seeks_time, time = time is None, time or False
    placing = [
        name
        for each in (None if isinstance(time, bool) else time, series)
        for name in match_names(each, names, opened.source.name)
    ]
    placing += list(opened.source.fixed) * (time is True)
    ignored += (
        unused := [name for name in opened.source.fixed if name not in named + keys + placing]
    )
    names = [name for name in names if name not in unused]
    asked: dict[str, Any] = {"columns": columns, "ignore": ignored, "rules": rules}
    asked |= {"time": time, "series": series, **options}
    reviewed = isinstance(labels, Decisions)
    # New rows may be in none of the groups that a scan finds, so only its answers bring those in.
    if reviewed and by is None:
        keys = _groups_found(prepare(opened, method, **asked))
    prepared = prepare(opened, method, by=keys, **asked)
    if not len(prepared.data.layout):
        raise InputError(f"{opened.source.name} has no measure to learn from. Scan it instead.")
    if time is True and not prepared.time:
        raise InputError(
            f"No column of {opened.source.name} orders its rows into series. Name it with time"
            " (--time), or leave time out."
        )
    watched = offered(prepared.roles, named and named + keys, ignored)
    known = _labels(opened, labels, abnormal, decisions)
    rate = FALSE_ALARM_RATE if normal and false_alarm_rate is None else false_alarm_rate
    rate = rate and float(rate)
    prepared, past = _from_the_past(prepared, rate if normal else None)
    made = partial(_model, inputs=names, watched=watched, notes=known.notes, past=past)
    if labels is not None:
        learning = from_labels(
            prepared.method, rate, known.marks, reviewed=reviewed, grouped=bool(keys)
        )
        return made(prepared, learning, "supervised")
    whole = prepared.data
    if len(wrong := np.flatnonzero(known.marks == ABNORMAL)):
        if len(wrong) == opened.rows:
            raise InputError("The decisions correct or drop every row, so none is left to fit.")
        prepared = replace(prepared, data=only(prepared.data, wrong, invert=True))
    loose: tuple[str, ...] = ()
    if normal and seeks_time and not past and not prepared.method.own_scores:
        roles = offered(prepared.roles, [], ignored)
        loose = wandering_measures(opened, roles, whole, prepared.method, keys)
    conformal = None if rate is None else Conformal(prepared.method, rate, bool(normal), loose)
    return made(prepared, conformal, "normal" if normal else "unsupervised")


def _from_the_past(prepared: Prepared, rate: float | None) -> tuple[Prepared, Past | None]:
    """The rows with the context that earlier ones give, and the past of the rows to come."""
    if not prepared.time:
        return prepared, None
    past = prepared.time.learned(prepared.method, rate)
    time = InTime.from_the_past(past, prepared.table, prepared.time.sound)
    return replace(prepared, data=time.with_context(prepared.data), time=None), time.leaving(past)


def _groups_found(scan: Prepared) -> list[str]:
    """The column within whose values a scan with no `by` compares the rows, if there is one."""
    if scan.grouping or not scan.structure:
        return list(scan.grouping.columns) if scan.grouping else []
    columns = scan.structure.columns
    with np.errstate(all="ignore"):
        explained = explained_by_keys(columns)
    return [each.key for each in explained if each.left and is_pooled(columns, each)][:1]


def _is_file(labels: Any) -> bool:
    return isinstance(labels, str) and (labels.endswith(".jsonl") or Path(labels).is_file())


def _labels(table: Table, labels: Any, abnormal: Any, decisions: DecisionsLike) -> Labels:
    """What is known of each row. Where there are both, a decision overrules a label."""
    named = None if abnormal is None else np.atleast_1d(np.array(abnormal, object)).tolist()
    known = Labels(np.broadcast_to(np.int8(UNKNOWN), table.rows))
    if isinstance(labels, Decisions):
        if named is not None:
            raise OptionError("Decisions say which rows are abnormal, so leave abnormal out.")
        known = with_answers(known, labels.match(table))
        _require_confirmed(known)
    elif isinstance(labels, str):
        known = in_column(table, labels, named)
    elif labels is not None:
        known = in_array(labels, table.rows, named)
    if decisions is None:
        return known
    return with_answers(known, Decisions.load(decisions).match(table))


def _require_confirmed(known: Labels) -> None:
    if (count := int(np.count_nonzero(known.marks == ABNORMAL))) < LEAST_ANOMALIES:
        said = (
            f"The decisions confirm, change or drop {counted(count, 'row')} of this table, and a"
            f" model needs at least {LEAST_ANOMALIES} to learn from."
        )
        advice = "Review more rows, or fit the clean ones with normal (--normal)."
        raise InputError(" ".join([said, *(known.notes or [advice])]))


def _model(
    prepared: Prepared,
    learning: Method | None,
    setting: Setting,
    inputs: list[str],
    watched: Layout,
    notes: tuple[str, ...],
    past: Past | None,
) -> Model:
    data, scores = prepared.data, None
    if learning is None:
        fitted = prepared.fit().with_scores(data)
        scores = np.sort(fitted.scores(data.sample(CALIBRATION_ROWS)))
    else:
        used = select_with_rules(learning, prepared.rules, data.layout)
        data = data.select([data.layout.find(name) for name in used.names])
        fitted = replace(prepared, method=learning).fit(data)
    sample = data.draw(CENTRE_ROWS)
    found = as_frame(fitted.verdict(sample).found)
    model = Model(
        method=prepared.method,
        setting=setting,
        rows=data.rows,
        inputs=tuple(inputs),
        layout=data.layout,
        grouping=prepared.grouping,
        rules=prepared.rules,
        fitted=fitted,
        own_scores=scores,
        centres=_centres(data, sample, found),
        fit_notes=(*prepared.table.source.notes, *notes, *([past.timeline.note()] if past else ())),
        row_rules=prepared.row_rules.within(data.layout),
        key=prepared.naming.key,
        past=past,
        code_page=code_page_of(prepared.table),
    )
    table, places = prepared.table, positions(sample)
    flagged = np.isin(places, model.row_rules.broken_rows(table))
    flagged[found["row"].to_numpy()] = True
    by = prepared.grouping.columns if prepared.grouping else ()
    baseline = Baseline.of(table, watched, by, [inputs, model.columns], float(flagged.mean()))
    variation = variation_of(table, prepared.roles, baseline, places, flagged)
    notations = notations_of(table, prepared.roles, model.columns)
    return replace(model, baseline=replace(baseline, variation=variation), notations=notations)


def _centres(data: Data, sample: Batch, found: pl.DataFrame) -> dict[str, Floats]:
    """The medians and means of a sample, leaving out the cells that have findings."""
    summary = Summary(held(data, without_findings(sample, found)))
    return {"median": summary.median, "mean": summary.mean}
