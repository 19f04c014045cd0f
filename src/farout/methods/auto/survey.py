"""A first look at a sample, at each measure on its own."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.grid import Grid
from farout.methods.auto.marginal.codes import (
    SET_ASIDE,
    missing_codes,
    never_zero,
    zero_is_impossible,
)
from farout.methods.auto.marginal.fences import outer_fences
from farout.methods.auto.marginal.marginals import Marginals
from farout.methods.auto.marginal.profile import FEWEST_VALUES, Profile, fit_profiles
from farout.tables.batch import Batch

# Values that differ by less than this share are one value, and the rest is arithmetic's dust.
DUST = 1e-12
# A zero that the sample lacks is a missing code in advance if it would be this surprising.
ZERO_SURPRISE = 13.0
# Repeated rows count once if at least this share of the rows have no repeat.
MOSTLY_SINGLE = 0.6
# Zeros that fill more of a column than this are a question, unless the column is never zero.
MOST_ZEROS = 0.02


class Centres(NamedTuple):
    """Of each measure that has enough values, constant or not."""

    columns: Ints
    medians: Floats
    units: Floats
    """The size of a usual deviation from the median."""
    fences: Floats


@dataclass(frozen=True, eq=False)
class SampleProfile:
    grid: Grid
    """The sample, with missing codes blanked."""
    profiles: dict[int, Profile]
    marginals: Marginals
    """The same profiles."""
    codes: tuple[Floats, ...]
    """The missing codes of each measure that has a profile."""
    centres: Centres
    too_short: list[int]


def present(values: Floats) -> Floats:
    """The values that are not missing, sorted."""
    return np.sort(values[~np.isnan(values)])


def survey(sample: Batch, pool: Batch) -> SampleProfile:
    """`pool` holds the sample and more rows, in which shares are counted."""
    layout, whole = sample.layout, Grid.of(sample)
    grid = whole.take(_distinct(np.vstack([whole.values, *whole.context]).T))
    columns, every = grid.values, whole.values
    varied, missing_in, centres, too_short = {}, {}, {}, []
    for at in layout.having("measure"):
        ordered = present(columns[at])
        missing = missing_codes(ordered)
        if 0 in missing and _may_mean_none(layout.names[at], ordered, pool.column(at)):
            missing = missing[missing != 0]
        if len(missing):
            for each in (columns, every):
                each[at, np.isin(each[at], missing)] = SET_ASIDE
            ordered = present(columns[at])
        constant = len(ordered) > 1 and ordered[-1] / 2 - ordered[0] / 2 <= DUST * abs(ordered[0])
        if constant:
            median = float(ordered[0])
            centres[at] = (median, abs(median) or 1.0, *outer_fences(ordered[:1]))
        elif len(ordered) < FEWEST_VALUES:
            too_short.append(at)
        else:
            varied[at], missing_in[at] = ordered, missing
    profiles, codes = dict(zip(varied, fit_profiles([*varied.values()]), strict=True)), []
    marginals = Marginals([*profiles.values()])
    odd_zeros = marginals.outside(np.zeros((len(profiles), 1)), ZERO_SURPRISE)
    for (at, profile), (odd_zero,) in zip(profiles.items(), odd_zeros, strict=True):
        ordered, missing = varied[at], missing_in[at]
        fences = outer_fences(ordered if len(grid) == len(whole) else present(every[at]))
        centres[at] = (profile.median, profile.spread, *fences)
        if odd_zero and zero_is_impossible(ordered, 0):
            missing = np.union1d(missing, [0.0])
        codes.append(missing)
    centres = dict(sorted(centres.items()))
    table = np.array([*centres.values()]).reshape(-1, 4)
    placed = Centres(np.array([*centres], np.int64), table[:, 0], table[:, 1], table[:, 2:])
    return SampleProfile(grid, profiles, marginals, tuple(codes), placed, too_short)


def _may_mean_none(name: str, ordered: Floats, values: Floats) -> bool:
    """Whether zeros are common enough to be a kind of record, as calm days are among gusts."""
    common = np.count_nonzero(values == 0) > max(MOST_ZEROS * len(values), 3)
    return bool(common and not never_zero(name, ordered))


def _distinct(sample: Floats) -> Ints:
    """Of a sample whose equal rows stand together, those that are no repeats, so that copies of an
    error do not vouch for it. Where most rows have repeats, they are the table's nature."""
    if min(sample.shape) < 2:
        return np.arange(len(sample))
    same = (sample[1:] == sample[:-1]) | (np.isnan(sample[1:]) & np.isnan(sample[:-1]))
    fresh = np.append(True, ~same.all(axis=1))
    single = fresh & np.append(fresh[1:], True)
    return np.flatnonzero(fresh | (single.mean() <= MOSTLY_SINGLE))
