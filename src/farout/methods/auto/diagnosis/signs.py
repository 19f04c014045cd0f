"""What speaks for and against each odd cell. `assessing` weighs it."""

from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats
from farout.methods.auto.baseline import is_gross
from farout.methods.auto.causes import CODE, COPY, SIGN, SWAP, TYPO, UNKNOWN, ErrorRate
from farout.methods.auto.diagnosis.diagnoses import RANGE_SURPRISE, Diagnoses
from farout.methods.auto.marginal.fences import OUTER
from farout.methods.auto.predictive import STRONG_GAIN, Predictive, is_far
from farout.tables.context import AMONG_PEERS, EXPLAINED, SHARED

# The least gain of a relation that tells against a rare value.
TELLING_GAIN = 0.3
# A prediction is narrow if its high end is at most this many times its low end, and at most the
# square root of the slip. More corrects more errors, and more true values.
NARROW = 4.0
# The same for a whole number that is one digit out, since it has no decimals to bear that out.
NARROW_WHOLE = 1.3
# Two values closer than this ratio can seem swapped or mistyped by chance.
LEAST_SLIP = 1.5
# In a short table, whose threshold is low and whose relations are barely known, a wrong cell
# still needs this much evidence.
LEAST_WRONG = 10.0
# From this leniency, which takes three plain slips, the table's other errors tell against a value.
MANY_SLIPS = 2.0
# From this one, which takes seven, they also bear out a slip that a true value could resemble.
HABITUAL_SLIPS = 3.0
# A value is gross from this many times as far from the median as its column's limit.
GROSS = 1.5
# A value with less surprise than this by its column is ordinary there.
ORDINARY_SURPRISE = 3.0
# A prediction under this share of its column's spread is 0, but for the rounding of a formula.
ARITHMETIC_NOISE = 1e-7


class Range(NamedTuple):
    """The expected value and the plausible range of some cells, to their columns' digits."""

    expected: Floats
    low: Floats
    high: Floats

    def holds(self, values: Floats) -> Bools:
        return (self.low <= values) & (values <= self.high)

    def excludes(self, values: Floats) -> Bools:
        return (values < self.low) | (values > self.high)


class Signs:
    def __init__(
        self, model: Predictive, odd: Diagnoses, columns: Floats, limits: Floats, rate: ErrorRate
    ) -> None:
        """`columns` hold the cells' rows, and `limits` are the low and the high of each cell."""
        self.model, self.odd, self._columns, self._rate = model, odd, columns, rate
        marginals, at, values = model.marginals, odd.measure, odd.value
        self.row, self.baseline = _ranges(model, odd)
        self._diagnosed, self._in_time = odd.evidence > 0, model.in_time[at]
        self._passes = odd.evidence > rate.threshold

        # By its column.
        median = marginals.median[at]
        low, high = marginals.bounds(rate.threshold)[:, at]
        reach = np.abs(np.where(values > median, limits[1], limits[0]) - median)
        self.outside = (values < limits[0]) | (values > limits[1])
        self.rare = self.outside | (values < low) | (values > high)
        self.gross = self.outside & (np.abs(values - median) > GROSS * reach)
        self.gross |= is_gross(values, odd.centre, odd.spread) & ~self._in_time
        self.apart = self.outside | (np.abs(values - median) > OUTER * marginals.coarseness[at])
        self.too_fine = marginals.too_fine(at, values)
        self.negative = (values < 0) & marginals.positive[at] & self.row.excludes(values)

        # By its row and its baseline.
        self.by_row = (odd.relation >= 0) & self.row.excludes(values) & self._diagnosed
        self.telling = self.by_row & (model.gain[odd.relation] >= TELLING_GAIN)
        self.broken = self.by_row & model.has("exact", odd.relation)
        self.by_baseline = self.baseline.excludes(values) & (self._diagnosed | ~self._in_time)
        # A row that expects what the baseline rules out has other odd cells, and is no guide.
        row, baseline = self.row, self.baseline
        sharper = self.telling & (row.high - row.low <= baseline.high - baseline.low)
        self.row_is_sharper = self.broken | (
            sharper & (row.high >= baseline.low) & (row.low <= baseline.high)
        )

        # The one value that clearly was meant. A code stands in for what an exact formula gives.
        code, guessed = odd.diagnosis == CODE, np.isin(odd.diagnosis, (UNKNOWN, COPY))
        computed = self.broken & ~model.has("lopsided", odd.relation)
        clear = odd.clear & ~code & (computed | ~guessed)
        self.meant = np.select(
            [clear, code & self.broken], [odd.alternatives[:, 0], self.row.expected], np.nan
        )
        self.lands = self.row.holds(self.meant) & (self.meant != 0)

        # A departure that other series share, or other measures that the row does not set against
        # it, is something that happened; unless the row shows what was meant.
        with_others = (odd.mark == AMONG_PEERS) | ((odd.mark == SHARED) & ~self.telling)
        self.shared = self.by_baseline & with_others & ~(code | self.row_is_sharper | self.narrow)

    @property
    def of_error(self) -> dict[str, Floats | Bools]:
        """The signs that are weighed for the probability of an error."""
        odd = self.odd
        return {
            "evidence": np.log(np.clip(odd.evidence / self._rate.threshold, 0.5, 4)),
            "slip": odd.likely * ((odd.diagnosis < TYPO) | (odd.diagnosis == SWAP)),
            "spike": self.by_baseline & self._in_time,
            "broken": self.broken,
        }

    @property
    def of_repair(self) -> dict[str, Floats | Bools]:
        """And for the probability that the value that seems meant is exact."""
        chance = np.clip(self.odd.exact, 1e-3, 1 - 1e-3)
        guessed = (self.odd.diagnosis == UNKNOWN) & ~self.model.has("is_sum", self.odd.relation)
        return {"posterior": np.log(chance / (1 - chance)), "guessed": guessed}

    @property
    def stands_out(self) -> Bools:
        odd, apart = self.odd, self.apart & self.row.excludes(self.odd.value)
        in_gap = (self.model.marginals.humps[odd.measure] > 1) & (odd.relation < 0)
        weaker = (self.by_row | self.by_baseline | apart | in_gap) & (
            self._passes | ~self._diagnosed
        )
        # Evidence just short of the threshold will do where the row expects something far off.
        far = self.telling & is_far(odd.value, self.row.expected)
        low, high = self.model.baseline_bounds(odd, self._rate.threshold)
        in_group = ((odd.value < low) | (odd.value > high)) & ~self._in_time
        return np.asarray(self.outside | self.gross | in_group | weaker | far)

    @property
    def more_than_rare(self) -> Bools:
        """Whether anything but its rarity is against the value."""
        named = self.odd.diagnosis < TYPO
        named |= (self.odd.diagnosis == TYPO) & ~np.isnan(self.meant)
        own = named | self.negative | self.too_fine | (self._rate.leniency >= MANY_SLIPS)
        own &= self.outside | self.row.excludes(self.odd.value) | ~np.isnan(self.meant)
        others = self.telling | (self.by_row & ~self.rare) | (self.by_baseline & self._in_time)
        own &= self.apart | self.too_fine
        return np.asarray((others | own) & self._passes & ~self.shared)

    @property
    def accounted_for(self) -> Bools:
        """A lasting event or a season accounts for the readings that keep to it, and a group for
        values that are usual in it and in their rows."""
        in_group = ~self._in_time & ~self.more_than_rare & (self.odd.diagnosis != CODE)
        usual = self.baseline.holds(self.odd.value)
        return np.asarray(usual & ((self.odd.mark == EXPLAINED) | in_group))

    @property
    def narrow(self) -> Bools:
        """Whether the row's range is narrow beside the error, and holds what seems meant."""
        odd, row = self.odd, self.row
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            width, slip = np.abs(np.log(row.high / row.low)), np.abs(np.log(self.meant / odd.value))
        slip[np.isnan(slip)] = np.inf
        whole = (self.model.marginals.step[odd.measure] >= 1) & ~self.too_fine & (slip < np.log(30))
        whole &= (odd.diagnosis != SWAP) & ~(self.rare & (self._rate.leniency >= HABITUAL_SLIPS))
        most = np.log(np.where(whole, NARROW_WHOLE, NARROW))
        narrow = (width <= np.minimum(most, slip / 2)) & (slip >= np.log(LEAST_SLIP))
        # Only a sum of counts is so strict that a small departure cannot be rounding or noise.
        narrow |= self.model.has("formula", odd.relation) & (slip >= np.log(LEAST_SLIP))
        narrow |= self.model.has("is_sum", odd.relation)
        narrow &= self.by_row & (self.model.gain[odd.relation] >= STRONG_GAIN) & odd.contradicted
        return np.asarray(narrow & (row.holds(self.meant) | (odd.diagnosis == CODE)))

    @property
    def witnessed(self) -> Bools:
        """Rarity makes no value wrong. That takes a narrow prediction from an otherwise sound row,
        and an error that true values do not often resemble."""
        model, odd = self.model, self.odd
        code, zero = odd.diagnosis == CODE, odd.value == 0
        # A zero may be a record of none, unless it breaks a formula whose main part is not zero.
        main = np.array([*(each.predictors[0] for each in model.relations), 0])[odd.relation]
        none = zero & ~(code & self.broken & (self._columns[main, odd.row] != 0))
        # An entry may be waived or refunded, but then so are the parts of its sum.
        entry = np.array([each.is_entry for each in model.measures])[odd.measure]
        entry &= zero | (self._rate.leniency < HABITUAL_SLIPS)
        none |= entry & (zero | (odd.diagnosis == SIGN)) & ~model.has("is_sum", odd.relation)
        # A table keeps two equal columns, such as due and paid, because they can differ, often by
        # a round share.
        larger = np.abs(odd.value) > np.abs(self.meant)
        slipped = code | ((odd.diagnosis < TYPO) & (larger | self.too_fine))
        differs = model.has("is_copy", odd.relation) & ~slipped
        # A refund, or a pack of ten or a hundred, looks just like a slip in a price.
        traded = (odd.value == -np.abs(self.meant)) | np.any(
            [np.isclose(odd.value, pack * self.meant, atol=0) for pack in (10, 100)], axis=0
        )
        differs |= model.has("is_tariff", odd.relation) & traded
        # Nines that a true value could be need a formula against them.
        priced = code & (odd.value > 0) & ~self.broken
        # An ordinary total that is far from its parts may be right, if they were pasted together.
        low, high = model.marginals.bounds(ORDINARY_SURPRISE)[:, odd.measure]
        pasted = (odd.diagnosis == UNKNOWN) & (low <= odd.value) & (odd.value <= high)
        pasted &= is_far(odd.value, self.meant) & model.has("is_result", odd.relation)
        strong = self.narrow & self._alone() & (odd.evidence >= LEAST_WRONG)
        return np.asarray(strong & ~(none | differs | priced | pasted | (self.meant == 0)))

    def _alone(self) -> Bools:
        """With another error in the row, a repair may fit by accident."""
        odd = self.odd
        errors = self._passes * (odd.diagnosis != CODE) / np.where(odd.diagnosis == SWAP, 2, 1)
        return np.asarray(np.bincount(odd.row, errors)[odd.row] <= np.ceil(errors))


def _ranges(model: Predictive, odd: Diagnoses) -> tuple[Range, Range]:
    """Given the row, and given the baseline."""
    marginals, at = model.marginals, odd.measure
    formula = model.has("formula", odd.relation)
    expected = marginals.rounded(at, odd.expected)
    expected[formula & (np.abs(expected) < ARITHMETIC_NOISE * marginals.spread[at])] = 0
    grain = np.where(formula, 0, marginals.grain[at])
    low, high = model.row_bounds(odd, RANGE_SURPRISE)
    ends = np.array([np.minimum(low, expected - grain), np.maximum(high, expected + grain)])
    centre = np.where(marginals.positive[at], np.maximum(odd.centre, 0), odd.centre)
    around = np.vstack([centre, model.baseline_bounds(odd, RANGE_SURPRISE)])
    return Range(expected, *marginals.rounded(at, ends)), Range(*marginals.rounded(at, around))
