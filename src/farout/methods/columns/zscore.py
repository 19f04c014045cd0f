"""The normal interval around the mean."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from farout.arrays import Bools, Floats
from farout.engine.groups import Groups
from farout.engine.summary import Summary
from farout.methods.columns.fences import Limits
from farout.methods.columns.method import FEWEST_VALUES, ColumnMethod, note_on
from farout.methods.columns.working import interval_steps, moment_steps
from farout.methods.protocol import option
from farout.requiring import require_between
from farout.text import counted, number

DEVIATION_REASONS = (
    "{column} is {value}, {score} standard deviations below the mean of {expected}.",
    "{column} is {value}, {score} standard deviations above the mean of {expected}.",
)
# A column is far from bell-shaped if its distribution strays from the normal one by this share
# of its values, and by more than chance allows (about Lilliefors' 0.5% point, over sqrt(n)).
STRAY_SHARE, STRAY_BY_CHANCE = 0.05, 1.1
SHAPE_SAMPLE = 4_000


@dataclass(frozen=True)
class ZScore(ColumnMethod):
    """Limits at the mean +/- z(alpha / 2) sample standard deviations: 1.96 at alpha = 0.05.

    Flags the share alpha of normal values by design, and outliers widen their own limits.
    """

    alpha: float = option(0.05, "the share of normal values that fall outside the limits")

    name = "zscore"
    reasons = DEVIATION_REASONS

    def __post_init__(self) -> None:
        require_between("alpha", self.alpha, 0, 1)

    @property
    def z(self) -> float:
        return -NormalDist().inv_cdf(self.alpha / 2)

    def limits(self, columns: Summary) -> Limits:
        mean, std = columns.mean, columns.std
        judged = int(columns.count[(std > 0) & (columns.count >= FEWEST_VALUES)].sum())
        chance = self.alpha * judged
        about = f"{chance:,.0f}" if chance >= 10 else number(chance, 2)
        notes = (
            f"Chance alone would flag about {about}"
            f" of these {counted(judged, 'value')}, even if they were normal and free of errors.",
            *out_of_reach(columns, self.z),
            *note_on(
                columns.data,
                _far_from_normal(columns),
                "Far from bell-shaped, so these limits mislead: {}. Try auto or adjusted-iqr.",
            ),
        )
        return Limits.around(mean, std, self.z, {"mean": mean, "std": std}, notes)

    def working(self, values: Floats, limits: Mapping[str, float]) -> Iterator[tuple[str, str]]:
        yield from moment_steps(values, limits)
        yield "z", f"{100 * (1 - self.alpha):g}% of normal values lie within z = {number(self.z)}"
        yield from interval_steps(limits, "mean", self.z, "std")


def out_of_reach(columns: Summary, reach: float) -> tuple[str, ...]:
    """None of n values can lie more than (n - 1) / sqrt(n) standard deviations from their mean."""
    count = columns.count
    blind = (count >= FEWEST_VALUES) & (count - 1 <= reach * np.sqrt(count))
    return note_on(
        columns.data,
        blind,
        f"With only {counted(int(count[blind].max(initial=0)), 'value')} or fewer, {{}} can never "
        f"pass the limit of {number(reach, 3)} standard deviations. Try auto or mad.",
    )


def _far_from_normal(columns: Summary) -> Bools:
    sample = columns.data.draw(SHAPE_SAMPLE)
    groups = Groups(sample.groups)
    shares = np.linspace(0.02, 0.98, 49)
    normal = np.array([NormalDist().inv_cdf(share) for share in shares])
    spreads = np.where(columns.std > 0, columns.std, np.nan)
    far = []
    for values, mean, std in zip(sample.columns, columns.mean, spreads, strict=True):
        z = (values - groups.each(mean)) / groups.each(std)
        z = np.sort(z[np.isfinite(z)])
        count = max(len(z), 1)
        stray = np.abs(np.searchsorted(z, normal) / count - shares).max()
        far.append(stray > max(STRAY_SHARE, STRAY_BY_CHANCE / np.sqrt(count)))
    return np.array(far)
