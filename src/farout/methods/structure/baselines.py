"""Values against the others that share their key."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from farout.arrays import Floats, Ints
from farout.findings.found import Choice, Event, Found, verbatim
from farout.findings.table import as_frame
from farout.methods.structure.blame import Breaches, slips
from farout.methods.structure.columns import Columns, Scan
from farout.methods.structure.keys import Explained, is_pooled, quantity
from farout.methods.structure.usual import Usual, group_medians, scaled

# A value is listed only if it is off its key's median by this factor. Of the values of one measure
# that may well be true, only the few furthest are, since a key makes so many more rows comparable.
LEAST_FACTOR, MOST_EXTREMES = 1.5, 3
# A value that its key fixes is held to it where so many rows agree, and so few in all do not.
FEWEST_AGREEING, MOST_BROKEN = 3, 0.01
LIKELY_SLIP = 0.01


def odd_for_key(
    columns: Columns, found: Sequence[Explained], scan: Scan
) -> Iterator[Found | Breaches]:
    """The cell model judges each quantity as it would under `by`."""
    for each in found:
        codes = columns.codes(each.key)
        if not each.left:
            yield from _unlike_the_rest(columns, each, codes)
        elif is_pooled(columns, each):
            values = quantity(columns, each)
            rows = np.flatnonzero((codes > 0) & np.isfinite(values))
            factors = values / group_medians(values, codes)[0][codes]
            far = ~((factors > 1 / LEAST_FACTOR) & (factors < LEAST_FACTOR))
            frame = pl.DataFrame({"key": codes[rows], "value": values[rows]})
            odd = scan(frame, {"columns": "value", "by": "key", "time": False})
            odd = [replace(one, row=rows[one.row]).take(far[rows[one.row]]) for one in odd]
            if each.per is None:
                name = columns.names[each.measure]
                yield from (
                    _for_its_key(one, name, each.key) for one in _few_extremes(odd, factors)
                )
            elif (frame := as_frame(odd)).height:
                yield _odd_ratios(columns, each, each.per, frame)


def _few_extremes(found: Sequence[Found], factors: Floats) -> list[Found]:
    sizes = np.abs(np.log(np.where(factors > 0, factors, LEAST_FACTOR)))
    rows = as_frame(found).filter(assessment="extreme")["row"].to_numpy()
    furthest = rows[np.argsort(-sizes[rows], kind="stable")[:MOST_EXTREMES]]
    return [
        each.take(~each.says("assessment", "extreme") | np.isin(each.row, furthest))
        for each in found
    ]


def _for_its_key(found: Found, name: str, key: str) -> Found:
    reason, lead = found.reason, f"Among the rows with its {verbatim(key)}, "
    options, picks = (
        reason if isinstance(reason, Choice) else ([reason], np.zeros(len(found.row), int))
    )
    event = found.event and found.event._replace(within="table", reason=None)
    reason = Choice(
        [
            lead + (each or "").replace(" in its group", "").replace("the column's", "their")
            for each in options
        ],
        picks,
    )
    return replace(found, column=name, reason=reason, against=None, event=event)


def _odd_ratios(columns: Columns, explained: Explained, per: int, odd: pl.DataFrame) -> Breaches:
    rows, codes = odd["row"].to_numpy(), columns.codes(explained.key)
    ratios = quantity(columns, explained)
    medians = group_medians(np.log(ratios), codes)[0][codes]
    residuals = np.abs(np.log(ratios) - medians)
    reach = float(np.nanquantile(residuals, 0.9))
    usual_ratio, pair = np.exp(medians[rows]), (explained.measure, per)
    above, below = (columns.column(at)[rows] for at in pair)
    needed, value = np.append(below * usual_ratio, above / usual_ratio), np.append(above, below)
    steps = np.repeat([columns.step(at) for at in pair], len(rows))
    usual = Usual.around(scaled(needed, steps), residuals)
    rarity = np.concatenate([_chance_within(columns, at, codes, rows) for at in pair[::-1]])
    over, under, key = map(verbatim, (*(columns.names[at] for at in pair), explained.key))
    said = f"{{column}} is {{value}}, but {{low}} to {{high}} is usual given its {key} and "
    is_below = np.arange(len(value)) >= len(rows)
    ends = np.sort([needed * np.exp(-reach), needed * np.exp(reach)], axis=0)
    return Breaches(
        breach=np.tile(np.arange(len(rows)), 2),
        row=np.tile(rows, 2),
        column=np.repeat(pair, len(rows)),
        value=value,
        step=steps,
        low=ends[0],
        high=ends[1],
        usual=usual,
        reason=Choice([f"{said}{under}.", f"{said}{over}."], is_below),
        event=Event("ratio", within="row"),
        prior=rarity * usual.chance(value, steps),
        rare=np.tile((odd["assessment"] == "extreme").to_numpy(), 2),
    )


def _chance_within(columns: Columns, at: int, codes: Ints, rows: Ints) -> Floats:
    values, step = columns.column(at), np.full(1, columns.step(at))
    logs = scaled(values, step)
    centres = group_medians(logs, codes)[0][codes]
    return Usual.around(centres[rows], logs - centres).chance(values[rows], step)


def _unlike_the_rest(columns: Columns, explained: Explained, codes: Ints) -> Iterator[Breaches]:
    """The values that differ from what their key fixes, by a factor of two or in sign. A smaller
    difference is as often a true change."""
    values, step = columns.column(explained.measure), columns.step(explained.measure)
    medians, counts = group_medians(values, codes)
    medians, counts = medians[codes], counts[codes]
    agreeing = np.bincount(codes, values == medians)[codes]
    tested = (codes > 0) & (agreeing >= FEWEST_AGREEING) & ~np.isnan(values)
    differing = tested & (values != medians)
    if differing.sum() > max(2, MOST_BROKEN * tested.sum()) or len(np.unique(medians[tested])) < 5:
        return
    gaps = np.abs(values - medians)
    gross = (gaps >= np.minimum(np.abs(values), np.abs(medians))) & (gaps > 3 * step)
    rows = np.flatnonzero(differing & gross & (4 * agreeing >= 3 * counts))
    if not len(rows):
        return
    # Another key's value is a move, as of a pupil to another school, unless a slip would give it.
    meant, chances = slips(values[rows], np.full(len(rows), step))
    slipped = ((np.abs(meant - medians[rows]) < step / 2) & (chances > LIKELY_SLIP)).any(axis=0)
    rows = rows[slipped | ~np.isin(values[rows], medians[tested])]
    said = "{column} is {value}, but it is {suggestion} in the {figure} other rows with its "
    yield Breaches(
        breach=np.arange(len(rows)),
        row=rows,
        column=np.full(len(rows), explained.measure),
        value=values[rows],
        step=np.full(len(rows), step),
        low=medians[rows],
        high=medians[rows],
        usual=Usual(scaled(medians[rows], step), np.ones(len(rows))),
        reason=f"{said}{verbatim(explained.key)}.",
        figure=agreeing[rows].astype(float),
        event=Event(f"fixed {explained.key}", codes[rows]),
    )
