"""From fits to relations: their noise and tails, as they would be on rows that were not fitted."""

from collections.abc import Sequence

import numpy as np

from farout.arrays import Bools, Floats, Ints, counts_by_line
from farout.methods.auto.marginal.digits import even_scatter
from farout.methods.auto.marginal.distribution import Distribution, fit_distributions
from farout.methods.auto.marginal.gaps import bulk
from farout.methods.auto.marginal.samples import Samples
from farout.methods.auto.marginal.scales import Scales
from farout.methods.auto.relations.candidates import Candidate
from farout.methods.auto.relations.formulas import with_formula
from farout.methods.auto.relations.noise import fit_noises
from farout.methods.auto.relations.predictors import Predictors
from farout.methods.auto.relations.relation import ByLevel, Noise, Relation

# True values often break a relation in small clumps, so a crowd beyond a gap counts for less than
# in a column, and only from this many rows.
CROWDED_ROWS = 1000


def finished(sample: Predictors, fits: Sequence[Candidate]) -> list[Relation]:
    if not fits:
        return []
    rows, kept = np.array([each.rows for each in fits]), np.array([each.kept for each in fits])
    company = np.empty(rows.shape)
    for line, each in zip(company, fits, strict=True):
        line[:] = each.counts if each.group is None else each.counts[sample.categories[each.group]]
    leverages = np.array([each.leverages for each in fits]) + 1 / np.maximum(company, 1)
    predictions, residuals = _unrounded(sample, fits, rows)
    residuals /= np.sqrt(np.where(kept, np.maximum(1 - leverages, 0.05), 1 + leverages))

    # A row that is alone in its level is fitted exactly, which says nothing of the noise.
    telling = rows & (company > kept)
    groups = [each.group for each in fits]
    noises, sizes = fit_noises(residuals, predictions, telling, sample.levels, groups)
    standard = [np.sort(residuals[at][telling[at]] / each) for at, each in enumerate(sizes)]
    crowds = 1 + (counts_by_line(rows) >= CROWDED_ROWS)[:, None]
    shapes = fit_distributions(bulk(Samples.of(standard), crowds))
    return [
        _relation(sample, fit, noise, float(own.sum()) / len(own), shape)
        for fit, noise, own, shape in zip(fits, noises, sizes, shapes, strict=True)
    ]


def _unrounded(sample: Predictors, fits: Sequence[Candidate], rows: Bools) -> tuple[Floats, Floats]:
    """Predictions and residuals with the column's rounding undone by an even scatter, lest a
    formula or a column of few values seem to have no noise."""
    scales = Scales.by_line([each.scale for each in fits])
    values = sample.filled([each.column for each in fits], rows)
    spreads = np.array([[each.spread] for each in fits])
    steps = np.array([[sample.profiles[each.column].digits.step] for each in fits])
    scatter = even_scatter(rows.shape[1])[rows.cumsum(axis=1) - 1]
    predictions = scales.forward(values) - np.array([each.residuals for each in fits]) * spreads
    blurred = scales.forward(values + scatter * steps)
    return predictions, blurred - predictions + scatter * (1e-6 * spreads)


def _relation(
    sample: Predictors, fit: Candidate, noise: Noise, size: float, shape: Distribution
) -> Relation:
    """`size` is the mean size of the noise."""
    rows = fit.rows.nonzero()[0]
    terms = sample.values[fit.terms].take(rows, axis=1)
    roots, axes = np.linalg.eigh(fit.inverse)
    leverage = (axes * np.sqrt(np.abs(roots))).T
    if fit.group is not None:
        # Rows are judged by their distance from the overall mean rather than their level's.
        own = np.maximum(fit.leverages[rows], 0).sum()
        leverage *= min(1, np.sqrt(own / (((leverage @ terms) ** 2).sum() + 1e-9)))
    intercepts, variances = _intercepts(fit, size)
    relation = Relation(
        column=fit.column,
        scale=fit.scale,
        terms=fit.terms.copy(),
        weights=fit.weights * fit.spread,
        intercepts=intercepts,
        variances=variances,
        leverage=leverage,
        noise=noise,
        residuals=shape,
        gain=fit.gain,
        predictors=_by_weight(sample, fit, terms, rows),
    )
    return with_formula(relation, sample, rows)


def _intercepts(fit: Candidate, noise: float) -> tuple[ByLevel, ByLevel]:
    """Each level's intercept and its variance. An unseen level could be like any of the others."""
    intercepts = fit.intercepts * fit.spread + fit.centre
    variances = 1 / np.maximum(fit.counts, 1)
    if fit.group is not None:
        seen = fit.counts > 0
        usual, unknown = intercepts[seen].mean(), 1 + 4 * intercepts[seen].var() / noise**2
        intercepts = np.append(np.where(seen, intercepts, usual), usual)
        variances = np.append(np.where(seen, variances, unknown), unknown)
    return ByLevel(fit.group or 0, intercepts), ByLevel(fit.group or 0, variances)


def _by_weight(sample: Predictors, fit: Candidate, terms: Floats, rows: Ints) -> Ints:
    """The columns that a fit reads, by how much each moves the prediction."""
    owners = sample.owners[fit.terms]
    columns = np.array([*dict.fromkeys(owners.tolist())], np.int64)
    moves = (fit.weights * (owners == columns[:, None])) @ terms
    if fit.group is not None:
        columns = np.append(columns, fit.group)
        moves = np.vstack([moves, fit.intercepts[sample.categories[fit.group][rows]]])
    squares = np.vecdot(moves, moves) - moves.sum(axis=1) ** 2 / len(rows)
    return columns[np.argsort(-squares, kind="stable")]
