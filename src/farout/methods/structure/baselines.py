"""Values against the others that share their key."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from farout.arrays import Bools, Floats, Ints
from farout.findings.found import Choice, Event, Found, verbatim
from farout.findings.table import as_frame
from farout.methods.auto.marginal.digits import rounded
from farout.methods.structure.blame import BLOCK, Breaches, slips, with_slips
from farout.methods.structure.columns import Columns, Scan
from farout.methods.structure.keys import Explained, departures, is_pooled, quantity
from farout.methods.structure.usual import Usual, scaled
from farout.stats.medians import group_medians
from farout.text import listed

# The cell model's findings count only if they are off the key's median by this factor.
LEAST_FACTOR = 1.5
# A value that is off by this factor and so many deviations, or by a larger factor and fewer,
# is listed however many others are. The cell model would take many for a long tail.
GROSS_FACTOR, GROSS_DEPARTURE = 3.0, 8.0
# The range that is shown as expected reaches so many deviations.
USUAL_DEPARTURE = 3.0
# A value that its key fixes is held to it where so many rows agree, and so few in all do not.
FEWEST_AGREEING, MOST_BROKEN = 3, 0.01
LIKELY_SLIP = 0.01


def odd_for_key(
    columns: Columns, found: Sequence[Explained], scan: Scan
) -> Iterator[Found | Breaches]:
    for each in found:
        codes = columns.codes(each.key)
        if not each.left:
            yield from _unlike_the_rest(columns, each, codes)
            continue
        values, pooled = quantity(columns, each), is_pooled(columns, each)
        if not (varied := _vary_by(LEAST_FACTOR if pooled else GROSS_FACTOR, values, codes)).any():
            continue
        medians, counts = group_medians(np.where(varied[codes], values, np.nan), codes)
        factors = np.where(values * medians[codes] > 0, values / medians[codes], np.inf)
        factors = np.where(np.isnan(values) | ~varied[codes], 1, np.maximum(factors, 1 / factors))
        doubted = np.zeros(len(values), np.bool_)
        if pooled:
            odd = _doubted(values, codes, factors >= LEAST_FACTOR, scan)
            doubted[as_frame(odd)["row"].to_numpy()] = True
            if each.per is None:
                yield from (_for_its_key(one, columns.names[each.measure], each.key) for one in odd)
            elif doubted.any():
                yield _odd_ratios(columns, each, each.per, np.flatnonzero(doubted))
        usable = (values * medians[codes] > 0) & (counts[codes] > 2) & ~doubted
        if (factors := np.where(usable, factors, 1)).max() >= GROSS_FACTOR:
            yield _gross(columns, each, medians[codes], factors)


def _vary_by(factor: float, values: Floats, codes: Ints) -> Bools:
    """For each value of a key, whether any of its rows could be so far from their median."""
    low, high = np.full((2, codes.max() + 1), np.nan)
    np.fmin.at(low, codes, values)
    np.fmax.at(high, codes, values)
    return np.append(False, (high >= factor * low)[1:])


def _doubted(values: Floats, codes: Ints, far: Bools, scan: Scan) -> list[Found]:
    """The cell model judges the quantity as it would under `by`."""
    rows = np.flatnonzero((codes > 0) & np.isfinite(values))
    frame = pl.DataFrame({"key": codes[rows], "value": values[rows]})
    odd = scan(frame, {"columns": "value", "by": "key", "time": False})
    odd = [replace(each, row=rows[each.row]) for each in odd]
    return [each.take(far[each.row] & ~each.says("assessment", "extreme")) for each in odd]


def _gross(columns: Columns, explained: Explained, medians: Floats, factors: Floats) -> Found:
    """One event. A measure may truly vary so much within its key, but a ratio seldom does."""
    apart = np.abs(departures(columns, explained))
    sizes = apart * np.sqrt(np.log(factors) / np.log(GROSS_FACTOR))
    rows = np.flatnonzero((factors >= GROSS_FACTOR) & (sizes >= GROSS_DEPARTURE))
    per = explained.per
    given = [explained.key, *([] if per is None else [columns.names[per]])]
    said = f"is usual given its {verbatim(listed(given))}"
    many = "In {rows}, {column} is far from what"
    worst = "The furthest is {value}, where about {expected} is usual."
    expected = medians[rows] * (1 if per is None else columns.values[per][rows])
    step, reach = columns.step(explained.measure), factors[rows] ** (USUAL_DEPARTURE / apart[rows])
    low, high = rounded(_around(expected, reach.clip(LEAST_FACTOR, GROSS_FACTOR)), step)
    found = Found(
        row=rows,
        kind="relation",
        assessment="extreme" if per is None else "suspect",
        score=1 + np.log2(sizes[rows] / GROSS_DEPARTURE),
        far=sizes[rows] >= 2 * GROSS_DEPARTURE,
        reason=f"{{column}} is {{value}}, but about {{expected}} {said}.",
        column=columns.names[explained.measure],
        value=columns.values[explained.measure][rows],
        expected=expected,
        low=low,
        high=high,
        against=None if per is None else given[1],
        event=Event(f"key {explained.measure}", reason=f"{many} {said}. {worst}"),
    )
    if len(rows) > BLOCK:
        return found
    low, high = _around(expected, LEAST_FACTOR)
    offered = with_slips(replace(found, low=low, high=high), step)
    return replace(found, alternatives=offered.alternatives)


def _around(centre: Floats, factor: Floats | float) -> Floats:
    return np.sort([centre / factor, centre * factor], axis=0)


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
    # A refund or a pack of ten looks just like a slip, so a key's habit proves no value wrong.
    return replace(
        found, column=name, assessment="suspect", reason=reason, against=None, event=event
    )


def _odd_ratios(columns: Columns, explained: Explained, per: int, rows: Ints) -> Breaches:
    ratios, codes = quantity(columns, explained), columns.codes(explained.key)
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
