"""How plausible each cell is, given its column and the rest of its row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.caching import cached_property
from farout.methods.auto.expectation import Context
from farout.methods.auto.marginal.profile import Profile
from farout.methods.auto.relations.relation import Relation
from farout.methods.auto.relations.terms import Term, evaluate

# A value is explained when its relation is less surprised than this, and brings it this much
# nearer than the column's median does.
EXPLAINED_SURPRISE, EXPLAINED_SHARE = 7.0, 0.5
# Where no relation explains a value this surprising, the column's own verdict on it stands, less
# an allowance.
ODD_SURPRISE, COLUMN_ALLOWANCE = 5.0, 1.0

Quality: TypeAlias = Literal["formula", "exact", "lopsided", "is_result", "is_copy", "vouches"]


@dataclass(frozen=True, eq=False)
class Outlook:
    """What the rest of each row says of one measure."""

    measure: "Measure"
    relation: Ints
    """Which of the measure's relations speaks for each row, or -1."""
    prediction: Floats
    width: Floats
    expected: Floats
    context: Floats
    """The centre and the width that other rows give, by rows. None of either, without context."""

    def take(self, rows: Ints) -> "Outlook":
        parts = self.prediction[rows], self.width[rows], self.expected[rows]
        return Outlook(self.measure, self.relation[rows], *parts, self.context[:, rows])

    def put(self, rows: Ints, other: "Outlook") -> None:
        for name in ("relation", "prediction", "width", "expected"):
            getattr(self, name)[rows] = getattr(other, name)

    def has(self, quality: Quality) -> Bools:
        return self.measure.has(quality, self.relation)

    def _speakers(self) -> Iterator[tuple[Relation, Bools]]:
        for at, relation in enumerate(self.measure.relations):
            if (rows := self.relation == at).any():
                yield relation, rows

    def read(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Each value's log density and surprise in its row, and its log density without it."""
        profile = self.measure.profile
        alone, startle = profile.read(values)
        context, nearer = self.measure.context, self.nearer(values)
        if context:
            known = ~np.isnan(self.context[0]) & (values != profile.mass)
            near, jolt = context.read(values, *self.context)
            penalty = profile.sign_penalty(values)
            alone, startle = np.where(known, [near - penalty, jolt + penalty], [alone, startle])
        density, surprise = alone.copy(), startle.copy()
        for relation, rows in self._speakers():
            if relation.skips_mass:
                rows = rows & (values != profile.mass)
            cells, width = values[rows], self.width[rows]
            standard = (relation.scale.forward(cells) - self.prediction[rows]) / width
            within, shock = relation.residuals.read(standard)
            penalty = profile.sign_penalty(cells)
            within += np.log(relation.scale.slope(cells)) - np.log(width) - penalty
            shock += penalty
            odd = (startle[rows] > ODD_SURPRISE) & ~(nearer[rows] & (shock < EXPLAINED_SURPRISE))
            density[rows] = np.where(
                odd, np.minimum(within, alone[rows] + COLUMN_ALLOWANCE), within
            )
            surprise[rows] = np.where(odd, np.maximum(shock, startle[rows]), shock)
        if context and context.in_time:  # A reading has to suit its neighbours and its row.
            np.minimum(density, alone, out=density, where=known)
            np.maximum(surprise, startle, out=surprise, where=known)
        return density, surprise, alone

    @property
    def best_guess(self) -> Floats:
        """What the row expects, or the context where that predicts better."""
        if not (context := self.measure.context):
            return self.expected
        better = (self.measure.gains(self.relation) < context.gain) & ~np.isnan(self.context[0])
        return np.where(better, self.context[0], self.expected)

    def nearer(self, values: Floats) -> Bools:
        """Whether the row brings each value much nearer than the column's median does."""
        miss = np.abs(values - self.expected)
        return miss < EXPLAINED_SHARE * np.abs(values - self.measure.profile.median)

    def bounds(self, surprise: float) -> Floats:
        """Each row's lowest and highest value with no more than this surprise."""
        bounds = np.tile(np.array(self.measure.profile.bounds(surprise))[:, None], len(self.width))
        for relation, rows in self._speakers():
            reach = relation.residuals.bounds(surprise)[:, None] * self.width[rows]
            bounds[:, rows] = relation.scale.inverse(self.prediction[rows] + reach)
        return np.maximum(bounds, 0) if self.measure.profile.positive else bounds


@dataclass(frozen=True, eq=False)
class Measure:
    column: int
    profile: Profile
    relations: tuple[Relation, ...]
    priors: Mapping[str, float]
    """The log prior of each slip, by its name."""
    matches_next: float
    """The share of rows in which it equals the next measure."""
    never_zero: bool = False
    """Whether its name and its values both say that it cannot be zero or less."""
    context: Context | None = None

    def gains(self, relation: Ints) -> Floats:
        """Of these relations; 0 for -1."""
        return np.array([*(each.gain for each in self.relations), 0.0])[relation]

    def context_in(self, columns: Floats, rows: Ints | None = None) -> Floats:
        at = slice(self.context.column, self.context.column + 2) if self.context else slice(0)
        return columns[at] if rows is None else columns[at, rows]

    def has(self, quality: Quality, relation: Ints) -> Bools:
        """Whether each of these relations has a quality. -1, for no relation, has none."""
        qualities = [bool(getattr(each, quality)) for each in self.relations]
        return np.array([*qualities, False])[relation]

    def outlook(self, terms: Floats, columns: Floats, rows: Ints | None = None) -> Outlook:
        count = columns.shape[1] if rows is None else len(rows)
        chosen, best = np.full(count, -1), np.zeros(count)
        prediction, width = np.zeros(count), np.ones(count)
        expected = np.full(count, self.profile.median)
        for at, relation in enumerate(self.relations):
            centre, uncertainty, gain = relation.predict(terms, columns, rows)
            better = gain > best
            chosen[better] = at
            best = np.maximum(best, gain)
            np.copyto(prediction, centre, where=better)
            np.copyto(width, uncertainty, where=better)
            middle = centre + relation.residuals.centre * uncertainty
            np.copyto(expected, relation.scale.inverse(middle), where=better)
        if self.profile.positive:
            expected = np.maximum(expected, 0)
        return Outlook(self, chosen, prediction, width, expected, self.context_in(columns, rows))

    def suspects(self, terms: Floats, columns: Floats, surprise: float) -> Bools:
        """The rows in which the cell may have more than this surprise: a quick screen."""
        values = columns[self.column]
        suspect = self.profile.outside(values, surprise) | self.profile.digits.too_fine(values)
        for relation in self.relations:
            prediction, width, _ = relation.predict(terms, columns)
            standard = (relation.scale.forward(values) - prediction) / width
            low, high = relation.residuals.bounds(surprise)
            off = (standard < low) | (standard > high)
            suspect |= off & (values != self.profile.mass) if relation.skips_mass else off
        if self.context:
            least = max(surprise - self.context.leniency, ODD_SURPRISE)
            centre, width = self.context_in(columns)
            suspect |= self.context.outside(values, centre, width, least)
        return suspect


@dataclass(frozen=True, eq=False)
class Plausibility:
    """Measures by rows. A missing cell has a density and a surprise of 0."""

    outlooks: list[Outlook]
    values: Floats
    density: Floats
    surprise: Floats
    alone: Floats

    def take(self, rows: Ints) -> "Plausibility":
        parts = (self.values, self.density, self.surprise, self.alone)
        return Plausibility(
            [each.take(rows) for each in self.outlooks], *(a[:, rows] for a in parts)
        )

    @cached_property
    def too_fine(self) -> Bools:
        """Whether each cell has more decimals than its column keeps."""
        pairs = zip(self.outlooks, self.values, strict=True)
        return np.array([each.measure.profile.digits.too_fine(values) for each, values in pairs])

    @property
    def in_tail(self) -> Bools:
        """Whether each cell is among the outer twentieth or so of its column."""
        bounds = np.array([each.measure.profile.bounds(3.0) for each in self.outlooks])
        return np.asarray((self.values < bounds[:, :1]) | (self.values > bounds[:, 1:]))

    @property
    def foreseen(self) -> Bools:
        """Whether each cell is what the rest of its row would suggest."""
        pairs = zip(self.outlooks, self.values, strict=True)
        nearer = np.array([each.nearer(values) for each, values in pairs])
        return np.asarray(nearer & (self.surprise < EXPLAINED_SURPRISE))


@dataclass(frozen=True, eq=False)
class CellModel:
    """The model of a table's cells. Its methods take columns by rows."""

    measures: tuple[Measure, ...]
    terms: tuple[Term, ...]

    @property
    def positions(self) -> Ints:
        return np.array([measure.column for measure in self.measures], np.int64)

    def suspects(self, columns: Floats, surprise: float) -> Bools:
        terms = evaluate(self.terms, columns)
        suspect = np.zeros(columns.shape[1], bool)
        for measure in self.measures:
            suspect |= measure.suspects(terms, columns, surprise)
        return suspect

    def points(self, columns: Floats) -> Floats:
        """Measures by rows, in standard deviations."""
        points = np.empty((len(self.measures), columns.shape[1]))
        for at, measure in enumerate(self.measures):
            points[at] = measure.profile.standard(columns[measure.column])
        return points

    @cached_property
    def reads(self) -> Bools:
        """Measures by measures: whether the first one's plausibility depends on the second."""
        place = {measure.column: at for at, measure in enumerate(self.measures)}
        reads = np.eye(len(place), dtype=bool)
        for at, measure in enumerate(self.measures):
            columns = {self.terms[term].column for each in measure.relations for term in each.terms}
            reads[at, [place[column] for column in columns & place.keys()]] = True
        return reads

    def read(self, columns: Floats) -> Plausibility:
        terms, values = evaluate(self.terms, columns), columns[self.positions]
        outlooks = [measure.outlook(terms, columns) for measure in self.measures]
        parts = np.array([each.read(cells) for each, cells in zip(outlooks, values, strict=True)])
        parts = parts.transpose(1, 0, 2)
        parts[:, np.isnan(values)] = 0.0
        return Plausibility(outlooks, values, *parts)
