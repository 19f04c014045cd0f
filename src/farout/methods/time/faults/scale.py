"""Blocks of readings that are off by one factor, as when a unit changes for a while.

Such a block begins and ends with a leap in the logarithm. One reading alone is left to the cell
model, and a block that was moved, not multiplied, is a level shift.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.causes import FACTORS
from farout.methods.auto.marginal.digits import rounded, step_of, tidy
from farout.methods.time.faults.wild import ABSURD
from farout.methods.time.runs import Run, stretches
from farout.methods.time.sequences import FEW_TIMES, LEAP_STEPS, SPIKE_ROWS
from farout.methods.time.tracks import Track
from farout.text import number

# Sizes are in decades. A block's edge is at least this many usual steps, and a factor of 1.4.
EDGE_STEPS, LEAST_EDGE = 4.0, 0.15
# An edge is of a given size if it misses it by less than so many usual steps, within these limits.
MISS_STEPS, MISS_LIMITS = 4.0, (0.005, 0.15)
DOUBLING = 0.3
# The rarer unit is the wrong one if it has under this share of the series.
MINORITY = 0.2
# The digits prove a factor if chance would fit them as well less often than this.
CHANCE = 1e-7


class _Series(NamedTuple):
    at: Ints
    values: Floats
    steps: Floats
    """In decades, from the reading before; 0 at the first."""
    usual: float

    @property
    def miss(self) -> float:
        return float(np.clip(MISS_STEPS * self.usual, *MISS_LIMITS))


def in_other_units(track: Track) -> Iterator[Run]:
    track = track.take(track.values > 0)
    rows, steps = track.rows, np.nan_to_num(track.rows.changes(np.log10(track.values)))
    if not (leaps := np.abs(steps) > LEAST_EDGE).any():
        return
    usual = rows.overall(np.abs(steps - np.rint(steps)), 0.8)
    for own in rows.holding(leaps := leaps & (np.abs(steps) > EDGE_STEPS * usual)):
        if own.stop - own.start > 2 * SPIKE_ROWS:
            series = _Series(track.at[own], track.values[own], steps[own], usual[own.start])
            yield from _by_powers_of_ten(series) or _by_any_factor(series, leaps[own])


def _by_powers_of_ten(series: _Series) -> list[Run]:
    values, turns = series.values, np.rint(series.steps)
    # Round numbers such as 5 and 50 are ten times each other by design.
    leading = values / 10 ** np.floor(np.log10(values) - 1)
    if series.miss == MISS_LIMITS[1] or np.mean(np.abs(leading - np.rint(leading)) > 1e-3) <= 0.5:
        return []
    if not (values % 1).any():  # A count may well grow tenfold.
        turns *= np.abs(turns) > 1
    powers, blocks = _blocks(series, turns, 1.0)
    return _runs(series, 10.0**powers, blocks, exact=True) if blocks else []


def _by_any_factor(series: _Series, leaps: Bools) -> list[Run]:
    """The factor is measured from the leaps. Either the digits prove it, or else a few blocks come
    back, and are long enough to show that they vary by as many times as they are off."""
    edges = np.flatnonzero(leaps)
    apart = np.diff(edges, prepend=-np.inf, append=np.inf) > SPIKE_ROWS
    if not len(edges := edges[apart[1:] & apart[:-1]]):
        return []
    size = float(np.median(np.abs(series.steps[edges])))
    powers, blocks = _blocks(series, np.sign(series.steps) * leaps, size)
    if not blocks or np.ptp(powers) > 1:
        return []
    off, size = np.r_[tuple(blocks)], size * powers[blocks[0].start]
    if factor := _proved(series.values[off], series.values[powers == 0], size, series.miss):
        return _runs(series, factor ** np.abs(powers), blocks, exact=True)
    blocks = [
        own
        for own in blocks
        # A change for good is a level shift, unless it would pass for a run off the scale.
        if (own.start > 0 and own.stop < len(powers)) or 10**size > ABSURD
        # A price that stands at another figure for a month says nothing of its unit.
        if abs(size) * np.count_nonzero(series.steps[own]) ** 0.5 > 1
    ]
    plain = abs(size) > LEAP_STEPS * series.usual and np.mean(powers != 0) < MINORITY
    # The leaps into and out of a run of error values seldom match, and say nothing of the rest.
    plain &= abs(np.log10(np.median(series.values[off]) / np.median(series.values))) > abs(size) / 2
    if not (plain and 0 < len(blocks) < FEW_TIMES):
        return []
    return _runs(series, 10 ** (size * np.abs(powers)), blocks, exact=False)


def _blocks(series: _Series, turns: Floats, size: float) -> tuple[Floats, list[slice]]:
    """The power of the factor by which each reading is off the commonest unit, and the blocks that
    fit in once that is undone. `turns` are what each step would add to the power."""
    turns = turns * (np.abs(series.steps - turns * size) < series.miss)
    units, counts = np.unique(powers := np.cumsum(turns), return_counts=True)
    powers -= units[counts.argmax()]
    logs, moves = np.log10(series.values) - powers * size, np.abs(series.steps - turns * size)
    blocks, usual = [], powers == 0
    for start, stop in stretches(~usual):
        reach = max(stop - start, 2 * FEW_TIMES)
        near = np.arange(max(start - reach, 0), min(stop + reach, len(logs)))
        near = near[usual[near]]
        # A spike with only one edge of this size puts the count out for all that follows it.
        if len(near) <= SPIKE_ROWS:
            powers[start:stop] = 0
            continue
        apart = abs(np.median(logs[start:stop]) - np.median(logs[near]))
        own = size * abs(powers[start])
        smooth = moves[max(start - 2, 0) : stop + 3].max() <= DOUBLING
        fits = apart < min(DOUBLING, own / 2) and _alike(moves[start + 1 : stop], moves[near], own)
        if not (smooth and fits):
            powers[start:stop] = 0
        elif stop - start > 1:
            blocks.append(slice(start, stop))
    return powers, blocks


def _alike(inside: Floats, outside: Floats, size: float) -> bool:
    """Whether a block moves by the same shares of its value as the readings around it. One that was
    only shifted would move by shares that differ by the factor, and an error code not at all."""
    if not inside.any():
        return bool(np.mean(outside == 0) ** len(inside) > 0.001)
    few = len(inside) < SPIKE_ROWS or not outside.any()
    return bool(few or abs(np.log10(inside.mean() / outside.mean())) < size / 2)


def _proved(off: Floats, sound: Floats, size: float, miss: float) -> float | None:
    """The one factor of about this size by which each value that is off is a multiple of a number
    with the column's decimals. It has three digits, or is a change of unit."""
    step, off, sound = step_of(sound), np.unique(off)[:100], np.unique(sound)
    slack = min(step_of(off), step) / 2

    def fits(values: Floats, factor: Floats | float) -> Bools:
        return np.abs(rounded(values / factor, step) * factor - values) <= slack + 1e-9 * values

    short = tidy(np.outer(10 ** (np.floor(abs(size)) - np.arange(1, 4)), np.arange(100, 1000)))
    factors = np.unique(np.abs([*short.ravel(), *1 / short.ravel(), *FACTORS, 1024, 1 / 1024]))
    factors = factors[np.abs(np.log10(factors) - size) < miss]
    factors = factors[fits(off, factors[:, None]).all(axis=1)]
    if not step or len(np.unique(rounded(off / factors[:, None], step), axis=0)) != 1:
        return None
    chance = (fits(sound, factors[0]).sum() + 1) / (len(sound) + 1)
    return float(factors[0]) if chance ** len(off) < CHANCE else None


def _runs(series: _Series, factors: Floats, blocks: list[slice], exact: bool) -> list[Run]:
    """A run for each block, or one for the whole series if the table cannot tell which unit is
    right: where both are common, or where the series changes for good, as at a stock split."""
    values, count = series.values, len(factors)
    for_good = any(
        own.stop - own.start >= FEW_TIMES or abs(np.log10(factors[own.start])) < 2 or not exact
        for own in blocks
        if own.start == 0 or own.stop == count
    )
    if not for_good and np.mean(factors != 1) < MINORITY:
        step = step_of(values[factors == 1])
        return [_repaired(series.at[own], values[own], factors[own], step, exact) for own in blocks]
    factor = factors[max(blocks, key=lambda own: own.stop - own.start).start]
    other, apart = (
        tidy(np.where(factors == 1, values * factor, values / factors)),
        max(factor, 1 / factor),
    )
    reason = (
        f"{{column}} is in two units, {number(apart)} times apart, and the table"
        " cannot tell which is right: {value} would be {alternatives} in the other."
    )
    return [Run(series.at, "scale", reason, 8.0, "suspect", False, values, alternative=other)]


def _repaired(at: Ints, values: Floats, factors: Floats, step: float, exact: bool) -> Run:
    """A value is suggested only if the factor is `exact`, and the block has lost no digits."""
    true, factor = tidy(values / factors), factors[0]
    times = number(max(factor, 1 / factor), 6 if exact else 2)
    reason = f"{times} times too {'large' if factor > 1 else 'small'} {{span}}: {{value}} would be"
    if not exact or (factor < 1 and step_of(values) / factor > 1.001 * step):
        reason = f"{{column}} is {'' if exact else 'about '}{reason} about {{expected}}."
        return Run(at, "scale", reason, 8.0, expected=true)
    true = rounded(true, step) if np.log10(factor) % 1 else true
    reason = f"{{column}} is {reason} {{suggestion}}."
    return Run(at, "scale", reason, 8.0, expected=true, suggestion=true)
