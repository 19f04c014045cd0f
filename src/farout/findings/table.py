"""Findings as a frame: ranked, and with their sentences once someone asks."""

from collections.abc import Callable, Sequence
from string import Formatter

import numpy as np
import polars as pl

from farout.arrays import Array, Ints
from farout.findings.found import MOST_ALTERNATIVES, Choice, Event, Found, Words
from farout.findings.naming import KEPT, spelled_cells
from farout.tables.cells.durations import shown
from farout.tables.frames.native import distinct
from farout.text import listed

FIELDS = (
    *"row line column value kind grade score expected low high cause suggestion reason".split(),
    *("assessment", "key", "event", "alternatives"),
)
"""What users see of a finding, in order."""
CELL = ["row", "column"]
"""Where a finding or a decision is. The column is null for a whole row."""
SUBJECT = [*CELL, "check"]
"""What it is about: a row may break several checks. The check is null for a cell."""
OPTIONAL_FIELDS = ("group", "file")
"""These follow under `by`, and for a table in several files."""
WORDS = ("column", "kind", "assessment", "cause", "against")
NUMBERS = ("value", "score", "expected", "low", "high", "suggestion", "figure")
RAW_SCHEMA = pl.Schema(
    [
        ("row", pl.Int64),
        *((name, pl.String) for name in (*WORDS, "grade", "template", "quoted", "key", "check")),
        *((name, pl.Float64) for name in NUMBERS),
        *(("alternatives", pl.List(pl.Float64)), ("treatable", pl.Boolean)),
        *(("event_key", pl.UInt64), ("event_template", pl.String)),
    ]
)
# Significant digits in a sentence. A cell's own value is quoted; estimates are rounded.
DIGITS = {"value": 7, "suggestion": 7, "score": 3}
ESTIMATE_DIGITS = 5
LONGEST_QUOTE, MOST_NAMED_COLUMNS = 60, 6
SURENESS = (pl.col("assessment") != "wrong").cast(pl.Int8) + (pl.col("assessment") == "extreme")
"""Sorts the surest errors first."""


def as_frame(
    found: Sequence[Found], start: int = 0, groups_of: Callable[[Ints], Ints] = np.zeros_like
) -> pl.DataFrame:
    """One row for each finding, with its `template` in place of a reason.

    Findings of one event have the same `event_key`, which is null for a finding that is alone.

    Args:
        start: The position of the batch in the table.
        groups_of: Gives the group of some rows of the batch.
    """
    some = [each for each in found if len(each.row)]
    if not some:
        return pl.DataFrame(schema=RAW_SCHEMA)
    sizes = [len(each.row) for each in some]
    rows = np.concatenate([each.row for each in some], dtype=np.int64)
    columns = {"row": pl.Series(rows + start)}
    for name in (*WORDS, "reason"):
        words = _words([getattr(each, name) for each in some], sizes)
        columns["template" if name == "reason" else name] = words
    checks = _words([each.check for each in some], sizes)
    columns["check"] = pl.select(pl.when(columns["column"].is_null()).then(checks)).to_series()
    far = _spread([each.far for each in some], sizes).astype(np.uint8)
    columns["grade"] = pl.Series(["out", "far"]).gather(far)
    for name in NUMBERS:
        numbers = _spread([getattr(each, name) for each in some], sizes)
        columns[name] = pl.Series(numbers, dtype=pl.Float64, nan_to_null=True)
    columns["key"] = pl.Series(dtype=pl.String).clear(sum(sizes))
    columns["quoted"] = columns["key"]
    if any(each.quoted is not None for each in some):
        columns["quoted"] = pl.concat([_quoted(each.quoted, len(each.row)) for each in some])
    columns["alternatives"] = _alternatives(some, len(rows))
    columns["treatable"] = pl.Series(_spread([each.treatable for each in some], sizes))
    columns["event_key"] = pl.Series(dtype=pl.UInt64).clear(len(rows))
    columns["event_template"] = columns["key"]
    if any(each.event is not None for each in some):
        events = [each.event or Event(None) for each in some]
        columns["event_key"] = _event_keys(events, sizes, rows + start, groups_of(rows))
        columns["event_template"] = _words([each.reason for each in events], sizes)
    return pl.DataFrame({name: columns[name] for name in RAW_SCHEMA})


def ranked(findings: pl.DataFrame) -> pl.DataFrame:
    """Worst first: by assessment, then by score, then in the table's order."""
    return findings.sort([SURENESS, -pl.col("score"), "row"], maintain_order=True)


def with_reasons(findings: pl.DataFrame) -> pl.DataFrame:
    """Adds `reason`, by filling each template's slots from the finding's own fields."""
    templates = findings.get_column("template")
    kinds = templates.unique()
    parsed = [list(Formatter().parse(template)) for template in kinds]
    which = templates.cast(pl.Enum(kinds)).to_physical()
    pieces = [pl.lit("")]
    for at in range(max(map(len, parsed), default=0)):
        here = [each[at] if at < len(each) else ("", None) for each in parsed]
        pieces.append(pl.lit(pl.Series([piece[0] for piece in here]).gather(which)))
        slots = [piece[1] for piece in here]
        for slot in set(filter(None, slots)):
            chosen = pl.Series([each == slot for each in slots]).gather(which)
            pieces.append(pl.when(chosen).then(_spelled(slot, "duration" in findings.columns)))
    reason = pl.concat_str(pieces, ignore_nulls=True)
    if "group" in findings.columns:
        reason = pl.concat_str(pl.format("In {}: ", "group"), reason, ignore_nulls=True)
    return findings.with_columns(reason=reason)


def public(findings: pl.DataFrame) -> pl.DataFrame:
    """The fields that users see of numbered findings, then any kept columns."""
    present = [name for name in OPTIONAL_FIELDS if name in findings.columns]
    fields = with_reasons(findings).select(*FIELDS, *present)
    if KEPT not in findings.columns:
        return fields
    kept = findings[KEPT].struct.unnest()
    return fields.hstack([*map(pl.Series.alias, kept, distinct(kept.columns, fields.columns))])


def _spelled(slot: str, durations: bool) -> pl.Expr:
    if slot in ("column", "quoted"):
        return pl.col(slot)
    if slot == "rows":
        backwards = pl.col(slot).cast(pl.String).str.reverse().str.replace_all(r"(\d{3})\B", "$1,")
        noun = pl.when(pl.col(slot) == 1).then(pl.lit(" row")).otherwise(pl.lit(" rows"))
        return backwards.str.reverse() + noun
    if slot == "columns":
        return _listed(pl.col(slot))
    if slot == "alternatives":
        values = (pl.col(slot).list.get(at, null_on_oob=True) for at in range(MOST_ALTERNATIVES))
        texts = [_spelled_number(each, "suggestion", durations) for each in values]
        return pl.concat_str(texts, separator=" or ", ignore_nulls=True)
    return _spelled_number(pl.col(slot), slot, durations)


def _listed(names: pl.Expr) -> pl.Expr:
    """As in "x, y and z", or "x, y and 40 more"."""
    count = names.list.len().cast(pl.Int64)
    more = count - MOST_NAMED_COLUMNS
    first = names.list.head((count - 1).clip(0, MOST_NAMED_COLUMNS)).list.join(", ")
    last = pl.when(more > 1).then(pl.format("{} more", more)).otherwise(names.list.last())
    return pl.when(count > 1).then(first + " and " + last).otherwise(last)


def _spelled_number(number: pl.Expr, slot: str, durations: bool) -> pl.Expr:
    digits = DIGITS.get(slot, ESTIMATE_DIGITS)
    large = number.abs().is_between(10 ** (digits - 3), 1e15) & (slot != "score")
    rounded = pl.when(large).then(number.round(2)).otherwise(number.round_sig_figs(digits))
    spelled = rounded.cast(pl.String).str.strip_suffix(".0")
    if durations and slot not in ("score", "figure"):
        return pl.when("duration").then(shown(number)).otherwise(spelled)
    return spelled


def _quoted(cells: pl.DataFrame | None, count: int) -> pl.Series:
    """For each row, as in "tip is 2.5 and payment is cash"."""
    if cells is None:
        return pl.Series(dtype=pl.String).clear(count)
    pieces = []
    joints = listed(["{}"] * cells.width, cells.width).split("{}")
    for joint, column in zip(joints, cells, strict=False):
        text = spelled_cells(column)
        whole = text.str.len_chars() <= LONGEST_QUOTE
        text = text.zip_with(whole, text.str.head(LONGEST_QUOTE) + "...")
        pieces += [pl.lit(f"{joint}{column.name} is "), pl.lit(text.fill_null("blank"))]
    return pl.select(pl.concat_str(pieces)).to_series()


def _alternatives(found: Sequence[Found], count: int) -> pl.Series:
    dtype = RAW_SCHEMA["alternatives"]
    if all(each.alternatives is None for each in found):
        return pl.Series(dtype=dtype).clear(count)
    values, first = np.full((count, MOST_ALTERNATIVES), np.nan), 0
    for each in found:
        if each.alternatives is not None:
            given = each.alternatives[:, :MOST_ALTERNATIVES]
            values[first : first + len(given), : given.shape[1]] = given
        first += len(each.row)
    lists = pl.lit(pl.Series(values)).arr.to_list().list.eval(pl.element().drop_nans())
    return pl.select(pl.when(lists.list.len() > 0).then(lists)).to_series()


def _event_keys(
    events: Sequence[Event], sizes: Sequence[int], rows: Ints, groups: Ints
) -> pl.Series:
    parts = pl.DataFrame(
        {
            "name": _words([each.name for each in events], sizes),
            "number": _spread([each.number for each in events], sizes).astype(np.float64),
            "within": _words([each.within for each in events], sizes),
            "row": rows,
            "group": groups,
        }
    )
    place = [pl.when(within=name).then(name).otherwise(-1).alias(name) for name in ("row", "group")]
    key = pl.struct("name", "number", *place).hash()
    return parts.select(pl.when(pl.col("name").is_not_null()).then(key)).to_series()


def _spread(values: Sequence[Array | float], sizes: Sequence[int]) -> Array:
    return np.concatenate([np.broadcast_to(v, n) for v, n in zip(values, sizes, strict=True)])


def _words(values: Sequence[Words], sizes: Sequence[int]) -> pl.Series:
    options: list[str | None] = []
    starts: dict[int, int] = {}
    picks = []
    for each in values:
        choice = each if isinstance(each, Choice) else Choice([each], np.array(0))
        shared = id(each.options if isinstance(each, Choice) else each)
        if shared not in starts:  # Many pieces choose among the same column names.
            starts[shared] = len(options)
            options.extend(choice.options)
        picks.append(choice.picks.astype(np.int64) % max(len(choice.options), 1) + starts[shared])
    return pl.Series(options, dtype=pl.String).gather(_spread(picks, sizes))
