"""A Gaussian process on the answers (Rasmussen and Williams, 2006), with 1 for yes and 0 for no.

    answer(x) = prior(x) + f(x) + noise
    cov(f(x), f(y)) = exp(-distance(x, y)) + level + trend * prior(x) * prior(y)

The prior comes from the scan's ranking, so a row that is like no answered row keeps its place. The
model is of the answer given the row, and so it is not misled by the answers having come from the
top of that ranking. The distance is a weighted sum over traits. The weights are those
under which the answers are likeliest.

It fails when nothing in a row's traits tells the anomalies from the other rows.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints, Singles, frozen
from farout.engine.data import spaced
from farout.methods.answers.traits import Described
from farout.requiring import require_indices, require_shape
from farout.threads import in_blocks

# These were set on the design sets of benchmarks/queue.py, whose yield depends little on any one.

# The prior of the top row. It falls in step with the share of rows that rank lower.
TOP_PRIOR = 0.2
# Variances, beside 1 for the part that depends on distance.
LEVEL, TREND, NOISE = 0.1, 2.0, 0.2
# Answers say little of the bulk of the table: after a run of yes, every row would seem an anomaly.
# So anchors, which are unanswered rows, count as an unsure no, with this noise.
ANCHOR_NOISE = 1.0
# The mean distance between two rows. More makes an answer reach less far.
MEAN_DISTANCE = 0.7
# A trait is divided by its mean gap to this power. At 1, a rare flag would outweigh everything.
EVENNESS = 0.8
# The standard deviation of a log weight before any answer, and the steps that fit the weights.
WEIGHT_SPREAD, WEIGHT_STEPS = 1.0, 5
# The answers of each kind that are learned from. Time grows with the cube of their number.
MOST_ANSWERS = 256
BLOCK_ROWS = 1024


def prior_of(share_below: Floats) -> Floats:
    return TOP_PRIOR * share_below


class Placed(NamedTuple):
    """Some rows, as the process takes them."""

    traits: Singles
    """As `Metric.placed` gives them."""
    priors: Floats

    def take(self, rows: Ints) -> "Placed":
        return Placed(self.traits[:, rows], self.priors[rows])


@dataclass(frozen=True, eq=False)
class Metric:
    """How far apart two rows are. It takes traits that `placed` has scaled."""

    used: Ints
    """The traits that vary."""
    scales: Singles
    weights: Singles
    caps: Singles

    @classmethod
    def fit(cls, sample: Described) -> "Metric":
        """From rows in random order, with the weights that hold before any answer."""
        caps = np.where(sample.coded, 1, np.inf).astype(np.float32)
        rows, half = sample.values, max(sample.values.shape[1] // 2, 1)
        gaps = np.minimum(np.abs(rows - np.roll(rows, half, axis=1)), caps[:, None]).mean(axis=1)
        used = np.flatnonzero(gaps > 1e-6)
        scales = np.where(sample.coded, 1, gaps.clip(min=1e-6) ** -EVENNESS)[used]
        weights = sample.weights[used]
        weights = weights * MEAN_DISTANCE / (weights @ (gaps[used] * scales) or 1.0)
        return cls(used, *(frozen(each, np.float32) for each in (scales, weights, caps[used])))

    def placed(self, traits: Singles) -> Singles:
        return frozen(traits[self.used] * self.scales[:, None])

    def between(self, some: Singles, rows: Singles, sign: int = 1) -> Singles:
        from farout.kernels.likeness import distances

        return distances(*map(frozen, (some, rows, sign * self.weights, self.caps)))

    def likeness(self, some: Singles, rows: Singles) -> Singles:
        """From 1 for equal traits down to 0."""
        logs = self.between(some, rows, sign=-1)
        return np.exp(logs, out=logs)


@dataclass(frozen=True, eq=False)
class Process:
    metric: Metric
    answered: Singles
    """The placed traits of the answered rows and the anchors."""
    priors: Floats
    surprises: Floats
    """Each answer less its prior."""
    pulls: Floats
    """The inverse of the answers' covariance times the surprises."""
    answers: int
    """How many of the rows, which come first, were answered. The others are anchors."""
    level: float = LEVEL
    trend: float = TREND

    @classmethod
    def fit(cls, metric: Metric, answered: Placed, yes: Bools, anchors: Placed) -> "Process":
        """The rows come in an order that the order of answering has no say in."""
        rows = frozen(np.hstack([answered.traits, anchors.traits]))
        priors = np.append(answered.priors, anchors.priors)
        surprises = np.pad(yes.astype(float), (0, len(anchors.priors))) - priors
        process = cls(metric, rows, priors, surprises, np.zeros(len(priors)), len(yes))
        if yes.any():
            process = replace(process, metric=process._reweighed())
        return replace(process, pulls=process.precision() @ surprises)

    @property
    def yes(self) -> Bools:
        """The answers."""
        return (self.priors + self.surprises)[: self.answers] > 0.5

    def covariance(self, some: Singles, own: Floats, rows: Singles, priors: Floats) -> Floats:
        """Between two sets of rows, each given with its priors."""
        return self.metric.likeness(some, rows) + self._shared(own, priors)

    def variance(self, priors: Floats) -> Floats:
        """Before any answer."""
        return 1 + self.level + self.trend * priors**2

    def precision(self) -> Floats:
        """The inverse of the answers' covariance."""
        among = self.covariance(self.answered, self.priors, self.answered, self.priors)
        return np.asarray(np.linalg.inv(among + self._noise()))

    def mean(self, rows: Singles, priors: Floats, places: Ints | None = None) -> Floats:
        """The answer to expect for each row, or those at `places`: roughly the chance of a yes."""
        from farout.kernels.likeness import weighted_sum

        pulls = self.pulls.astype(np.float32)
        places = np.arange(len(priors)) if places is None else places
        priors = priors[places]

        def near(start: int, stop: int) -> Singles:
            block = rows.take(places[start:stop], axis=1)
            return weighted_sum(pulls, self.metric.likeness(self.answered, block))

        local = np.concatenate([np.zeros(0), *in_blocks(near, len(priors), BLOCK_ROWS)])
        shared = self.level * self.pulls.sum() + self.trend * (self.pulls @ self.priors) * priors
        return np.asarray(priors + shared + local)

    def left_out(self) -> Floats:
        """What each answer was expected to be from all the others."""
        misses = self.pulls / np.diag(self.precision())
        return np.asarray(self.priors + self.surprises - misses)[: self.answers]

    def check(self, traits: int) -> None:
        metric = self.metric
        require_shape(metric.used, [None], np.int64)
        require_indices(metric.used, traits)
        for each in (metric.scales, metric.weights, metric.caps):
            require_shape(each, [len(metric.used)], np.float32)
        require_shape(self.answered, [len(metric.used), None], np.float32)
        for values in (self.priors, self.surprises, self.pulls):
            require_shape(values, [self.answered.shape[1]])

    def _noise(self) -> Floats:
        return np.diag(np.where(np.arange(len(self.priors)) < self.answers, NOISE, ANCHOR_NOISE))

    def _shared(self, own: Floats, priors: Floats) -> Floats:
        return self.level + self.trend * np.outer(own, priors)

    def _reweighed(self) -> Metric:
        """A few steps of Adagrad up the marginal likelihood, with a normal prior on log weights."""
        from farout.kernels.likeness import summed_gaps

        metric, rows, count = self.metric, self.answered, len(self.priors)
        rest = self._shared(self.priors, self.priors) + self._noise()
        logs, travelled = np.zeros(len(rows)), np.full(len(rows), 0.3)
        for _ in range(WEIGHT_STEPS):
            likeness = metric.likeness(rows, rows)
            precision = np.linalg.inv(likeness + rest)
            pulls = precision @ self.surprises
            # The overall variance is fitted too, as if five earlier answers had put it at 0.15.
            variance = (self.surprises @ pulls + 0.75) / (count + 5)
            misfit = (np.outer(pulls, pulls) / variance - precision) * likeness
            gaps = summed_gaps(rows, metric.caps, misfit.astype(np.float32))
            slopes = -0.5 * metric.weights * gaps - logs / WEIGHT_SPREAD**2
            travelled += slopes**2
            logs += 0.7 * WEIGHT_SPREAD * slopes / np.sqrt(travelled)
            metric = replace(metric, weights=frozen(self.metric.weights * np.exp(logs), np.float32))
        return metric


def anchors_among(rows: int, most: int, share: float) -> Ints:
    """The places of some anchors in a ranking of so many rows, from its lowest `share`."""
    return rows - 1 - spaced(math.ceil(share * rows), most)


def learned_from(yes: Bools) -> Ints:
    """The places of the answers to learn from: an even spread of each kind, if there are many."""
    kinds = np.flatnonzero(yes), np.flatnonzero(~yes)
    return np.sort(np.concatenate([each[spaced(len(each), MOST_ANSWERS)] for each in kinds]))
