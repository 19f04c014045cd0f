"""Columns that add up across a row: shares to 100, or parts to a total column.

The cell model finds sums of a few columns in many rows. These may have any number of either.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.findings.found import Choice, Event, verbatim
from farout.methods.auto.relations.sums import ROUNDED_SHARE
from farout.methods.structure.blame import MOST_EVENTS, Breaches
from farout.methods.structure.columns import Columns
from farout.methods.structure.sums import never_rounded
from farout.methods.structure.usual import Usual, scaled
from farout.stats.medians import group_medians, polished
from farout.stats.spread import MAD_TO_SIGMA

WHOLES = (100.0, 1.0)
FEWEST_PARTS, MOST_MEASURES, PROBES = 3, 150, 16
# The rows that show a sum, and those that show how far from its whole it usually falls.
FEWEST_SUMS, FEWEST_ROWS = 6, 12
# The share of the rows that must add up, and by how much of the whole they may miss it, as the
# parties of a poll do when the smallest are left out.
LEAST_SHARE, MOST_LEFT_OUT = 0.85, 0.08
# A sum that is only ever near its whole is broken this many deviations from the usual one.
DEVIATIONS = 6.0
# Small counts come near one another by chance, so a rounded total is so many times its rounding.
ROUNDINGS = 20.0


def broken_shares(columns: Columns) -> Iterator[Breaches]:
    if not FEWEST_PARTS <= len(columns.names) <= MOST_MEASURES:
        return
    for whole in WHOLES:
        for parts in _runs(columns.probe, whole):
            if breaches := _breaches(columns, parts, whole):
                yield breaches


def broken_row_totals(columns: Columns, periods: Sequence[str]) -> Iterator[Breaches]:
    parts = [columns.names.index(name) for name in periods]
    sums = np.nansum(columns.probe[parts], axis=0)
    for total in sorted({*range(len(columns.names))} - {*parts}):
        close = np.abs(columns.probe[total] - sums) < 0.01 * np.abs(sums)
        if close.mean() > 0.5 and (breaches := _breaches(columns, parts, 0.0, total)):
            yield breaches


def broken_neighbouring_totals(columns: Columns, known: Collection[str]) -> Iterator[Breaches]:
    """Columns that are the sum of those just before or after them, but for the `known` ones."""
    if not 2 < len(columns.names) <= MOST_MEASURES:
        return
    cells = np.nan_to_num(columns.probe[:, :PROBES])
    # Counts may have their percentages between them.
    every, counts = np.arange(len(cells)), np.flatnonzero((cells % 1 == 0).all(axis=1))
    taken = {at for at, name in enumerate(columns.names) if name in known}
    for order in (every, counts) if 2 < len(counts) < len(every) else (every,):
        for total, parts in (
            *_followed_by_parts(cells, order),
            *_followed_by_parts(cells, order[::-1]),
        ):
            if total not in taken and (breaches := _breaches(columns, parts, 0.0, total)):
                taken.add(total)
                # So few rows, or parts so unlike, may hide an exception such as a discount.
                yield replace(breaches, binding=False)


def _followed_by_parts(cells: Floats, order: Ints) -> Iterator[tuple[int, list[int]]]:
    """Each of these columns that is mostly the sum of the next few, and those."""
    running = np.cumsum(own := cells[order], axis=0)
    misses = np.abs((running + own)[:, None] - running)
    adds = np.triu((misses < 1e-9 * np.abs(own)[:, None]).sum(axis=2), 2)
    for at in np.flatnonzero(2 * adds.max(axis=1) > cells.shape[1]).tolist():
        # A part that is seldom filled may be all zeros in these few rows.
        last = np.flatnonzero(adds[at] == adds[at].max())[-1]
        yield int(order[at]), sorted(order[at + 1 : last + 1].tolist())


def _runs(probe: Floats, whole: float) -> Iterator[list[int]]:
    """Among the columns that could be shares, runs of neighbours whose sum is mostly the whole."""
    fitting = np.flatnonzero(((probe < 0) | (probe > whole)).mean(axis=1) < 0.05)
    if len(fitting) < FEWEST_PARTS:
        return
    filled = np.nan_to_num(probe[fitting])
    means = np.append(0, np.cumsum(np.minimum(filled, whole).mean(axis=1)))
    starts, stops = np.nonzero(np.abs((means - means[:, None]) / whole - 0.9) < 0.15)
    sums, runs = np.vstack([np.zeros(probe.shape[1]), np.cumsum(filled, axis=0)]), []
    long = stops - starts >= FEWEST_PARTS
    starts, stops = starts[long], stops[long]
    misses = np.sort(np.abs(sums[stops] - sums[starts] - whole), axis=1)
    for at in np.flatnonzero(misses[:, probe.shape[1] * 2 // 5] < MOST_LEFT_OUT * whole).tolist():
        runs.append(
            (float(misses[at].clip(max=MOST_LEFT_OUT * whole).mean()), starts[at], stops[at])
        )
    taken = np.zeros(len(probe), bool)
    for _, start, stop in sorted(runs):
        if not taken[start:stop].any():
            taken[start:stop] = True
            yield fitting[start:stop].tolist()


def _breaches(
    columns: Columns, parts: list[int], whole: float, total: int | None = None
) -> Breaches | None:
    """The parts add up to `whole`, or to the column `total`."""
    terms = parts if total is None else [*parts, total]
    cells = np.array([columns.column(at) for at in terms])
    steps = np.array([columns.step(at) for at in terms])[:, None]
    signs = np.where(np.arange(len(terms)) < len(parts), 1.0, -1.0)[:, None]
    blank = np.isnan(cells)
    used = ((~blank[: len(parts)]).sum(axis=0) > 1) & ~blank[len(parts) :].any(axis=0)
    used &= (np.nan_to_num(cells) != 0).any(axis=0)
    gaps = np.where(used, whole - np.nansum(signs * cells, axis=0), np.nan)
    figures = (np.abs(cells[: len(parts), used]) > 0).sum(axis=0)
    if np.count_nonzero(figures > 1) < max(FEWEST_SUMS, len(figures) / 2):
        return None
    sizes = np.abs(gaps[used])
    step, rounding = float(steps.max()), float(np.sqrt(np.sum(steps**2) / 12))
    misses = np.count_nonzero(sizes >= step / 2)
    exact = misses <= max(1, len(sizes) * (0.03 if total is None else 1 - LEAST_SHARE))
    centre, spread = np.zeros((2, len(gaps)))
    size = np.inf if total is None else np.median(np.abs(cells[-1, used]))
    reach: Floats | float
    if exact:
        # A share is rounded, even where most rows were made to add up.
        reach = max(step * 1.5, 0.01 * whole)
        if total is not None:
            rounded = np.mean((sizes >= step / 2) & (sizes < 3 * rounding)) > ROUNDED_SHARE
            reach = max(3 * rounding * rounded, step / 2)
    elif (sizes < 3 * rounding).mean() >= LEAST_SHARE and size > ROUNDINGS * rounding:
        reach = max(step * len(terms) / 2, 4 * rounding, 0.015 * whole)
    elif total is not None or len(sizes) < FEWEST_ROWS:
        return None
    else:
        centre, spread = _by_blanks(gaps, blank)
        apart = np.sqrt(np.sum(np.nanvar(np.nan_to_num(cells[:, used]), axis=1)))
        if not 3 * np.nanmin(spread) < min(apart, MOST_LEFT_OUT * whole):
            return None
        reach = np.maximum(DEVIATIONS * spread, 0.03 * whole)
    # An unusual blank may hold what the others lack.
    lacking = (gaps > 0) & blank.any(axis=0) & ~(_patterns(blank)[1] >= FEWEST_ROWS)
    rows = np.flatnonzero((np.abs(gaps - centre) > reach) & ~lacking)
    if not 0 < len(rows) <= max(1, (1 - LEAST_SHARE) * len(sizes) / (3 if total is None else 1)):
        return None

    logs = scaled(cells, steps)
    usual = _usual(columns, logs, rows, with_size=total is not None)
    term, breach = np.nonzero(~blank[:, rows])
    value = cells[term, rows[breach]]
    needed = value + signs[term, 0] * (gaps - centre)[rows[breach]]
    slack = 0.0 if exact else np.maximum(2 * spread[rows[breach]], max(2 * rounding, step))
    needed = np.rint(needed / steps[term, 0]) * steps[term, 0]
    unrounded = never_rounded(figures, sizes < steps.min() / 2, sizes < step + 3 * rounding)
    first, last = (verbatim(columns.names[at]) for at in (parts[0], parts[-1]))
    goal = f"about {whole:g}" if total is None else verbatim(columns.names[total])
    reasons = [
        f"{{column}} is {{value}}, and so {first} to {last} add up to {{figure}}, not {goal}.",
        f"{{column}} is {{value}}, but {first} to {last} add up to {{figure}}.",
    ]
    return Breaches(
        breach=breach,
        row=rows[breach],
        column=np.array(terms)[term],
        value=value,
        step=steps[term, 0],
        low=needed - slack,
        high=needed + slack,
        usual=Usual(usual.centre[term, breach], usual.spread[term, breach]),
        reason=Choice(reasons, term == len(parts)),
        figure=np.nansum(cells[: len(parts), rows], axis=0)[breach],
        event=Event(f"sum {parts[0]}", rows[breach]),
        prior=((needed + slack >= 0) | (np.nanmin(cells) < 0)).astype(float),
        binding=(term < len(parts)) & unrounded,
        derived=term == len(parts),
        common=len(rows) > max(MOST_EVENTS, (1 - LEAST_SHARE) / 3 * len(sizes)),
        cause="formula",
    )


def _patterns(blank: Bools) -> tuple[Ints, Ints]:
    """For each row, a number for the set of its blank columns, and how many rows have that set."""
    weights = np.random.default_rng(0).integers(2**40, size=len(blank))
    _, numbers, counts = np.unique(weights @ blank, return_inverse=True, return_counts=True)
    return numbers, counts[numbers]


def _by_blanks(gaps: Floats, blank: Bools) -> tuple[Floats, Floats]:
    """The usual gap and its spread, among the rows that leave out the same columns."""
    patterns, counts = _patterns(blank)
    patterns = np.where(counts >= FEWEST_ROWS, patterns + 1, 0)
    centre = group_medians(gaps, patterns)[0][patterns]
    sizes = np.abs(gaps - centre)
    # What is left out of a sum has a long tail, which the median alone would not see.
    tail = np.nanquantile(sizes, 0.95) / 3
    return centre, np.maximum(MAD_TO_SIGMA * group_medians(sizes, patterns)[0], tail)[patterns]


def _usual(columns: Columns, logs: Floats, rows: Ints, with_size: bool) -> Usual:
    """Terms by these rows: from each one's column, and its row's size or its neighbours in time."""
    terms, places = np.indices(logs.shape).reshape(2, -1)
    fit = polished(logs.ravel(), [places, terms] if with_size else [terms]).reshape(logs.shape)
    if columns.timeline and not with_size:
        order = np.lexsort((*logs, *columns.placed[::-1]))
        padded = np.pad(np.where(np.isnan(logs), fit, logs)[:, order], [(0, 0), (2, 2)], "reflect")
        fit[:, order] = np.median([padded[:, at : at + len(order)] for at in (0, 1, 3, 4)], axis=0)
    each = [Usual.around(f[rows], own - f) for own, f in zip(logs, fit, strict=True)]
    return Usual(*map(np.array, zip(*each, strict=True)))
