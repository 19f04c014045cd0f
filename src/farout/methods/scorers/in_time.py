"""Any row score, with the row's departure from its own series added to it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from farout.arrays import Floats
from farout.engine.data import Data
from farout.findings.found import Found
from farout.methods.protocol import Fitted, Verdict
from farout.requiring import require_indices, require_shape
from farout.tables.batch import Batch
from farout.tables.layout import Layout

SAMPLE_ROWS = 4096
# Each part is measured from its median, in units that reach to this quantile.
UPPER_SHARE = 0.95
# How many times as much the departure counts as the score that ignores time.
TIME_WEIGHT = 4.0


@dataclass(frozen=True, kw_only=True, eq=False)
class WithTime(Fitted):
    scorer: Fitted
    """It sees the table's own columns."""
    weight: float
    """How many times as much the departure counts."""
    scales: Floats
    """The median and the unit of its scores, then of the departures."""
    wandering: tuple[int, ...] = ()
    """The columns that keep to no level, of which the scorer sees only the departures."""

    def score(self, batch: Batch) -> Floats:
        (middle, unit), (usual, reach) = self.scales
        own = (self.scorer.score(_own_cells(self.wandering, batch)) - middle) / unit
        return np.asarray(
            np.arcsinh(own) + self.weight * np.arcsinh((_departures(batch) - usual) / reach)
        )

    def judge(self, batch: Batch) -> Verdict:
        """For the rows that time sets apart more than their own values do, it says so."""
        (middle, unit), (usual, reach) = self.scales
        own = _own_cells(self.wandering, batch)
        timely = (_departures(batch) - usual) / reach > (self.scorer.score(own) - middle) / unit
        found = [each.take(~timely[each.row]) for each in self.scorer.judge(own).found]
        reason = "The row departs from the readings before it."
        return Verdict(
            [
                *found,
                Found(row=np.flatnonzero(timely), kind="time", score=1.0, far=False, reason=reason),
            ]
        )

    def check(self, layout: Layout) -> None:
        require_shape(self.scales, [2, 2])
        require_indices(np.array(self.wandering), len(layout))
        self.scorer.check(layout)


def fit_in_time(
    learn: Callable[[Data], Fitted],
    data: Data,
    weight: float = TIME_WEIGHT,
    wandering: tuple[int, ...] = (),
) -> Fitted:
    """What `learn` gives for the table's own columns, with time added if it has context. Without
    context, the columns that are known to be `wandering` have no say."""
    if not wandering and data.draw(1).context is None:
        return learn(data)
    sample = data.sample(SAMPLE_ROWS).as_new()
    # Labels may have taught that a level matters, and their classifier learns from the values.
    if sample.context and weight == TIME_WEIGHT:
        wandering = tuple(sample.context.wandering.tolist())
    scorer = learn(data.derive(partial(_own_cells, wandering)))
    parts = [scorer.score(_own_cells(wandering, sample)), _departures(sample)]
    middle, upper = np.quantile(parts, [0.5, UPPER_SHARE], axis=1)
    scales = np.column_stack([middle, np.where(upper > middle, upper - middle, 1.0)])
    return WithTime(
        scorer=scorer, weight=weight, scales=scales, wandering=wandering, notes=scorer.notes
    )


def _own_cells(wandering: tuple[int, ...], batch: Batch) -> Batch:
    def seen(column: int, values: Floats) -> Floats:
        if column not in wandering:
            return values
        if batch.context and (at := batch.context.find(column)) is not None:
            return np.asarray(values - batch.context.centre[at])
        return np.zeros(len(values))

    return (batch.mapped(seen) if wandering else batch).without_context()


def _departures(batch: Batch) -> Floats:
    """Each row's unrest, if that was derived; or else its largest departure, in widths."""
    if (context := batch.context) is None:
        return np.zeros(len(batch))
    if context.unrest is not None:
        return np.nan_to_num(context.unrest)
    values = np.array([batch.column(at) for at in context.columns]).reshape(context.centre.shape)
    with np.errstate(all="ignore"):
        sizes = np.minimum(np.abs(values - context.centre) / context.width, 1e60)
    return np.asarray(np.fmax.reduce(sizes, axis=0, initial=0.0))
