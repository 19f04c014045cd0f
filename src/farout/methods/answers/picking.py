"""Which rows to ask about next: the likeliest, with a bonus for those that answers say least of.

This is an upper confidence bound. Each pick lowers the uncertainty around it as its answer will, so
one batch is not spent on one spot (Desautels, Krause and Burdick, 2014).
"""

import numpy as np

from farout.arrays import Floats, Ints, Singles
from farout.engine.data import spaced
from farout.methods.answers.process import NOISE, Process

# The bonus, in standard deviations, before the first yes and after many. It starts from 0, and has
# reached half its size after this many answers of no: a ranking that pays is simply followed.
SEARCHING, FOLLOWING, PATIENCE = 0.9, 0.2, 5
# The uncertainty is worked out for this many of the likeliest rows, and as many from all over.
SHORTLIST = 1536
# Picks that allow for the earlier ones. More would be answered before they are reached.
SPREAD_PICKS = 20


def picks(process: Process, rows: Singles, priors: Floats, means: Floats, count: int) -> Ints:
    """The places of the best `count` rows, in order. A row with a mean of -inf is left out."""
    unanswered = np.flatnonzero(means > -np.inf)
    ranking = unanswered[best(means[unanswered], max(count, SHORTLIST))]
    listed = np.union1d(ranking[:SHORTLIST], unanswered[spaced(len(unanswered), SHORTLIST)])
    spread = _spread(process, rows[:, listed], priors[listed], means[listed], count)
    first = listed[spread]
    return np.append(first, ranking[~np.isin(ranking, first)])[:count]


def best(values: Floats, count: int) -> Ints:
    """The places of the highest values, highest first, and ties in their order."""
    least = np.partition(values, -count)[-count] if count < len(values) else -np.inf
    high = np.flatnonzero(values >= least)
    return high[np.argsort(-values[high], kind="stable")[:count]]


def _spread(process: Process, rows: Singles, priors: Floats, means: Floats, count: int) -> Ints:
    yes = int(np.count_nonzero(process.yes))
    no = process.answers - yes
    bonus = (FOLLOWING + (SEARCHING - FOLLOWING) / (1 + yes)) * no / (no + PATIENCE)
    shared = process.covariance(process.answered, process.priors, rows, priors)
    explained = np.linalg.cholesky(process.precision()).T @ shared
    variance = process.variance(priors) - np.einsum("ij,ij->j", explained, explained)
    picked: list[int] = []
    gains = np.zeros((min(count, SPREAD_PICKS, len(means)), len(means)))
    for gain in gains:
        bounds = means + bonus * np.sqrt(variance.clip(min=0))
        bounds[picked] = -np.inf
        picked.append(at := int(bounds.argmax()))
        own = process.covariance(rows[:, [at]], priors[[at]], rows, priors)[0]
        unexplained = own - explained[:, at] @ explained - gains[:, at] @ gains
        gain += unexplained / np.sqrt(max(variance[at], 0) + NOISE)
        variance -= gain**2
    return np.array(picked, np.int64)
