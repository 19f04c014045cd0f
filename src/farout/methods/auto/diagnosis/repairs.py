"""The repairs that are worth trying on a suspect row."""

from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.cells import Plausibility
from farout.methods.auto.diagnosis.causes import (
    CODE_PRIOR,
    COPY,
    COPY_PRIOR,
    SLIPS,
    SWAP,
    SWAP_PRIOR,
    UNKNOWN,
    undone,
    unknown_density,
)
from farout.methods.auto.diagnosis.records import FieldArrays
from farout.methods.auto.marginal.codes import is_code
from farout.methods.auto.marginal.digits import last_place

# A repair whose log odds trail by more than this, on its own cell, is not tried on the whole row.
HOPELESS = 5.0
# A cell may have been swapped with one up to this many measures away.
SWAP_REACH = 24
# How many swaps, the likeliest by their columns alone, are tried on a whole row.
MOST_SWAPS = 5
# Two cells that agree in more than this share of the rows are no sign of a copy.
CHANCE_MATCH = 0.01


@dataclass(frozen=True, eq=False)
class Repairs(FieldArrays):
    """Ways to mend rows: a new value for one cell, or for a swap the exchange of two."""

    row: Ints
    measure: Ints
    diagnosis: Ints
    value: Floats
    partner: Ints
    """The other measure of a swap or a copy, or -1."""
    weight: Floats
    """The log odds of the error, apart from the plausibility of the mended row."""

    def apply(self, columns: Floats, positions: Ints) -> Floats:
        """A mended copy of its row for each repair."""
        mended, each = columns.take(self.row, axis=1), np.arange(len(self.row))
        swaps = self.diagnosis == SWAP
        old = mended[positions[self.measure], each]
        mended[positions[self.partner[swaps]], each[swaps]] = old[swaps]
        mended[positions[self.measure], each] = self.value
        return mended


def cell_odds(
    reading: Plausibility, at: int, rows: Ints, leniency: float
) -> tuple[Floats, Floats, Floats]:
    """For one measure's cells, each slip and then an unknown cause, by rows: the true value, its
    log weight, and its log odds against no error."""
    outlook, values = reading.outlooks[at], reading.values[at, rows]
    profile = outlook.measure.profile
    originals, weights = undone(values, profile, outlook.measure.priors)
    density = outlook.take(np.tile(rows, len(SLIPS))).read(originals.ravel())[0]
    unknown = unknown_density(values, profile, leniency)
    if context := outlook.measure.context:
        spike = context.spike_density(values, *outlook.context[:, rows])
        unknown = np.logaddexp(unknown, np.nan_to_num(spike, nan=-np.inf))
    if (codes := is_code(values) & (np.abs(values) != 9) & (values != -1)).any():
        as_code = np.log(CODE_PRIOR) - profile.digits.log_width(values)
        unknown = np.where(codes, np.logaddexp(unknown, as_code), unknown)
    odds = np.vstack([weights + leniency + density.reshape(weights.shape), unknown])
    return (
        np.vstack([originals, profile.digits.rounded(outlook.best_guess[rows])]),
        np.vstack([weights + leniency, unknown]),
        odds - reading.density[at, rows],
    )


def cell_repairs(reading: Plausibility, at: int, rows: Ints, leniency: float) -> Repairs:
    """For one measure's cells: the expected value, and the undoing of each likely slip."""
    originals, weights, odds = cell_odds(reading, at, rows, leniency)
    source, copied = _copies(reading, at, rows)
    is_copy = copied + leniency > weights[UNKNOWN]
    weights[UNKNOWN] = np.logaddexp(weights[UNKNOWN], copied + leniency)
    close = odds > odds.max(axis=0) - HOPELESS
    close[UNKNOWN] = True
    diagnosis, picks = np.nonzero(close)
    is_copy = is_copy[picks] & (diagnosis == UNKNOWN)
    return Repairs(
        row=rows[picks],
        measure=np.full(len(picks), at),
        diagnosis=np.where(is_copy, COPY, diagnosis),
        value=originals[close],
        partner=np.where(is_copy, source[picks], -1),
        weight=weights[close],
    )


def _copies(reading: Plausibility, at: int, rows: Ints) -> tuple[Ints, Floats]:
    """The neighbouring measure that holds the same value, and the log weight of a copy from it."""
    values, source = reading.values[at, rows], np.full(len(rows), -1)
    for beside in (at + 1, at - 1):
        if 0 <= beside < len(reading.values):
            rare = reading.outlooks[min(at, beside)].measure.matches_next <= CHANCE_MATCH
            source[rare & (reading.values[beside, rows] == values)] = beside
    weight = np.full(len(rows), -np.inf)
    if len(equal := np.flatnonzero(source >= 0)):
        width = reading.outlooks[at].measure.profile.digits.log_width(values[equal])
        telling = last_place(values[equal])[1] > 1
        weight[equal[telling]] = np.log(COPY_PRIOR) - width[telling]
    return source, weight


def swap_repairs(reading: Plausibility, culprits: Bools, leniency: float) -> Repairs:
    """The exchanges of a culprit with a nearby cell after which both suit their columns."""
    count = len(culprits)
    first, second, rows = _pairs(reading.values, culprits)
    ours, theirs = reading.values[first, rows], reading.values[second, rows]
    measures, old, new = np.append(first, second), np.append(ours, theirs), np.append(theirs, ours)
    digits, suits = np.zeros((2, len(measures)))
    for at in np.unique(measures):
        picks, profile = measures == at, reading.outlooks[at].measure.profile
        widths = profile.digits.log_width(np.array([new[picks], old[picks]]))
        digits[picks], suits[picks] = (
            widths[0] - widths[1],
            profile.read(new[picks])[0] - profile.read(old[picks])[0],
        )
        # Any odd value would vanish if swapped for the 0 that fills most of its column.
        suits[picks & (new == profile.mass)] = -np.inf
    suits += digits
    # Cells side by side are swapped more often than others.
    prior = SWAP_PRIOR / max(count - 1, 1) * np.where(np.abs(first - second) == 1, 2, 0.8)
    weight = np.log(prior) + leniency + digits.reshape(2, -1).sum(axis=0)
    swaps = Repairs(rows, first, np.full(len(rows), SWAP), theirs, second, weight)
    merits = suits.reshape(2, -1).sum(axis=0)
    order = np.lexsort((-merits - np.log(prior), rows))
    place = np.arange(len(order)) - np.searchsorted(rows[order], rows[order])
    return swaps.take(np.sort(order[(place < MOST_SWAPS) & (merits[order] > -HOPELESS)]))


def _pairs(values: Floats, culprits: Bools) -> tuple[Ints, Ints, Ints]:
    """Each culprit with each different value near it, once: the two measures and the row."""
    first, rows = np.nonzero(culprits)
    reach = min(len(culprits) - 1, SWAP_REACH)
    near = first[:, None] + np.arange(-reach, reach + 1)
    pair, offset = np.nonzero((near >= 0) & (near < len(culprits)))
    first, second, rows = first[pair], near[pair, offset], rows[pair]
    differ = np.abs(values[first, rows] - values[second, rows]) > 0
    fresh = differ & ~(culprits[second, rows] & (second < first))
    return first[fresh], second[fresh], rows[fresh]
