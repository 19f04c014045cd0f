"""A spread for columns in which so many values are equal that the IQR or MAD is 0."""

import numpy as np

from farout.arrays import Floats
from farout.engine.summary import Summary
from farout.methods.columns.method import FEWEST_VALUES, note_on

# With fewer values off the median than this, their median distance would be an outlier's own.
FEWEST_DEPARTURES = 3


def usable_spread(
    columns: Summary, median: Floats, spread: Floats, name: str, deviations: float
) -> tuple[Floats, tuple[str, ...]]:
    """The spread, with a stand-in wherever it is 0 though values differ, and notes that say so.

    `deviations` is how many typical distances from the median the spread amounts to.
    """
    lacking = (spread == 0) & (columns.count >= FEWEST_VALUES)
    needed = np.flatnonzero(lacking.any(axis=1))
    if not len(needed):
        return spread, ()
    off = Summary(columns.data.select(needed.tolist())).distances(median[needed], zeros=False)
    typical, departures = np.zeros(spread.shape), np.zeros(spread.shape, np.int64)
    typical[needed], departures[needed] = np.nan_to_num(off.median), off.count
    few = departures < FEWEST_DEPARTURES
    # The median of one or two distances is also their mean.
    typical = np.where(few, typical * departures / np.maximum(columns.count, 1), typical)
    said = f"The {name} of {{}} is 0, so {'twice ' if deviations == 2 else ''}the "
    notes = note_on(
        columns.data,
        lacking & ~few,
        said + "median distance from the median, among the values that differ from it, stood in.",
    ) + note_on(
        columns.data,
        lacking & few & (departures > 0),
        said + "mean distance from the median stood in.",
    )
    return np.where(lacking, deviations * typical, spread), notes
