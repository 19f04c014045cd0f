"""Patterns by which numbers show that they are not quantities. None depends on the rows' order."""

from typing import NamedTuple

import numpy as np

from farout.arrays import Floats, Ints

# With fewer rows, consecutive numbers may be chance.
SHORTEST_RUN = 10
# Distinct, evenly spread integers with the same number of digits, at least this many, are keys.
KEY_DIGITS = 11
# So are shorter ones, if chance would have made this many of them equal.
KEY_REPEATS = 6
# The rows that a repeated key has on average, at least.
ROWS_A_KEY = 3
# Neighbouring values of a quantity are about as common as each other; neighbouring keys are not.
# This is the highest correlation between neighbours' log counts that keys may show.
KEY_SMOOTHNESS = 0.4


class Counts(NamedTuple):
    """A column's different values, ascending, and how often each occurs."""

    values: Floats
    counts: Ints

    @classmethod
    def of(cls, values: Floats) -> "Counts":
        return cls(*np.unique(values[~np.isnan(values)], return_counts=True))

    @property
    def all_differ(self) -> bool:
        return bool(self.counts.max() == 1)

    def within(self, least: float, most: float) -> bool:
        return bool(least <= self.values[0] and self.values[-1] <= most)

    def middle_half(self) -> float:
        """The distance between the quartiles."""
        ranks = self.counts.cumsum()
        low, high = self.values[np.searchsorted(ranks, [ranks[-1] / 4, ranks[-1] * 3 / 4])]
        return float(high - low)

    def fill(self, least: float, most: float) -> bool:
        """Whether they spread over this range so widely that nothing in it could stand out."""
        return self.within(least, most) and self.middle_half() >= (most - least) / 4

    def go_round(self) -> bool:
        """Whether they could be degrees, and reach most of the way round the circle."""
        circle = self.within(0, 360) or self.within(-180, 180)
        return circle and bool(self.values[-1] - self.values[0] >= 270)

    def clock_readings(self) -> int:
        """How many different values show that these are times as hhmm or hhmmss; 0 if one cannot.

        Each has at most a 60% chance of passing as a quantity. Round numbers always pass.
        """
        times, hour = self.values, 100 if self.within(0, 2400) else 10_000
        possible = self.within(0, 24 * hour) and (times % 100 < 60).all()
        if not possible or (times % hour >= 0.6 * hour).any() or self.middle_half() < hour:
            return 0
        return int(np.count_nonzero((times > hour) & (times % (hour / 2) > 0)))

    def count_up(self, rows: int) -> bool:
        """Whether they number the rows, give or take a few gaps in a long table."""
        kinds = len(self.values)
        gaps_allowed = 0.25 * rows if kinds >= 5 * SHORTEST_RUN else 0
        dense = self.values[-1] - self.values[0] < rows + gaps_allowed
        return self.all_differ and kinds >= SHORTEST_RUN and bool(dense)

    def like_serials(self) -> bool:
        """Whether distinct numbers of one length are long, or too dense to differ by chance."""
        if len(self.values) < SHORTEST_RUN or not self.all_differ or not (digits := self._digits()):
            return False
        even = self.values[-1] - self.values[0] < 3 * self.middle_half()
        repeats_by_chance = len(self.values) / (3 * np.median(np.diff(self.values)))
        return bool((digits >= KEY_DIGITS and even) or repeats_by_chance >= KEY_REPEATS)

    def like_labels(self) -> bool:
        """Whether a few long numbers close together all recur, without being round or prices."""
        recur = self.counts.min() >= ROWS_A_KEY and len(self.values) > 2
        if not recur or not self._digits() or self.values[-1] > 1.25 * self.values[0]:
            return False
        return bool(np.isin(self.values % 10, (0, 5, 9)).mean() <= 0.5) and self.could_be_keys()

    def could_be_keys(self) -> bool:
        """Whether they repeat, and do not thin out towards the ends as counts and amounts do."""
        if self.values[0] < 0 or self.counts.mean() < ROWS_A_KEY:
            return False
        if self.counts[-1] < ROWS_A_KEY and self.values[-1] > 2 * self.values[-2]:
            return False  # It would be an outlier if these are quantities after all.
        if self.counts.max() <= 2 * self.counts.min():
            return True
        logs = np.log(self.counts)
        smoothness = 1 - np.mean(np.diff(logs) ** 2) / (2 * logs.var(ddof=1))
        mostly_zero = self.values[0] == 0 and self.counts.argmax() == 0
        return bool(smoothness <= KEY_SMOOTHNESS and not mostly_zero)

    def _digits(self) -> int:
        """The length that all share, if it is four or more; else 0."""
        shortest, longest = (len(f"{each:.0f}") for each in self.values[[0, -1]])
        return longest if self.values[0] > 0 and shortest == longest > 3 else 0
