"""A first look at a sample, one measure at a time."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.marginal.codes import missing_codes, zero_is_impossible
from farout.methods.auto.marginal.levels import category_codes, usual_for_a_level
from farout.methods.auto.marginal.profile import FEWEST_VALUES, Profile, fit_profile
from farout.methods.auto.marginal.scales import LARGEST
from farout.tables.layout import Layout

# Values that differ by less than this share are one value, and the rest is arithmetic's dust.
DUST = 1e-12
# A zero that the sample lacks is a missing code in advance if it would be this surprising.
ZERO_SURPRISE = 13.0
# Repeated rows count once if at least this share of the rows have no repeat.
MOSTLY_SINGLE = 0.6


@dataclass(frozen=True, eq=False)
class SampleProfile:
    columns: Floats
    """The sample, columns by rows, with missing codes blanked."""
    profiles: dict[int, Profile]
    codes: tuple[Floats, ...]
    """The missing codes of each measure that has a profile."""
    constants: dict[int, float]
    too_short: list[int]


def as_columns(matrix: Floats) -> Floats:
    """A copy as columns by rows, capped so that no slip of a value overflows."""
    return np.clip(matrix.T, -LARGEST, LARGEST, out=np.empty(matrix.shape[::-1]))


def present(values: Floats) -> Floats:
    """The values that are not missing, sorted."""
    return np.sort(values[~np.isnan(values)])


def survey(layout: Layout, sample: Floats) -> SampleProfile:
    columns = as_columns(_distinct(sample))
    categories = category_codes(layout, columns)
    profiles, codes, constants, too_short = {}, [], {}, []
    for at in layout.having("measure"):
        ordered = present(columns[at])
        missing = missing_codes(ordered)
        if 0 in missing and _zeros_have_a_level(columns[at], categories):
            missing = missing[missing != 0]
        if len(missing):
            columns[at, np.isin(columns[at], missing)] = np.nan
            ordered = present(columns[at])
        if len(ordered) > 1 and ordered[-1] / 2 - ordered[0] / 2 <= DUST * abs(ordered[0]):
            constants[at] = float(ordered[0])
        elif len(ordered) < FEWEST_VALUES:
            too_short.append(at)
        else:
            profiles[at] = fit_profile(ordered)
            if zero_is_impossible(ordered, 0) and profiles[at].read(np.zeros(1))[1] > ZERO_SURPRISE:
                missing = np.union1d(missing, [0.0])
            codes.append(missing)
    return SampleProfile(columns, profiles, tuple(codes), constants, too_short)


def _zeros_have_a_level(values: Floats, categories: Mapping[int, Ints]) -> bool:
    """Whether the zeros belong to levels of their own, as sales of 0 do to closed days."""
    zeros = values == 0
    return bool(usual_for_a_level(zeros, categories)[zeros].mean() > 0.9)


def _distinct(sample: Floats) -> Floats:
    """A sample whose equal rows stand together, without the repeats, so that copies of an error
    do not vouch for it. Where most rows have repeats, they are the table's nature and stay."""
    if min(sample.shape) < 2:
        return sample
    same = (sample[1:] == sample[:-1]) | (np.isnan(sample[1:]) & np.isnan(sample[:-1]))
    fresh = np.append(True, ~same.all(axis=1))
    single = fresh & np.append(fresh[1:], True)
    return sample[fresh] if single.mean() > MOSTLY_SINGLE else sample
