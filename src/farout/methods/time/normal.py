"""Whether a machine stays wrong: its recent readings together, against those of its normal rows.

With z the sensors' recent means in standard deviations of such means, and R their correlation, a
row is at fault if z' R⁻¹ z passes the bar of Hotelling's test. Taking the deviations from means of
the normal rows, not from single readings, allows for readings that depend on one another.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Ints
from farout.engine.groups import Groups
from farout.methods.time.runs import Run, stretches
from farout.methods.time.sequences import Sequences
from farout.methods.time.timeline import Readings
from farout.methods.time.tracks import Track
from farout.requiring import require_shape

# A recent mean is of so many readings, less so many at either extreme, which may be spikes.
RECENT_ROWS, TRIMMED = 10, 2
# A series' normal rows are cut into this many parts. A measure wanders by nature if their means
# hold over this share of its variance.
PARTS, WANDERING_SHARE = 10, 0.5
# It may then go as far as a random walk would with steps this many times its own.
WANDERING_ROOM = 3.0
# The sensors' correlation is shrunk by this share, since few means measure it.
SHRINKAGE = 0.2
# A sensor is named if it adds this share of what the first one adds.
NAMED_SHARE = 0.4


@dataclass(frozen=True, eq=False)
class NormalLevels:
    """The first four are measures by series, and NaN for a series with too few normal rows."""

    mean: Floats
    variance: Floats
    """Of a recent mean."""
    growth: Floats
    """What that gains with each step after `until`; 0 unless the measure wanders."""
    trend: Floats
    until: Floats
    """For each series, the time of its last normal row."""
    precision: Floats
    """The inverse of the measures' correlation."""
    bar: float

    @classmethod
    def of(cls, tracks: Sequence[Track], readings: Readings, rate: float) -> "NormalLevels":
        from scipy.special import fdtri

        count = int(readings.series.max()) + 1
        table, windows = np.full((4, len(tracks), count), np.nan), []
        scores = np.zeros((len(tracks), len(readings.time)))
        for at, track in enumerate(tracks):
            rows, recent = track.rows, _recent(track)
            series, sizes = Groups(rows.series, count), np.bincount(rows.series, minlength=count)
            mean, variance = _moments(series, recent)
            finest = np.abs(np.diff(track.level))
            floor = np.min(finest[finest > 0], initial=np.inf) ** 2 / 12
            variance = np.fmax(
                variance, np.fmax(_moments(series, track.level)[1] / RECENT_ROWS, floor)
            )
            trend, growth = _moments(series, recent - rows.shifted(recent, RECENT_ROWS))
            room = WANDERING_ROOM / RECENT_ROWS * track.course.wanders
            table[:, at] = mean, variance, WANDERING_ROOM * room * growth, room * trend
            table[:, at, (sizes < PARTS * RECENT_ROWS / 2) | np.isinf(variance)] = np.nan
            if not track.course.wanders and not np.isnan(table[0, at]).all():
                own = (recent - table[0, at, rows.series]) / np.sqrt(variance[rows.series])
                scores[at, track.at] = np.nan_to_num(own)
                apart = PARTS / max(_share_between_parts(rows, recent), 1e-9)
                windows.append(min(apart, np.median(sizes[sizes > 0]) / RECENT_ROWS))
        sizes = np.sqrt((scores**2).sum(axis=1)) + 1e-300
        correlation = (1 - SHRINKAGE) * (scores @ scores.T) / (np.outer(sizes, sizes) + 1e-300)
        np.fill_diagonal(correlation, 1)
        # Windows that overlap are worth one and a half times as many that do not.
        sensors, free = max(len(windows), 1), 1.5 * np.mean(windows or [PARTS])
        bar = sensors * float(fdtri(sensors, free, 1 - rate))
        until = Groups(np.maximum(readings.series, 0), count).reduce(
            np.fmax, readings.time, -np.inf
        )
        means, variances, growths, trends = table
        return cls(means, variances, growths, trends, until, np.linalg.inv(correlation), bar)

    def test(
        self, tracks: Sequence[Track], readings: Readings, step: float
    ) -> tuple[Floats, list[list[Run]]]:
        """How many times over each row passes the bar, and each measure's runs of such rows."""
        scores, usual = np.zeros((2, len(tracks), len(readings.time)))
        for at, track in enumerate(tracks):
            track = track.take(track.rows.series < len(self.until))
            series = track.rows.series
            mean, variance, growth, trend = (
                each[at, series] for each in (self.mean, self.variance, self.growth, self.trend)
            )
            gone = np.maximum(track.rows.time - self.until[series], 0) / step
            with np.errstate(invalid="ignore"):
                own = (_recent(track) - mean) / np.sqrt(
                    variance + growth * gone + (trend * gone) ** 2
                )
            scores[at, track.at] = np.clip(np.nan_to_num(own), -1e30, 1e30)
            usual[at, track.at] = track.in_own_units(mean)
        shares = scores * (self.precision @ scores)
        excess = np.sqrt(np.maximum(shares.sum(axis=0), 0) / self.bar)
        named = (excess > 1) & (shares >= NAMED_SHARE * shares.max(axis=0))
        rows, order = readings.in_order(arrival=True)
        runs: list[list[Run]] = [[] for _ in tracks]
        reason = (
            f"{{column}} is {{value}}, and its last {RECENT_ROWS} readings keep away from the"
            " {expected} of the normal rows."
        )
        for start, stop in stretches(excess[order] > 1, rows.begins):
            span = order[start:stop]
            for at in np.flatnonzero(named[:, span].any(axis=1)).tolist():
                own = span[named[at, span]]
                run = Run(own, "level-shift", reason, excess[own], "extreme", True, usual[at, own])
                runs[at].append(run._replace(onset=int(span[0])))
        return excess, runs

    def check(self, measures: int) -> None:
        require_shape(self.until, [None])
        for table in (self.mean, self.variance, self.growth, self.trend):
            require_shape(table, [measures, len(self.until)])
        require_shape(self.precision, [measures, measures])
        if not self.bar > 0:
            raise ValueError("the bar for recent readings is not positive")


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


def _recent(track: Track) -> Floats:
    """The trimmed mean of the readings up to each one."""
    lagged = np.array([track.rows.shifted(track.level, lag) for lag in range(RECENT_ROWS)])
    lagged.sort(axis=0)
    return np.asarray(lagged[TRIMMED:-TRIMMED].mean(axis=0) + 0 * lagged[-1])


def _moments(groups: Groups, values: Floats) -> tuple[Floats, Floats]:
    """Each group's mean and variance."""
    counts = np.maximum(groups.sum(1.0 - np.isnan(values)), 1)
    mean = groups.sum(np.nan_to_num(values)) / counts
    return mean, groups.sum(np.nan_to_num(values - groups.each(mean)) ** 2) / counts
