"""Whether a machine stays wrong: its recent readings together, against those of its normal rows.

With z the sensors' recent means in standard deviations of such means, and R their correlation, a
row is at fault if z' R⁻¹ z passes a threshold from the F distribution. Taking the deviations from
means of the normal rows, not from single readings, allows for readings that depend on one another.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.groups import Groups
from farout.methods.time.runs import Run, stretches
from farout.methods.time.sequences import SORTED_CELLS, Sequences, correlations
from farout.methods.time.timeline import Readings
from farout.methods.time.tracks import Track
from farout.requiring import require_shape

# A recent mean is of so many readings, less so many at either extreme, which may be spikes.
RECENT_ROWS, TRIMMED = 10, 2
# The share of the false-alarm rate that this test may spend. Single rows have their own.
RATE_SHARE = 0.25
# A series' normal rows are cut into this many parts. A measure wanders by nature if their means
# hold over this share of its variance.
PARTS, WANDERING_SHARE = 10, 0.5
# It is then compared with its own recent means of so many readings ago, and may have gone as far as
# a random walk would with steps this many times its own.
LAGS, WANDERING_ROOM = (10, 20, 40, 80, 160, 320), 1.7
# It has come back if it is this many times nearer to an earlier one of those. The earliest
# serves only for that.
NEARER = 3.0
# The sensors' correlation is shrunk by this share, since few means measure it.
SHRINKAGE = 0.2
# A sensor is named if it adds this share of what the first one adds.
NAMED_SHARE = 0.4
# The readings of each series that the test looks back on.
REMEMBERED_ROWS = LAGS[-1] + RECENT_ROWS


@dataclass(frozen=True, eq=False)
class NormalLevels:
    """The first four are measures by series, and NaN for a series with too few normal rows."""

    mean: Floats
    variance: Floats
    """Of a recent mean or, if the measure wanders, of its change over the shortest lag."""
    growth: Floats
    """What that gains with each further reading."""
    trend: Floats
    precision: Floats
    """The inverse of the measures' correlation."""
    bar: float

    @classmethod
    def of(cls, tracks: Sequence[Track], readings: Readings, rate: float) -> "NormalLevels":
        from scipy.special import fdtri

        count = max(int(readings.series.max()) + 1, 1)
        table, independent = np.full((4, len(tracks), count), np.nan), []
        scores = np.zeros((len(tracks), len(readings.time)))
        for at, track in enumerate(tracks):
            recent = _recent(track)
            table[:, at] = _usual(track, recent, count)
            mean, variance = table[:2, at, track.rows.series]
            if not track.course.wanders and not np.isnan(mean).all():
                scores[at, track.at] = np.nan_to_num((recent - mean) / np.sqrt(variance))
                rows = len(track.at) / np.count_nonzero(track.rows.begins)
                apart = PARTS / max(_share_between_parts(track.rows, recent), 1e-9)
                independent.append(min(apart, rows / RECENT_ROWS))
        correlation = (1 - SHRINKAGE) * correlations(scores)[0]
        np.fill_diagonal(correlation, 1)
        # Windows that overlap are worth one and a half times as many that do not.
        sensors, free = max(len(independent), 1), 1.5 * np.mean(independent or [PARTS])
        threshold = sensors * float(fdtri(sensors, free, 1 - RATE_SHARE * rate))
        means, variances, growths, trends = table
        precision = np.asarray(np.linalg.inv(correlation), float)
        return cls(means, variances, growths, trends, precision, threshold)

    def test(self, tracks: Sequence[Track], readings: Readings) -> tuple[Floats, list[list[Run]]]:
        """How many times over each row passes the threshold, and each measure's runs of those."""
        scores, usual = np.zeros((2, len(tracks), len(readings.time)))
        for at, track in enumerate(tracks):
            track = track.take(track.rows.series < self.mean.shape[1])
            series = track.rows.series
            mean, variance, growth, trend = (
                each[at, series] for each in (self.mean, self.variance, self.growth, self.trend)
            )
            recent = _recent(track)
            own = (recent - mean) / np.sqrt(variance)
            if track.course.wanders:
                own, mean = _against_itself(track.rows, recent, variance, growth, trend)
            scores[at, track.at] = np.clip(np.nan_to_num(own), -1e30, 1e30)
            usual[at, track.at] = track.in_own_units(mean)
        shares = scores * (self.precision @ scores) / self.bar
        excess = np.sqrt(np.maximum(shares.sum(axis=0), 0))
        named = (excess > 1) & (shares >= NAMED_SHARE * shares.max(axis=0))
        rows, order = readings.in_order(arrival=True)
        runs: list[list[Run]] = [[] for _ in tracks]
        reason = "{column} is {value}, and has been keeping away from its normal {expected}."
        for start, stop in stretches(excess[order] > 1, rows.begins):
            span = order[start:stop]
            for at in np.flatnonzero(named[:, span].any(axis=1)).tolist():
                cells = span[named[at, span]]
                run = Run(
                    cells, "level-shift", reason, excess[cells], "extreme", True, usual[at, cells]
                )
                runs[at].append(run._replace(onset=int(span[0])))
        return excess, runs

    def check(self, measures: int) -> None:
        require_shape(self.mean, [measures, None])
        for table in (self.variance, self.growth, self.trend):
            require_shape(table, self.mean.shape)
        require_shape(self.precision, [measures, measures])
        if not self.bar > 0:
            raise ValueError("the test of recent readings is unsound")


def _usual(track: Track, recent: Floats, count: int) -> Floats:
    """For each of so many series: the mean, variance, growth and trend of its recent means."""
    series = Groups(track.rows.series, count)
    mean, variance = _moments(series, recent)
    # It is no less than independent readings would give, or than their rounding does.
    rounding = track.resolution**2 / 12 / RECENT_ROWS or np.inf
    variance = np.fmax(variance, np.fmax(_moments(series, track.level)[1] / RECENT_ROWS, rounding))
    growth, trend = np.zeros((2, count))
    if track.course.wanders:
        short, long = LAGS[0], LAGS[2]
        moves = [
            _moments(series, recent - track.rows.shifted(recent, lag)) for lag in (short, long)
        ]
        trend, variance = moves[0][0] / short, np.fmax(moves[0][1], rounding)
        growth = np.maximum((moves[1][1] - variance) / (long - short), variance / long)
    table = np.array([mean, variance, growth, trend])
    return np.where((series.sizes(0) < PARTS * RECENT_ROWS / 2) | np.isinf(variance), np.nan, table)


def wanders(track: Track) -> bool:
    """Whether a measure keeps to no level, as a price or a warming tank does not."""
    return _share_between_parts(track.rows, track.level) > WANDERING_SHARE


def _share_between_parts(rows: Sequences, values: Floats) -> float:
    """Of the variance within the series, how much lies between their parts."""
    if np.count_nonzero(~np.isnan(values)) < 3 * PARTS:
        return 0.0
    first, last = rows.span
    values = values - rows.overall(values)
    values = np.clip(values, *np.nanquantile(values, [0.01, 0.99]))
    series = np.cumsum(rows.begins) - 1
    part: Ints = series * PARTS + (np.arange(len(rows)) - first) * PARTS // (last - first + 1)
    within, whole = (
        np.nansum((values - each.each(_moments(each, values)[0])) ** 2)
        for each in (Groups(part, int(part[-1]) + 1), Groups(series, int(series[-1]) + 1))
    )
    return float(1 - within / whole) if whole > 0 else 0.0


def _against_itself(
    rows: Sequences, recent: Floats, variance: Floats, growth: Floats, trend: Floats
) -> tuple[Floats, Floats]:
    """In deviations, the largest move from an earlier mean that is not undone; and that mean."""
    score, origin, nearest = np.zeros(len(recent)), recent, np.full(len(recent), np.inf)
    for lag in reversed(LAGS):
        earlier = rows.shifted(recent, lag) + trend * lag
        spread = np.sqrt(variance + growth * (lag - LAGS[0]) + (trend * lag) ** 2)
        own = (move := recent - earlier) / (WANDERING_ROOM * spread)
        larger = (
            (np.abs(own) > np.abs(score)) & (np.abs(move) < NEARER * nearest) & (lag < LAGS[-1])
        )
        score, origin = np.where(larger, own, score), np.where(larger, earlier, origin)
        nearest = np.fmin(nearest, np.abs(move))
    return score, origin


def _recent(track: Track) -> Floats:
    """The trimmed mean of the readings up to each one, where there are enough."""
    means = np.full(len(track.at), np.nan)
    ends = np.flatnonzero(np.arange(len(means)) - track.rows.span[0] >= RECENT_ROWS - 1)
    for block in np.array_split(ends, 1 + len(ends) * RECENT_ROWS // SORTED_CELLS):
        readings = np.sort(track.level[block[:, None] - np.arange(RECENT_ROWS)])
        means[block] = readings[:, TRIMMED:-TRIMMED].mean(axis=1)
    return means


def _moments(groups: Groups, values: Floats) -> tuple[Floats, Floats]:
    """Each group's mean and variance."""
    counts = np.maximum(groups.sum(1.0 - np.isnan(values)), 1)
    mean = groups.sum(np.nan_to_num(values)) / counts
    return mean, groups.sum(np.nan_to_num(values - groups.each(mean)) ** 2) / counts
