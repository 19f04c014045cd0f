"""In a small table, the one cell of a measure that is much further from its prediction than any
other, by a factor that a slip would give.

The cell model allows for long tails where rows are few, and for a zero anywhere. This is a floor
under it, as glaring values are, but on a logarithmic scale and given the row.
"""

from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats
from farout.findings.found import Found, verbatim
from farout.methods.auto.marginal.digits import is_too_fine, rounded
from farout.methods.structure.blame import with_slips
from farout.methods.structure.columns import Columns
from farout.methods.structure.ordinals import Ordinal
from farout.methods.structure.polish import polish, quantiles
from farout.methods.structure.usual import LEAST_SPREAD
from farout.text import listed

# In a larger table a lone cell is more often true than wrong, and the cell model knows its tails.
FEWEST_ROWS, MOST_MEASURES, MOST_CELLS = 6, 16, 15_000
LEAST_FACTOR, FEWEST_VALUES = 1.8, 4
# A lone cell is further out than the furthest of n normal values, by MARGIN + FEW_ROWS / n.
MARGIN, FEW_ROWS = 0.5, 12
# Its lead is how many times as far out as the next it is. More measures need more.
LEAST_LEAD, LEAD, LEAD_POWER = 1.1, 0.7, 0.4
# A measure's only zero, or stray decimal, multiplies the lead by this. Other zeros divide it.
MARKED_GAIN = 2.0
# Logarithms stretch the low tail of a measure whose departures are under PLAIN times as wide
# without them. Its lone cell must be as far out without them too, or have this lead.
PLAIN, PLAIN_LEAD = 1.4, 2.4
# The logarithm turns linear below this share of a measure's median.
LINEAR_SHARE = 0.02
RANGE_DEVIATIONS = 2.5


class _Measure(NamedTuple):
    name: str
    values: Floats
    step: float
    unit: float
    """Its logarithm is arcsinh(value / unit)."""
    fit: Floats
    residuals: Floats
    widths: Floats
    """These three are in those logarithms."""
    given: list[str]

    @property
    def sizes(self) -> Floats:
        return np.asarray(np.fmax(np.abs(self.residuals) / self.widths, 0))

    def expected(self, deviations: float = 0.0) -> Floats:
        return np.asarray(self.unit * np.sinh(self.fit + deviations * self.widths))


def lone_cells(columns: Columns, order: Ordinal | None) -> Iterator[Found]:
    count, names = columns.table.rows, columns.names
    if count < FEWEST_ROWS or not 0 < len(names) <= min(MOST_MEASURES, MOST_CELLS / count):
        return
    # A running total starts from nothing, and time judges its steps.
    totals = {c.measure for c in columns.timeline.courses if c.total} if columns.timeline else ()
    least, taken = max(LEAST_LEAD, LEAD * len(names) ** LEAD_POWER), set()
    leads = [(_lead(m) / least, m) for m in _measures(columns, order) if m.name not in totals]
    # An error also throws off what is predicted from it, so a row has one finding at most.
    for lead, measure in sorted(leads, key=lambda each: -each[0]):
        if lead < 1 or (row := int(measure.sizes.argmax())) in taken:
            continue
        # A zero has no logarithm to predict from.
        if all(columns.values[names.index(name)][row] for name in measure.given if name in names):
            taken.add(row)
            yield _finding(measure, row, lead, names)


def _measures(columns: Columns, order: Ordinal | None) -> Iterator[_Measure]:
    count, names = columns.table.rows, sorted(columns.names)
    places = [columns.names.index(name) for name in names]
    cells = columns.at(np.arange(count))[places]
    steps = np.array([columns.step(at) for at in places])[:, None]
    size = quantiles(np.where(cells == 0, np.nan, np.abs(cells)), 0.5)
    signed = (cells < 0).sum(axis=1, keepdims=True) > max(1, count / 20)
    units = np.where(signed, size, np.maximum(2 * steps, LINEAR_SHARE * size))
    logs = np.arcsinh(cells / units)
    residuals, given = polish(logs - quantiles(logs, 0.5), names, columns.recurring, order)
    fit = logs - residuals
    expected = units * np.sinh(fit)
    poisson = (steps == 1) * (np.abs(expected) + 1) / (expected**2 + units**2)
    widths = np.sqrt(np.maximum(_deviations(residuals), LEAST_SPREAD) ** 2 + poisson)
    return map(_Measure, names, cells, steps[:, 0], units[:, 0], fit, residuals, widths, given)


def _deviations(residuals: Floats) -> Floats:
    return quantiles(np.abs(residuals), 0.8) / NormalDist().inv_cdf(0.9)


def _lead(measure: _Measure) -> float:
    """How many times as far out as the next its furthest value is; 0 if that is no lone cell."""
    values, step, sizes = measure.values, measure.step, measure.sizes
    row, known = sizes.argmax(), ~np.isnan(values)
    if (count := int(known.sum())) < FEWEST_ROWS:
        return 0.0
    if sizes[row] < (bar := np.sqrt(2 * np.log(count)) + MARGIN + FEW_ROWS / count):
        return 0.0
    expected = measure.expected()
    value, gaps = values[row], np.abs(values - expected)
    small, large = sorted([abs(value), abs(expected[row])])
    gross = large >= LEAST_FACTOR * small or value * expected[row] < 0
    if not gross or gaps[row] <= 2.5 * step or len(np.unique(values[known])) < FEWEST_VALUES:
        return 0.0
    marked = any(m[row] and m.sum() == 1 for m in (values == 0, is_too_fine(values, step)))
    lead = float(sizes[row] / max(np.sort(sizes)[-2], 1) * (MARKED_GAIN if marked else 1))
    lead /= MARKED_GAIN if value == 0 and not marked else 1
    known[row] = False
    slope = np.exp(np.log(np.hypot(values[known], measure.unit)).mean())
    plain = gaps[known].mean() < PLAIN * slope * np.abs(measure.residuals[known]).mean()
    return lead * (
        not plain or lead > PLAIN_LEAD or gaps[row] > bar * _deviations(gaps[None])[0, 0]
    )


def _finding(measure: _Measure, row: int, lead: float, names: list[str]) -> Found:
    around = np.array([measure.expected(side * RANGE_DEVIATIONS)[[row]] for side in (-1, 0, 1)])
    others = np.delete(measure.values, row)
    low, expected, high = rounded(around if (others < 0).any() else around.clip(0), measure.step)
    said = f"given its {verbatim(listed(measure.given))}" if measure.given else "in the column"
    found = Found(
        row=np.array([row]),
        kind="relation" if measure.given else "value",
        score=1 + np.log2(lead),
        far=False,
        reason=f"{{column}} is {{value}}, but {{low}} to {{high}} is usual {said}.",
        column=measure.name,
        value=measure.values[[row]],
        expected=expected,
        low=low,
        high=high,
        against=next((name for name in measure.given if name in names), None),
    )
    return with_slips(found, measure.step)
