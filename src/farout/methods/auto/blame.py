"""Which cell of a suspect row is wrong, and how: the repair that makes the row likeliest."""

from dataclasses import dataclass, fields

import numpy as np

from farout.arrays import Array, Bools, Floats, Ints
from farout.methods.auto.causes import SLIPS, SWAP, SWAP_PRIOR, UNKNOWN, undone, unknown_density
from farout.methods.auto.cells import Cells, Reading

# A cell with less surprise than this is never evidence of an error, whatever would fit better.
LEAST_SURPRISE = 4.0
# With no cause to point to, surprise alone must pass the threshold by this much.
SURPRISE_MARGIN = 2.0
# A departure under this share of the column's spread is not worth a look, unless it breaks an
# exact formula.
MATERIAL = 0.35
# How many of a row's most surprising cells are tried as the culprit.
MOST_CULPRITS = 5
MOST_PARTNERS = 24
BORROWED = 3.0


@dataclass(frozen=True, eq=False)
class Repairs:
    """Ways to mend rows: a new value for one cell, or for a swap the exchange of two."""

    row: Ints
    measure: Ints
    diagnosis: Ints
    value: Floats
    partner: Ints
    """The other measure of a swap, or -1."""
    weight: Floats
    """The log odds of the error, apart from the plausibility of the mended row."""

    def take(self, picks: Ints | Bools) -> "Repairs":
        return Repairs(*(getattr(self, each.name)[picks] for each in fields(self)))

    @staticmethod
    def joined(parts: list["Repairs"]) -> "Repairs":
        names = [each.name for each in fields(Repairs)]
        return Repairs(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def apply(self, columns: Floats, positions: Ints) -> Floats:
        """A mended copy of its row for each repair."""
        mended, each = columns.take(self.row, axis=1), np.arange(len(self.row))
        swaps = self.partner >= 0
        old = mended[positions[self.measure], each]
        mended[positions[self.partner[swaps]], each[swaps]] = old[swaps]
        mended[positions[self.measure], each] = self.value
        return mended


@dataclass(frozen=True, eq=False)
class Blame:
    """The likeliest repair of each row that needs one."""

    repairs: Repairs
    evidence: Floats
    """The log odds that the row has an error, before allowing for how rare errors are."""
    certainty: Floats
    """The chance that this very repair is the right one."""
    cell_certainty: Floats
    """The chance that this is the wrong cell."""
    rival: Ints
    """The next likeliest measure, or -1."""
    left: Floats
    """The surprise of the mended cell."""
    mended: Floats


def blame(cells: Cells, columns: Floats, reading: Reading, threshold: float) -> Blame | None:
    ranks = np.argsort(np.argsort(-reading.surprise, axis=0, kind="stable"), axis=0)
    evidence = _evidence(reading, (ranks < MOST_CULPRITS) & (reading.surprise > LEAST_SURPRISE))
    # The two cells of a swap may each fall short of the threshold.
    doubtful = np.sort(np.maximum(evidence, 0), axis=0)[-2:].sum(axis=0) > threshold - 2
    if not doubtful.any():
        return None
    culprits = (ranks < MOST_CULPRITS) & doubtful & ~np.isnan(reading.values)
    swaps = _swaps(reading, (ranks < 2) & doubtful & (reading.surprise > LEAST_SURPRISE))
    repairs = Repairs.joined([*_single_repairs(reading, culprits), swaps])
    mended = repairs.apply(columns, cells.positions)
    after = cells.read(mended)
    each = np.arange(len(repairs.row))
    odds = repairs.weight + after.plausibility - reading.plausibility[repairs.row]
    # The true value behind an unknown error could be any that fits, not just the likeliest.
    odds -= np.where(repairs.diagnosis == UNKNOWN, after.density[repairs.measure, each], 0)

    total = evidence.max(axis=0)
    swapped = repairs.diagnosis == SWAP
    np.maximum.at(total, repairs.row[swapped], odds[swapped])
    best = _best_of_each(repairs.row, odds)
    own = np.where(swapped[best], odds[best], evidence[repairs.measure[best], repairs.row[best]])
    total[repairs.row[best]] = np.minimum(total[repairs.row[best]], np.maximum(own, 0) + BORROWED)
    best = best[total[repairs.row[best]] > threshold]
    if not len(best):
        return None
    rows = repairs.row[best]
    chances = _chances(repairs.row, odds)
    by_cell = np.zeros(evidence.shape)
    np.add.at(by_cell, (repairs.measure, repairs.row), chances)
    np.add.at(by_cell, (repairs.partner[swapped], repairs.row[swapped]), chances[swapped])
    cell_certainty = by_cell[repairs.measure[best], rows]
    by_cell[repairs.measure[best], rows] = 0
    rival = np.where(
        by_cell[:, rows].max(axis=0) > cell_certainty / 3, by_cell[:, rows].argmax(axis=0), -1
    )
    left = after.surprise[repairs.measure, each]
    left = np.maximum(left, np.where(swapped, after.surprise[repairs.partner, each], 0))
    return Blame(
        repairs.take(best), total[rows], chances[best], cell_certainty, rival, left[best],
        mended[:, best],
    )  # fmt: skip


def _slip_odds(reading: Reading, at: int, rows: Ints) -> tuple[Floats, Floats, Floats]:
    """Slips by rows: the original values, their weights, and their log odds against no error."""
    outlook = reading.outlooks[at]
    originals, weights = undone(reading.values[at, rows], outlook.measure.profile)
    density = outlook.take(np.tile(rows, len(SLIPS))).read(originals.ravel())[0]
    return originals, weights, weights + density.reshape(weights.shape) - reading.density[at, rows]


def _evidence(reading: Reading, tried: Bools) -> Floats:
    """Measures by rows: the log odds that the cell is wrong if the rest of its row is right."""
    evidence = np.full(tried.shape, -np.inf)
    for at in np.flatnonzero(tried.any(axis=1)):
        rows, outlook = np.flatnonzero(tried[at]), reading.outlooks[at]
        values, profile = reading.values[at, rows], outlook.measure.profile
        unknown = unknown_density(values, reading.alone[at, rows], profile)
        odds = np.logaddexp.reduce(_slip_odds(reading, at, rows)[2], axis=0)
        odds = np.logaddexp(odds, unknown - reading.density[at, rows])
        odds = np.maximum(odds, reading.surprise[at, rows] - SURPRISE_MARGIN)
        exact = np.array([each.exact for each in outlook.measure.relations] + [True])
        expected = outlook.expected[rows]
        material = np.abs(values - expected) > MATERIAL * np.minimum(profile.spread, np.inf)
        evidence[at, rows] = np.where(material | exact[outlook.relation[rows]], odds, -np.inf)
    return evidence


def _single_repairs(reading: Reading, culprits: Bools) -> list[Repairs]:
    """For each culprit, its expected value and the undoing of each slip that comes close."""
    repairs = []
    for at in np.flatnonzero(culprits.any(axis=1)):
        rows, outlook = np.flatnonzero(culprits[at]), reading.outlooks[at]
        profile = outlook.measure.profile
        originals, weights, odds = _slip_odds(reading, at, rows)
        unknown = unknown_density(reading.values[at, rows], reading.alone[at, rows], profile)
        odds = np.vstack([odds, unknown - reading.density[at, rows]])
        close = odds > odds.max(axis=0) - 5
        close[UNKNOWN] = True
        diagnosis, picks = np.nonzero(close)
        values = np.vstack([originals, outlook.expected[rows]])[close]
        weight = np.vstack([weights, unknown])[close]
        same = np.ones(len(picks), np.int64)
        repairs.append(Repairs(rows[picks], at * same, diagnosis, values, -same, weight))
    return repairs


def _swaps(reading: Reading, culprits: Bools) -> Repairs:
    """The exchanges of a culprit with a nearby cell after which both suit their columns best."""
    count = len(culprits)
    first, rows = np.nonzero(culprits)
    reach = np.arange(-min(count - 1, MOST_PARTNERS), min(count - 1, MOST_PARTNERS) + 1)
    second = first[:, None] + reach[reach != 0]
    pair, offset = np.nonzero((second >= 0) & (second < count))
    first, second, rows = first[pair], second[pair, offset], rows[pair]
    ours, theirs = reading.values[first, rows], reading.values[second, rows]
    fresh = (np.abs(ours - theirs) > 0) & ~(culprits[second, rows] & (second < first))
    first, second, rows, ours, theirs = (a[fresh] for a in (first, second, rows, ours, theirs))

    measures, old, new = np.append(first, second), np.append(ours, theirs), np.append(theirs, ours)
    digits, suits = np.zeros((2, len(measures)))
    for at in np.unique(measures):
        picks, profile = measures == at, reading.outlooks[at].measure.profile
        widths = profile.digits.log_width(np.array([new[picks], old[picks]]))
        digits[picks], suits[picks] = widths[0] - widths[1], profile.read(new[picks])[0]
    suits += digits - reading.alone[measures, np.tile(rows, 2)]
    prior = np.log(SWAP_PRIOR / max(count - 1, 1) * np.where(np.abs(first - second) == 1, 2, 0.8))
    weight = prior + digits.reshape(2, -1).sum(axis=0)
    swaps = Repairs(rows, first, np.full(len(rows), SWAP), theirs, second, weight)
    return swaps.take(suits.reshape(2, -1).sum(axis=0) > -5)


def _best_of_each(rows: Ints, odds: Floats) -> Ints:
    order = np.lexsort((-odds, rows))
    return order[np.diff(rows[order], prepend=-1) != 0]


def _chances(rows: Ints, odds: Floats) -> Array:
    top = np.full(rows.max() + 1, -np.inf)
    np.maximum.at(top, rows, odds)
    relative = np.exp(odds - top[rows])
    return np.asarray(relative / np.bincount(rows, relative)[rows])
