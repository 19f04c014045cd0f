"""The space in which whole rows are compared, and the findings for rows that lie apart in it."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.caching import cached_property
from farout.engine.data import Data
from farout.findings.found import TOP_SCORE, Choice, Found, Numbers, verbatim
from farout.methods.rows.scaling import differs, measured
from farout.requiring import require_choice, require_shape
from farout.tables.batch import Batch, over_rows
from farout.tables.layout import Layout
from farout.text import listed, number

Scale: TypeAlias = Literal["robust", "none"]
SCALE_HELP = "robust divides each column by its spread; none keeps the data's own units."

# Rows that measure the spreads: within about 2%, which no distance is sensitive to. A wide table
# has fewer, since there the errors of its columns cancel.
SAMPLE_ROWS = 4096
# Coordinates stop here, so that a sum of their squares is finite.
LARGEST = 1e150
# Without scaling, a column swamps the rest when its spread is this many times any other's.
SWAMPING = 10.0
# A reason names the fewest columns that hold this share of a row's oddness, up to MOST_NAMED.
NAMED_SHARE = 0.75
MOST_NAMED = 3
SKIPPED = "Skipped as constant or empty"


def require_scale(scale: object) -> None:
    if scale is not None:
        require_choice("scale", scale, ("robust", "none"))


@dataclass(frozen=True, eq=False)
class Space:
    """Each column's centre and spread.

    The spread is the median distance from the median among the values that differ from it, as a
    standard deviation. That is the MAD when there are no ties, and it is not 0 when there are many.
    A column of two values has their difference as its spread, however rare one of them is.
    """

    centre: Floats
    spread: Floats
    """0 for a column that never varies."""
    grid: Floats
    """The smallest difference between values in a column with many ties, otherwise 0."""
    scaled: bool
    notes: tuple[str, ...] = ()

    @classmethod
    def fit(cls, data: Data, scale: Scale | None = None) -> "Space":
        """Measure a sample of the table. Columns are scaled unless `scale` is "none"."""
        return cls.with_distances(data, scale)[0]

    @classmethod
    def with_distances(
        cls, data: Data, scale: Scale | None = None, sample: Floats | None = None
    ) -> tuple["Space", Floats]:
        """The space, and the sorted distances from the centre that measuring it took: a line for
        each column, in the column's own units. A `sample` that is at hand serves if it is small."""
        most = data.affordable(SAMPLE_ROWS)
        whole = data.rows <= most
        if sample is None or len(sample) > most:
            sample = (data.pool(most) if whole else data.sample(most)).matrix
        measures, distances = measured(sample)
        if not whole and len(flat := np.flatnonzero(measures[1] == 0)):
            # The sample may have missed a column's few other values.
            ends = _ends(np.concatenate(list(data.map(partial(_batch_ends, flat)))))
            measures[:, flat] = measured(np.vstack([sample[:, flat], ends]))[0]
        centre, spread, grid, tied = measures
        scaled = scale != "none"
        notes = _notes(data.layout, spread, tied > 0, scaled)
        return cls(centre, spread, grid, scaled, notes), distances

    @cached_property
    def varying(self) -> Ints:
        """The positions of the columns that are not skipped."""
        return np.flatnonzero(self.spread > 0)

    @cached_property
    def divisor(self) -> Floats:
        """One unit of the space, in each column's own units."""
        return np.where(self.scaled & (self.spread > 0), self.spread, 1.0)

    @property
    def unit(self) -> float:
        """The widest column's spread in the space: `default_cut`'s unit."""
        return min(float((self.spread / self.divisor).max()), LARGEST) or 1.0

    @property
    def step(self) -> float:
        """The coarsest column's grid in the space: `default_cut`'s step."""
        return min(float((self.grid / self.divisor).max()), LARGEST)

    def place(self, matrix: Floats) -> Floats:
        """Rows centred and scaled, with every column kept and missing cells still NaN."""
        placed = np.empty(matrix.shape)

        def place(rows: slice) -> None:
            with np.errstate(over="ignore"):
                block = np.subtract(matrix[rows], self.centre, out=placed[rows])
                np.divide(block, self.divisor, out=block).clip(-LARGEST, LARGEST, out=block)

        over_rows(place, matrix)
        return placed

    def departures(self, matrix: Floats) -> Bools:
        """For each row and each column that never varied, whether the row differs there."""
        flat = self.spread == 0
        departs = np.zeros(matrix.shape, np.bool_)
        departs[:, flat] = differs(matrix[:, flat], self.centre[flat])
        return departs

    def departing(self, matrix: Floats) -> Bools:
        """The rows that differ in a column that never varied. Flag them whatever their score."""
        if len(self.varying) == len(self.spread):
            return np.zeros(len(matrix), np.bool_)
        return np.asarray(self.departures(matrix).any(axis=1))

    def raised(self, scores: Floats, matrix: Floats, least: float) -> Floats:
        """The scores, with at least `least` for a departing row: scaled, it is infinitely far."""
        if not self.scaled:
            return scores
        return np.where(self.departing(matrix), scores.clip(min=least), scores)

    def findings(
        self,
        batch: Batch,
        rows: Ints,
        contributions: Floats,
        *,
        score: Floats,
        far: Bools,
        reason: str,
        figure: Numbers = np.nan,
    ) -> Found:
        """A `row` finding for each of `rows`; the other arrays have an entry for each of them.

        `contributions` says how much each column adds to the row's oddness, as a squared difference
        does. `reason` is a template without its full stop, to which the columns' names are added.
        """
        departs = np.zeros(len(rows), np.bool_)
        named = np.empty((len(rows), min(MOST_NAMED, len(self.spread))), np.int64)

        def name(at: slice) -> None:
            weights = contributions[at]
            if len(self.varying) < len(self.spread):
                departures = self.departures(batch.matrix[rows[at]])
                departs[at] = departures.any(axis=1)
                weights = np.where(departs[at, None], departures, weights)
            named[at] = _leading(weights)

        over_rows(name, contributions)
        names, kinds = batch.layout.names, np.column_stack([departs, named])
        codes = np.ravel_multi_index(tuple(kinds.T + 1), [len(names) + 2] * kinds.shape[1])
        _, first, picks = np.unique(codes, return_index=True, return_inverse=True)
        sentences = []
        for departed, *columns in kinds[first].tolist():
            words = verbatim(listed([names[at] for at in columns if at >= 0]))
            sentences.append(
                f"The row differs in {words}, where every fitted row had the same value."
                if departed
                else f"{reason}, mostly because of {words}."
            )
        return Found(
            row=rows,
            kind="row",
            score=np.minimum(score, TOP_SCORE),
            far=far | departs,
            reason=Choice(sentences, picks),
            figure=figure,
            against=Choice(names, named[:, 0]),
        )

    def check(self, layout: Layout) -> None:
        for array in (self.centre, self.spread, self.grid):
            require_shape(array, [len(layout)])
        if not (self.spread >= 0).all():
            raise ValueError("a column's spread is negative or missing")


def _ends(cells: Floats) -> Floats:
    return np.stack([end.reduce(cells, initial=np.nan) for end in (np.fmin, np.fmax)])


def _batch_ends(columns: Ints, batch: Batch) -> Floats:
    return _ends(batch.matrix[:, columns])


def _notes(layout: Layout, spread: Floats, tied: Bools, scaled: bool) -> tuple[str, ...]:
    def named(chosen: Bools) -> str:
        return listed([layout.names[at] for at in np.flatnonzero(chosen)])

    notes = [
        "Columns are scaled robustly: each is divided by its spread (the MAD)."
        if scaled
        else "Columns are not scaled: distances are in the data's own units."
    ]
    if scaled and tied.any():
        notes.append(
            f"The MAD of {named(tied)} is 0, so the median distance of the other values from the"
            " most common one stands in."
        )
    if (spread == 0).any():
        notes.append(f"{SKIPPED}: {named(spread == 0)}.")
    second, widest = np.sort(np.append(spread, 0.0))[-2:]
    if not scaled and 0 < SWAMPING * second <= widest:
        notes.append(
            f"The units of {named(spread == widest)} swamp the rest: its spread is"
            f" {number(widest / second, 2)} times any other column's. Set scale to robust to let"
            " every column count."
        )
    return tuple(notes)


def _leading(contributions: Floats) -> Ints:
    """Each row's weightiest columns, in order, padded with -1."""
    weights, each = np.fmax(contributions, 0.0), np.arange(len(contributions))
    weights[np.isinf(weights)] = LARGEST
    totals = weights.sum(axis=1, keepdims=True)
    order = np.empty((len(weights), min(MOST_NAMED, weights.shape[1])), np.int64)
    top = np.empty(order.shape)
    for rank in range(order.shape[1]):
        best = order[:, rank] = weights.argmax(axis=1)
        top[:, rank], weights[each, best] = weights[each, best], -1
    needed = np.cumsum(top, axis=1) - top < NAMED_SHARE * totals
    needed[:, 0] = True
    return np.where(needed, order, -1)
