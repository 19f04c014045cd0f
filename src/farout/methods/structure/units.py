"""A measure in two units, as when one site reports kilograms and the others grams.

The cell model takes so many values for a second population. They are in another unit if one known
factor makes them ordinary for their rows, and no other measure sets those rows apart.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.engine.data import spaced
from farout.findings.found import Event, Found
from farout.methods.auto.causes import SLIPS, slip_priors
from farout.methods.auto.marginal.digits import rounded, step_of, tidy
from farout.methods.auto.marginal.fences import outer_fences
from farout.methods.auto.marginal.gaps import POPULATION_ROWS, population_cuts
from farout.methods.structure.columns import Columns
from farout.methods.time.faults.scale import MINORITY
from farout.methods.time.sequences import FEW_TIMES
from farout.stats.medians import group_medians
from farout.tables.roles import words_in
from farout.tables.source import is_simple
from farout.text import number

MOST_MEASURES, MOST_PREDICTORS, SAMPLE_ROWS = 150, 8, 20_000
# In natural logarithms: the least gap between the two units.
LEAST_GAP = 0.3
# Scatter is read between these quantiles, which are so many normal deviations apart.
SHARES, SPAN = (0.1, 0.5, 0.9), 2.56
# The factor may be missed by that scatter, but by no more than this share of its logarithm.
MISS_SHARE = 0.05
# The scatter in one unit is at most so many times that in the other.
SCATTER_RATIO = 1.6
# Another measure sets the rows apart if its ranks there differ from the rest's by this share.
APART = 0.4
# Two kinds that a key names, such as rats and mice, may truly differ by up to this factor, or by
# more if they are written to the same decimals.
KINDS_APART = 20.0
# A column with such a name says which unit each row is in.
UNIT_WORDS = frozenset({"unit", "units", "uom", "currency"})
# Factors that the cell model does not try for a single value.
FURTHER = {"mm": 25.4, "g": 28.3495}


class _Split(NamedTuple):
    at: int
    off: Bools
    usual: Bools
    logs: Floats
    """Of the values; in a series, of their ratios to its median."""
    timed: bool


def in_two_units(columns: Columns, beside: Sequence[Found]) -> Iterator[Found]:
    """`beside` are the findings that time makes, which keeps the blocks that it has found."""
    if columns.by or not 0 < len(columns.names) <= MOST_MEASURES:
        return
    if not (splits := list(filter(None, _splits(columns)))):
        return
    rows = spaced(columns.table.rows, SAMPLE_ROWS)
    ranks = np.array([*map(_ranks, columns.at(rows))])
    alike = {s.at: [each.at for each in splits if each.off[s.off].mean() > 0.9] for s in splits}
    factors = {
        s.at: _factor(columns, s, rows, np.delete(ranks, alike[s.at], axis=0)) for s in splits
    }
    for split in splits:
        # Rows may have several measures in other units, but then each must be.
        if all(factors[at] for at in alike[split.at]):
            found = _found(columns, split, factors[split.at])
            blocks = [b.row[b.says("cause", "scale")] for b in beside if b.column == found.column]
            if (new := ~np.isin(found.row, np.concatenate([[], *blocks]))).any():
                yield found.take(new)


def _splits(columns: Columns) -> Iterator[_Split | None]:
    timed = {each.measure for each in columns.timeline.followed} if columns.timeline else set()
    gapped = _gapped(columns.probe)
    for at, name in enumerate(columns.names):
        if not (name in timed or at in gapped):
            continue
        logs = np.log(np.where((values := columns.column(at)) > 0, values, np.nan))
        if name not in timed:
            yield _split(at, logs, timed=False)
            continue
        # Time takes a leap that many series make at once for real, however few rows it covers.
        rows, before = columns.sequenced
        if np.count_nonzero(np.abs(logs[rows] - logs[before]) > np.log(KINDS_APART)) >= FEW_TIMES:
            series = columns.placed[0]
            yield _split(at, logs - group_medians(logs, series)[0][series], timed=True)


def _gapped(probe: Floats) -> list[int]:
    """The measures with a wide gap that has several values on either side."""
    gaps = np.diff(np.sort(np.log(np.where(probe > 0, probe, np.nan)), axis=1), axis=1)
    below = (gaps > 0).cumsum(axis=1)
    inner = (below > 3) & (below < below[:, -1:] - 2)
    return [int(at) for at in np.flatnonzero((inner & (gaps > LEAST_GAP)).any(axis=1))]


def _split(at: int, logs: Floats, timed: bool) -> _Split | None:
    ordered = np.sort(logs[~np.isnan(logs)])
    # Without time, the cell model finds fewer rows than make a population.
    least = max(POPULATION_ROWS, len(ordered) // 100) if timed else 0
    if len(cuts := population_cuts(ordered, ordered, least)) != 1:
        return None
    sides = logs < ordered[cuts[0]], logs >= ordered[cuts[0]]
    off, usual = sorted(sides, key=np.count_nonzero)
    return _Split(at, off, usual, logs, timed)


def _factor(columns: Columns, split: _Split, rows: Ints, ranks: Floats) -> float:
    """What brings the rarer values to the others' unit, or 0 if nothing known does. `ranks` are
    those of the measures that are not split likewise, in a sample of `rows`."""
    sides = _by_steps(columns, split) if split.timed else _by_rows(split, rows, ranks)
    if not (sides and all(map(len, sides))):
        return 0.0
    off, usual = (np.quantile(each, SHARES) for each in sides)
    gap, scatters = usual[1] - off[1], np.array([off[2] - off[0], usual[2] - usual[0]]) / SPAN
    factor = min(_factors(columns.names[split.at]), key=lambda each: abs(np.log(each) - gap))
    miss, most = abs(np.log(factor) - gap), MISS_SHARE * abs(gap)
    far = abs(gap) > np.log(KINDS_APART)
    if split.timed:  # All series may truly take one larger step, as at the turn of a season.
        fits = max(miss, scatters[0]) <= most + scatters[1]
    else:  # The rows of one site may be more alike than the rest.
        alike = scatters.max() <= SCATTER_RATIO * (scatters[1] if far else scatters.min())
        fits = miss <= min(most, scatters[1]) and alike
    if not fits:
        return 0.0
    # A key that the user left out still says what kind of record each row is.
    schema = columns.table.source.schema
    keys = {c.name for c in columns.table.layout if c.role != "measure"}.union(columns.keys)
    keys = {key for key in keys if is_simple(schema[key]) and _parts(columns, key, split)}
    declared = any(UNIT_WORDS.intersection(words_in(key)) for key in keys)
    values = columns.column(split.at)
    own, step = (step_of(np.sort(values[each])) for each in (split.off, split.usual))
    plain = far and (step - own) * gap > 0
    return 0.0 if declared or (keys and not plain) else factor


def _by_steps(columns: Columns, split: _Split) -> tuple[Floats, ...]:
    """In logarithms: the steps from a usual value to a rarer one, and those between usual ones."""
    rows, before = columns.sequenced
    steps, usual = split.logs[rows] - split.logs[before], split.usual
    into, out = split.off[rows] & usual[before], usual[rows] & split.off[before]
    return np.append(steps[into], -steps[out]), steps[usual[rows] & usual[before]]


def _by_rows(split: _Split, rows: Ints, ranks: Floats) -> tuple[Floats, ...]:
    """In logarithms: how far the rarer values, and the usual ones, are from what their rows
    predict. There are none if another measure sets those rows apart."""
    sides = split.off[rows], split.usual[rows]
    if not all(each.any() for each in sides):
        return ()
    if (np.ptp([ranks[:, each].mean(axis=1) for each in sides], axis=0) > APART).any():
        return ()
    residuals = _residuals(split.logs[rows], ranks, sides[1])
    return tuple(residuals[each] for each in sides)


def _factors(name: str) -> list[float]:
    known = slip_priors(name)
    factors = [s.factor for s in SLIPS if s.name in known and s.factor > 0 and not s.shift]
    factors += [FURTHER[word] for word in words_in(name) if word in FURTHER]
    return [*factors, *tidy(1 / np.array(factors)).tolist()]


def _ranks(values: Floats) -> Floats:
    """From -0.5 to 0.5, with 0 for a blank."""
    ordered = np.sort(values[~np.isnan(values)])
    middles = (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2
    return np.where(np.isnan(values), 0, middles / max(len(ordered), 1) - 0.5)


def _residuals(logs: Floats, ranks: Floats, fitted: Bools) -> Floats:
    """From least squares on the fitted rows, by the measures that correlate best there."""
    closeness = np.abs(ranks[:, fitted] @ (logs[fitted] - logs[fitted].mean()))
    most = min(MOST_PREDICTORS, int(fitted.sum()) // POPULATION_ROWS)
    design = np.vstack([np.ones(len(logs)), ranks[np.argsort(-closeness)[:most]]]).T
    return np.asarray(logs - design @ np.linalg.lstsq(design[fitted], logs[fitted])[0])


def _parts(columns: Columns, key: str, split: _Split) -> bool:
    """Whether a key's recurring values each keep to one side."""
    codes = columns.codes(key)
    off, usual = (
        np.bincount(codes[each], minlength=codes.max() + 1) for each in (split.off, split.usual)
    )
    recur = np.count_nonzero(off) <= off.sum() / 2
    return bool(recur and np.minimum(off, usual).sum() <= 0.1 * off.sum())


def _found(columns: Columns, split: _Split, factor: float) -> Found:
    values = columns.column(split.at)
    # A code or a stray value on their side of the gap is left to the cell model.
    low, high = outer_fences(np.sort(split.logs[split.usual]))
    logs = split.logs + np.log(factor)
    rows = np.flatnonzero(split.off & (low <= logs) & (logs <= high))
    own, step = (step_of(np.sort(values[each])) for each in (rows, split.usual))
    decimal = np.log10(factor).round(9) % 1 == 0
    meant = tidy(values[rows] * factor) if decimal else rounded(values[rows] * factor, step)
    times = number(max(factor, 1 / factor), 6)
    # As in time, the table cannot tell which unit is right if both are common.
    rare = len(rows) < MINORITY * (len(rows) + split.usual.sum())
    exact = rare and own * factor <= 1.001 * step
    size = "small" if factor > 1 else "large"
    would = "{value} would be " + ("" if exact else "about ") + "{expected}"
    return Found(
        row=rows,
        kind="value",
        assessment="suspect",
        score=4.0,
        far=True,
        reason=f"{{column}} seems to be in another unit, {times} times too {size}: {would}.",
        column=columns.names[split.at],
        value=values[rows],
        expected=meant,
        cause="scale",
        suggestion=meant if exact else np.nan,
        alternatives=None if exact else meant[:, None],
        event=Event(f"unit {split.at}"),
        treatable=bool(rare),
    )
