"""The Hampel filter."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.data import Data
from farout.errors import OptionError
from farout.findings.found import TOP_SCORE, Choice, Found
from farout.methods.columns.mad import MAD
from farout.methods.protocol import Fitted, Method, TooFewRowsError, Verdict, option
from farout.methods.time.sequences import SORTED_CELLS, quantiles_of_lines
from farout.methods.time.timeline import Readings
from farout.requiring import require_between, require_count
from farout.stats.spread import MAD_TO_SIGMA
from farout.tables.batch import Batch
from farout.tables.context import ALONE
from farout.tables.layout import Layout, Role

LONGEST_WINDOW = 10_001


@dataclass(frozen=True)
class Hampel(Method):
    """A value further than k * 1.4826 * MAD from the median of the window around it.

    The window is cut short at the ends of a series. It knows no seasons, and where over half of a
    window's values are equal, its MAD is 0 and every other value is flagged.
    """

    name: ClassVar[str] = "hampel"
    uses: ClassVar[tuple[Role, ...]] = ("measure",)
    reads_time: ClassVar[bool] = True

    window: int = option(7, "The readings in a window, an odd number")
    k: float = option(3.0, "Robust standard deviations from the window's median")

    def __post_init__(self) -> None:
        require_count("window", self.window, 3, LONGEST_WINDOW)
        require_between("k", self.k, 0)
        if self.window % 2 == 0:
            raise OptionError(f"window must be odd, so that it has a middle, not {self.window}.")

    def context(
        self, readings: Readings, _: Ints, causal: bool = False
    ) -> tuple[Floats, list[Found]]:
        """Each window's median and scaled MAD. A `causal` window ends at its reading."""
        every, order = readings.in_order(arrival=causal)
        context = np.full((len(readings.values), 3, len(readings.time)), np.nan)
        offsets = np.arange(self.window) - (self.window - 1) // (1 if causal else 2)
        for columns, values in zip(context, readings.values, strict=True):
            kept = np.isfinite(values[order])
            (first, last), at = every.take(kept).span, order[kept]
            values = values[at]
            for block in np.array_split(
                np.arange(len(at)), 1 + len(at) * self.window // SORTED_CELLS
            ):
                near = block[:, None] + offsets
                inside = (first[block, None] <= near) & (near <= last[block, None])
                windows = np.where(inside, values.take(near, mode="clip"), np.nan)
                centre = quantiles_of_lines(windows, [0.5])[:, 0]
                width = (
                    MAD_TO_SIGMA
                    * quantiles_of_lines(np.abs(windows - centre[:, None]), [0.5])[:, 0]
                )
                columns[:, at[block]] = centre, width, np.full(len(block), ALONE)
        return context.reshape(-1, len(readings.time)), []

    def fit(self, data: Data) -> Fitted:
        if data.draw(1).context:
            if data.rows < 3:
                raise TooFewRowsError(
                    f"hampel needs 3 rows, and {data.layout.table} has {data.rows}."
                )
            return FittedHampel(k=self.k)
        whole = MAD(self.k).fit(data)
        note = "With no time to go by, the window is the whole column. Name one with --time."
        return replace(whole, notes=(note, *whole.notes))


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedHampel(Fitted):
    k: float

    def judge(self, batch: Batch) -> Verdict:
        values, centre, width, sizes = self._departures(batch)
        at, rows = np.nonzero(sizes > self.k)
        centre, width, sizes = centre[at, rows], width[at, rows], sizes[at, rows]
        spikes = Found(
            row=rows,
            kind="time",
            score=sizes,
            far=sizes > 2 * self.k,
            reason="{column} is {value}, outside {low} to {high}, the limits of its window.",
            column=Choice(batch.layout.names, at),
            value=values[at, rows],
            expected=centre,
            low=centre - self.k * width,
            high=centre + self.k * width,
            cause="spike",
        )
        return Verdict([spikes])

    def score(self, batch: Batch) -> Floats:
        return np.asarray(self._departures(batch)[3].max(axis=0))

    def check(self, layout: Layout) -> None:
        if not self.k > 0:
            raise ValueError("k is not positive")

    def _departures(self, batch: Batch) -> tuple[Floats, Floats, Floats, Floats]:
        """Columns by rows: the values, their centres and widths, and their distances in widths."""
        values = batch.matrix.T
        centre, width = np.full((2, *values.shape), np.nan)
        if context := batch.context:
            centre[context.columns], width[context.columns] = context.centre, context.width
        with np.errstate(all="ignore"):
            sizes = np.minimum(np.nan_to_num(np.abs(values - centre) / width), TOP_SCORE / 2)
        return values, centre, width, sizes
