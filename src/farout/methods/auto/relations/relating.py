"""Finding each measure's relations to the other columns."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from farout.arrays import Floats, Ints
from farout.methods.auto.marginal.digits import even_scatter
from farout.methods.auto.marginal.distribution import fit_distribution
from farout.methods.auto.marginal.gaps import bulk
from farout.methods.auto.relations.candidates import Candidate, best_fit
from farout.methods.auto.relations.formulas import with_formula
from farout.methods.auto.relations.noise import fit_noise
from farout.methods.auto.relations.predictors import Predictors
from farout.methods.auto.relations.relation import ByLevel, Relation

# A relation that adds less log likelihood than this to each row is not worth its false alarms.
LEAST_GAIN = 0.02
# Further relations are sought while this share of the rows lack the main predictors.
MOST_FALLBACKS, UNCOVERED_SHARE = 2, 0.02
# True values often break a relation in small clumps, so a crowd beyond a gap counts for less than
# in a column, and only from this many rows.
CROWDED_ROWS = 1000


def relations(sample: Predictors, column: int) -> Iterator[Relation]:
    """The column's best relation, then others for the rows that lack its predictors."""
    wanted = sample.present[column]
    for _ in range(1 + MOST_FALLBACKS):
        if (relation := _best(sample, column, *sample.offer(column, wanted))) is None:
            return
        yield relation
        wanted = wanted & ~sample.present[relation.predictors[:3]].all(axis=0)
        if wanted.mean() < UNCOVERED_SHARE:
            return


def _best(sample: Predictors, column: int, terms: Ints, rows: Ints) -> Relation | None:
    profile = sample.profiles[column]
    if not (len(terms) or sample.categories):
        return None
    if profile.mass_share:
        # Only a sum can speak for the mass point as well as for the other values.
        whole = best_fit(sample, column, profile.scales[:1], terms, rows)
        if whole and whole.fit.deviation < 0.1 and (exact := _finished(sample, whole)).formula:
            return exact
        rows = rows[sample.columns[column, rows] != profile.mass]
    best = best_fit(sample, column, profile.scales, terms, rows)
    if best is None or best.gain < LEAST_GAIN:
        return None
    return replace(_finished(sample, best), skips_mass=bool(profile.mass_share))


def _finished(sample: Predictors, candidate: Candidate) -> Relation:
    """A fit with its noise and tails, learned from how it would do on rows that it had not seen."""
    fit, rows = candidate.fit, candidate.rows
    terms = sample.values[candidate.terms].take(rows, axis=1)
    roots, axes = np.linalg.eigh(fit.inverse)
    leverage = (axes * np.sqrt(np.abs(roots))).T
    leverages = ((leverage @ (terms - fit.means[:, candidate.groups])) ** 2).sum(axis=0)
    if candidate.group is not None:
        # Rows are judged by their distance from the overall mean rather than their level's.
        leverage *= min(1, np.sqrt(leverages.sum() / (((leverage @ terms) ** 2).sum() + 1e-9)))
    leverages += 1 / np.maximum(fit.counts, 1)[candidate.groups]
    predictions, residuals = _unrounded(sample, candidate)
    residuals /= np.sqrt(np.where(fit.kept, np.maximum(1 - leverages, 0.05), 1 + leverages))

    in_company = fit.counts[candidate.groups] > fit.kept
    residuals, predictions = residuals[in_company], predictions[in_company]
    noise, sizes = fit_noise(residuals, predictions, sample.levels, rows[in_company])
    standard = np.sort(residuals / sizes)
    intercepts, variances = _intercepts(candidate, float(sizes.mean()))
    relation = Relation(
        column=candidate.column,
        scale=candidate.scale,
        terms=candidate.terms,
        weights=fit.weights * candidate.spread,
        intercepts=intercepts,
        variances=variances,
        leverage=leverage,
        noise=noise,
        residuals=fit_distribution(standard[bulk(standard, crowd=1 + (len(rows) >= CROWDED_ROWS))]),
        gain=float(candidate.gain),
        predictors=_by_weight(sample, candidate, terms),
    )
    return with_formula(relation, sample, rows)


def _unrounded(sample: Predictors, candidate: Candidate) -> tuple[Floats, Floats]:
    """Predictions and residuals with the column's rounding undone by an even scatter, lest a
    formula or a column of few values seem to have no noise."""
    values, scale = sample.columns[candidate.column, candidate.rows], candidate.scale
    predictions = scale.forward(values) - candidate.fit.residuals * candidate.spread
    blurred = scale.forward(sample.profiles[candidate.column].digits.blurred(values))
    return predictions, blurred - predictions + even_scatter(len(values)) * 1e-6 * candidate.spread


def _intercepts(candidate: Candidate, noise: float) -> tuple[ByLevel, ByLevel]:
    """Each level's intercept and its variance. An unseen level could be like any of the others."""
    fit = candidate.fit
    intercepts = fit.intercepts * candidate.spread + candidate.centre
    variances = 1 / np.maximum(fit.counts, 1)
    if candidate.group is not None:
        seen = fit.counts > 0
        usual, unknown = intercepts[seen].mean(), 1 + 4 * intercepts[seen].var() / noise**2
        intercepts = np.append(np.where(seen, intercepts, usual), usual)
        variances = np.append(np.where(seen, variances, unknown), unknown)
    return ByLevel(candidate.group or 0, intercepts), ByLevel(candidate.group or 0, variances)


def _by_weight(sample: Predictors, candidate: Candidate, terms: Floats) -> Ints:
    """The columns that a fit reads, by how much each moves the prediction."""
    fit, owners = candidate.fit, sample.owners[candidate.terms]
    columns = np.unique(owners)
    moves = ((fit.weights * (owners == columns[:, None])) @ terms).std(axis=1)
    if candidate.group is not None:
        columns = np.append(columns, candidate.group)
        moves = np.append(moves, fit.intercepts[candidate.groups].std())
    return columns[np.argsort(-moves, kind="stable")]
