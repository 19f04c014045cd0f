"""Finding each measure's relations to the other columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.distribution import bulk, fit_distribution
from farout.methods.auto.formulas import as_formula
from farout.methods.auto.noise import fit_noise
from farout.methods.auto.profile import Profile
from farout.methods.auto.relation import ByLevel, Relation
from farout.methods.auto.scales import Scale
from farout.methods.auto.terms import FEW_LEVELS, Term
from farout.methods.auto.trimming import Design, Trimmed

FEWEST_ROWS = 8
# The columns on offer to each relation, and how many of them may enter as curves.
MOST_PREDICTORS, MOST_CURVES = 24, 8
# A relation that adds less log likelihood than this to each row is not worth its false alarms.
LEAST_GAIN = 0.02
MOST_FALLBACKS = 2


@dataclass(frozen=True, eq=False)
class Candidate:
    """A fit of one column on one scale."""

    scale: Scale
    rows: Ints
    terms: Ints
    group: int | None
    groups: Ints
    fit: Trimmed
    centre: float
    spread: float
    loss: float


@dataclass(frozen=True, eq=False)
class Search:
    names: Sequence[str]
    columns: Floats
    """The sample, columns by rows, with gross outliers blanked."""
    profiles: Mapping[int, Profile]
    terms: Sequence[Term]
    values: Floats
    """The terms by rows."""
    categories: Mapping[int, Ints]
    """Each category's codes, with one past the last for a missing cell."""

    @cached_property
    def _owners(self) -> Ints:
        return np.array([term.column for term in self.terms], np.int64)

    @cached_property
    def _powers(self) -> Floats:
        """Each term's power; -1 for a level and -2 for a bend."""
        return np.array([-2 if t.bent else t.scale.power if t.scale else -1 for t in self.terms])

    @cached_property
    def _present(self) -> Bools:
        return ~np.isnan(self.columns)

    @cached_property
    def _closeness(self) -> Floats:
        """Columns by columns: the largest correlation between their main terms."""
        main = (self._powers == -1) | (np.diff(self._owners, prepend=-1) != 0)
        values = np.clip(np.nan_to_num(self.values[main]), -3, 3).astype(np.float32)
        values /= np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-9)
        owners, starts = np.unique(self._owners[main], return_index=True)
        closest = np.maximum.reduceat(np.abs(values @ values.T), starts, axis=0)
        closeness = np.zeros((len(self.columns), len(self.columns)))
        closeness[np.ix_(owners, owners)] = np.maximum.reduceat(closest, starts, axis=1)
        np.fill_diagonal(closeness, 0)
        return closeness

    def relations(self, column: int) -> Iterator[Relation]:
        """The column's best relation, then others for the rows that lack its predictors."""
        wanted = self._present[column]
        for _ in range(1 + MOST_FALLBACKS):
            relation = self._best(column, *self._offer(column, wanted))
            if relation is None:
                return
            yield relation
            wanted = wanted & ~self._present[relation.predictors[:3]].all(axis=0)
            if wanted.mean() < 0.02:
                return

    def _offer(self, column: int, wanted: Bools) -> tuple[Ints, Ints]:
        """The closest columns that most of the wanted rows have, and the rows with them all."""
        closeness = self._closeness[column]
        ranked = np.argsort(-closeness, kind="stable")[:MOST_PREDICTORS]
        chance = np.sqrt((2 * np.log(len(closeness)) + 6) / self._present[column].sum())
        if len(closeness) > 2 * MOST_PREDICTORS:
            ranked = ranked[closeness[ranked] > chance]
        offered, rows = [], self._present[column]
        for other in ranked[closeness[ranked] > 0]:
            left = rows & self._present[other]
            # The closer a column is, the more rows it is worth losing for it.
            lost = 1 - np.count_nonzero(left & wanted) / np.count_nonzero(rows & wanted)
            enough = 2 * np.count_nonzero(left & wanted) >= np.count_nonzero(wanted)
            if enough and lost <= 0.1 + 0.4 * closeness[other]:
                offered.append(other)
                rows = left
        return np.array(offered, np.int64), np.flatnonzero(rows)

    def _best(self, column: int, offered: Ints, rows: Ints) -> Relation | None:
        profile = self.profiles[column]
        plain = np.isin(self._owners, offered) & (self._powers > -2)
        terms = np.flatnonzero(plain | np.isin(self._owners, offered[:MOST_CURVES]))
        if profile.mass_share:
            whole = self._candidates(column, profile.scales[:1], terms, rows, None)
            if whole and (relation := self._finished(column, whole[0], np.inf)).formula:
                return replace(relation, gain=10.0)
            rows = rows[self.columns[column, rows] != profile.mass]
        candidates = self._candidates(column, profile.scales, terms, rows, None)
        if not candidates:
            return None
        best = min(candidates, key=lambda each: each.loss)
        if (group := self._telling_group(best)) is not None:
            grouped = self._candidates(column, profile.scales, terms, rows, group)
            best = min([best, *grouped], key=lambda each: each.loss)
        if not len(best.fit.chosen) and best.group is None:
            return None
        values = self.columns[column, rows]
        alone = best.scale.forward(values)
        alone -= np.median(alone)
        deviation = alone.std()
        gain = _loss(alone, deviation, best.scale.slope(values), profile.grain) - best.loss
        if gain < LEAST_GAIN:
            return None
        return replace(self._finished(column, best, gain), skips_mass=bool(profile.mass_share))

    def _candidates(
        self, column: int, scales: Sequence[Scale], terms: Ints, rows: Ints, group: int | None
    ) -> list[Candidate]:
        if len(rows) < FEWEST_ROWS or np.ptp(self.columns[column, rows]) == 0:
            return []
        groups = np.zeros(len(rows), np.int64)
        if group is not None:
            rows = rows[np.argsort(self.categories[group][rows], kind="stable")]
            groups = self.categories[group][rows]
        values = self.columns[column, rows]
        targets = np.array([scale.forward(values) for scale in scales])
        centres, spreads = targets.mean(axis=1), np.maximum(targets.std(axis=1), 1e-300)
        standard = (targets - centres[:, None]) / spreads[:, None]
        design = Design(np.concatenate([self.values[terms].take(rows, axis=1), standard]), groups)
        powers = np.append(self._powers[terms], [np.nan] * len(scales))
        grain = self.profiles[column].grain
        candidates = []
        for at, scale in enumerate(scales):
            slopes = scale.slope(values) / spreads[at]
            rounding = max(float(slopes.mean()) * self._step(column) / 12**0.5, 1e-7)
            stages = [powers == scale.power, powers == powers]
            fit = design.robust_fit(len(terms) + at, stages, rounding)
            spent = 2 * len(fit.chosen) + 1.5 * (np.count_nonzero(fit.counts) - 1)
            loss = _loss(fit.residuals, fit.deviation, slopes, grain) + spent / len(rows)
            candidates.append(
                Candidate(
                    scale, rows, terms[fit.chosen], group, groups, fit,
                    centres[at], spreads[at], loss,
                )
            )  # fmt: skip
        return candidates

    def _step(self, column: int) -> float:
        profile = self.profiles[column]
        return profile.digits.step

    def _telling_group(self, candidate: Candidate) -> int | None:
        """The category of many levels that explains most of what a fit leaves, if any does."""
        fit = candidate.fit
        residuals = np.clip(fit.residuals / fit.deviation, -3, 3)
        best, most = None, 0.03
        for column, codes in self.categories.items():
            counts = np.bincount(codes[candidate.rows])
            levels = np.count_nonzero(counts)
            if FEW_LEVELS < levels <= len(residuals) / 3:
                sums = np.bincount(codes[candidate.rows], residuals)
                explained = (sums**2 / np.maximum(counts, 1)).sum() - levels - 4 * levels**0.5
                if explained / len(residuals) > most:
                    best, most = column, explained / len(residuals)
        return best

    def _finished(self, column: int, candidate: Candidate, gain: float) -> Relation:
        fit, rows, scale = candidate.fit, candidate.rows, candidate.scale
        values, terms = self.columns[column, rows], self.values[candidate.terms].take(rows, axis=1)
        predictions = scale.forward(values) - fit.residuals * candidate.spread
        roots, axes = np.linalg.eigh(fit.inverse)
        leverage = (axes * np.sqrt(np.abs(roots))).T
        own = ((leverage @ (terms - fit.means[:, candidate.groups])) ** 2).sum(axis=0)
        own += 1 / np.maximum(fit.counts, 1)[candidate.groups]
        # Rounding is undone at random, lest a column of few values seem to have no noise.
        blur = np.arange(len(rows)) * 0.6180339887 % 1 - 0.5
        blurred = scale.forward(values + blur * self._step(column)) - predictions
        blurred += blur * 1e-6 * candidate.spread
        residuals = blurred / np.sqrt(np.where(fit.kept, np.maximum(1 - own, 0.05), 1 + own))
        usable = fit.counts[candidate.groups] > fit.kept
        categories = {at: codes[rows][usable] for at, codes in self.categories.items()}
        noise, sizes = fit_noise(residuals[usable], predictions[usable], categories)
        standard = np.sort(residuals[usable] / sizes)

        intercepts = fit.intercepts * candidate.spread + candidate.centre
        doubts = 1 / np.maximum(fit.counts, 1)
        if candidate.group is not None:
            seen = fit.counts > 0
            usual, unknown = intercepts[seen].mean(), 4 * intercepts[seen].var() / sizes.mean() ** 2
            intercepts = np.append(np.where(seen, intercepts, usual), usual)
            doubts = np.append(np.where(seen, doubts, unknown + 1), unknown + 1)
            leverage = leverage * _within_share(leverage, terms, own)
        relation = Relation(
            column=column,
            scale=scale,
            terms=candidate.terms,
            weights=fit.weights * candidate.spread,
            intercepts=ByLevel(candidate.group or 0, intercepts),
            doubts=ByLevel(candidate.group or 0, doubts),
            leverage=leverage,
            noise=noise,
            residuals=fit_distribution(standard[bulk(standard)]),
            gain=float(gain),
            skips_mass=False,
            predictors=self._predictors(candidate, terms),
        )
        return as_formula(relation, self.terms, self.profiles, self.names, self.columns, rows)

    def _predictors(self, candidate: Candidate, terms: Floats) -> Ints:
        fit, owners = candidate.fit, self._owners[candidate.terms]
        parts = {at: (fit.weights * (owners == at) @ terms).std() for at in set(owners.tolist())}
        if candidate.group is not None:
            parts[candidate.group] = fit.intercepts[candidate.groups].std()
        return np.array(sorted(parts, key=lambda at: -parts[at]), np.int64)


def _within_share(leverage: Floats, terms: Floats, own: Floats) -> float:
    """Rows are judged by their distance from the overall mean, which overstates their leverage."""
    return float(
        min(1, np.sqrt(own.mean() / (((leverage @ terms) ** 2).sum(axis=0).mean() + 1e-9)))
    )


def _loss(residuals: Floats, deviation: float, slopes: Floats, grain: float) -> float:
    """Minus the mean log likelihood of the values, under a heavy-tailed law for the residuals."""
    variances = 0.6 * deviation**2 + (slopes * grain) ** 2 / 12
    misfit = 2.5 * np.log1p(np.minimum(residuals**2 / variances, 50) / 4)
    return float((misfit + np.log(variances) / 2 - np.log(slopes)).mean())
