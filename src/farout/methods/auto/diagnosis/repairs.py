"""The repairs that are worth trying on an odd cell, each with its odds by that cell alone."""

from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto import causes
from farout.methods.auto.causes import CONVERSIONS, COPY, SLIPS, SWAP, TYPO, UNKNOWN
from farout.methods.auto.cells import CellModel
from farout.methods.auto.diagnosis.keystrokes import edits
from farout.methods.auto.diagnosis.reading import Reading
from farout.methods.auto.marginal.codes import is_code
from farout.methods.auto.marginal.digits import is_too_fine, last_place, tidy
from farout.methods.auto.marginal.marginals import Marginals
from farout.methods.auto.marginal.scales import HUGE
from farout.methods.auto.predictive import Predictive
from farout.methods.auto.records import FieldArrays, equal_pairs, log_sums, ranks_within

# A value that would be more surprising than this is not tried as the true one.
MOST_SURPRISE = 12.0
# A repair whose log odds trail by more than this, on its own cell, is not tried on the whole row.
HOPELESS = 5.0
# How many of a cell's values, and how many of a row's swaps, are tried on the whole row.
MOST_VALUES, MOST_SWAPS = 4, 4
# This many of a row's oddest cells may have been swapped, with one up to so many measures away.
SWAPPED_CELLS, SWAP_REACH = 2, 24
# Two cells that agree in more than this share of the rows are no sign of a copy.
CHANCE_MATCH = 0.01
# The share of slips after which the value is rounded to its column's step.
ROUNDED_AFTER = 0.2


@dataclass(frozen=True, eq=False)
class Repairs(FieldArrays):
    """A new value for one cell, or for a swap the exchange of two."""

    cell: Ints
    """Among those that were read."""
    diagnosis: Ints
    value: Floats
    partner: Ints
    """The other measure of a swap or a copy, or -1."""
    weight: Floats
    """The log of the error's prior and its chance of giving the value as written."""
    odds: Floats
    """The log odds against no error, if the rest of the row is right."""
    exactness: Floats
    """The chance that the true value is the new one to its last digit, if this is the error."""
    named: Floats
    """The share of the odds that is from named causes."""

    @property
    def guessed(self) -> Bools:
        """Where the error leaves no trace of the true value, so the new one is a prediction."""
        return np.isin(self.diagnosis, (UNKNOWN, COPY))


def cell_repairs(cells: CellModel, odd: Reading, leniency: float, typos: bool = True) -> Repairs:
    """For each cell: a guess, which stands for all the other values, and its likeliest ones."""
    model, count = cells.predictive, len(odd.value)
    written = model.marginals.log_width(odd.measure, odd.value)
    named = _named(cells, odd, written, leniency, typos)
    unknown = _unknown_density(model, odd, written, leniency)
    density = odd.likelihoods.density

    best = np.maximum(log_sums(named.cell, named.odds, count), unknown - density)
    tried = ranks_within(named.cell, named.odds) < MOST_VALUES
    tried &= named.odds > best[named.cell] - HOPELESS
    others = log_sums(named.cell[~tried], named.odds[~tried], count) + density
    weight = np.logaddexp(unknown, others)

    guess = model.best_guess(odd.predictions)
    chance = model.read(odd.predictions, guess).density
    chance += model.marginals.log_width(odd.measure, guess)
    chance[model.has("is_sum", odd.predictions.relation)] = 0
    guesses = Repairs(
        cell=np.arange(count),
        diagnosis=np.full(count, UNKNOWN),
        value=guess,
        partner=np.full(count, -1),
        weight=weight,
        odds=weight - density,
        exactness=np.exp(np.minimum(chance, 0)) * (guess != odd.value),
        named=np.exp(others - weight),
    )
    return Repairs.joined([guesses, named.take(tried)])


def _named(
    cells: CellModel, odd: Reading, written: Floats, leniency: float, typos: bool
) -> Repairs:
    """Each value that a slip or a keystroke would turn into the cell's, once."""
    model, marginals, values = cells.predictive, cells.predictive.marginals, odd.value
    originals = values[:, None] * causes.FACTORS + causes.SHIFTS
    chances = cells.slip_priors[odd.measure] * (values != 0)[:, None]
    if typos:
        more = edits(values, marginals.step[odd.measure])
        originals, chances = np.hstack([originals, more[0]]), np.hstack([chances, more[1]])
    low, high = model.row_bounds(odd.predictions, MOST_SURPRISE)
    around = model.baseline_bounds(odd.predictions, MOST_SURPRISE)
    alone = np.isnan(around[0]) | (odd.predictions.relation >= 0)
    low, high = np.where(alone, [low, high], around)[..., None]
    fits = (low <= originals) & (originals <= high)
    fits |= originals == marginals.mass[odd.measure, None]
    # Any lone digit is one keystroke from 0, which says nothing unless a formula gives it.
    fits &= (originals != 0) | model.has("exact", odd.predictions.relation)[:, None]
    cell, way = np.nonzero(fits & (chances > 0))
    at, diagnosis = odd.measure[cell], np.where(way < len(SLIPS), way, TYPO)
    value, converted = originals[cell, way], np.isin(diagnosis, CONVERSIONS)
    value = np.where(converted, marginals.rounded(at, value), tidy(value))

    # A slip keeps the digits, so the original has to have the column's usual decimals. A
    # conversion was rounded, so any of the values that round alike may be the original.
    weight = np.log(chances[cell, way]) + leniency
    digits = marginals.log_width(at, value) - written[cell]
    stretch = np.log(np.abs(np.append(causes.FACTORS, 1).take(way, mode="clip")))
    # Larger values are rounder anyway, so a rounder original is no further sign of a slip.
    fine = marginals.too_fine(odd.measure, values)[cell]
    digits = np.where(
        fine | (marginals.step[at] == 0), digits, np.minimum(digits, np.maximum(stretch, 0) / 2)
    )
    weight += np.where(converted, stretch, digits)
    # A value that was made smaller and has no decimals to spare may have been rounded since.
    step = marginals.step[at]
    whole = is_too_fine(values[cell], np.where(step, step, 1)) | (step == 0)
    whole |= model.has("exact", odd.predictions.relation[cell])
    hits, lost = np.exp(-np.maximum(stretch, 0)), np.where(converted, 1, ROUNDED_AFTER * ~whole)
    exactness = hits / (lost + (1 - lost) * hits) * ~marginals.too_fine(at, value)

    same = equal_pairs(cell, value)
    first = np.flatnonzero(ranks_within(same, weight) == 0)
    weight = log_sums(same, weight, len(same))[same[first]]
    cell, value = cell[first], value[first]
    gain = model.read(odd.predictions.take(cell), value).density - odd.likelihoods.density[cell]
    partner, named = np.full(len(cell), -1), np.ones(len(cell))
    return Repairs(
        cell, diagnosis[first], value, partner, weight, weight + gain, exactness[first], named
    )


def _unknown_density(model: Predictive, odd: Reading, written: Floats, leniency: float) -> Floats:
    """The log density, times the prior, of the errors that keep nothing of the true value.

    A stray value is spread as its column is, a wild one over all orders of magnitude, and a spike
    around its baseline.
    """
    marginals, at, values = model.marginals, odd.measure, odd.value
    spread = marginals.spread[at]
    standard = np.minimum(np.abs(values - marginals.median[at]), HUGE * spread) / spread
    wild = -np.log(6 * (1 + np.arcsinh(standard) / 3) ** 2 * np.hypot(1, standard)) - np.log(spread)
    departures, stretch = model.departures(odd.predictions, values)
    spike = stretch - np.log(
        np.pi * causes.SPIKE_WIDTHS * (1 + (departures / causes.SPIKE_WIDTHS) ** 2)
    )
    code = is_code(values) & (np.abs(values) != 9) & (values != -1)
    densities = [
        np.log(causes.WILD_PRIOR * np.exp(leniency) + causes.EXCEPTIONS) + wild,
        np.log(causes.STRAY_PRIOR) + leniency + marginals.read(at, values)[0],
        np.log(causes.SPIKE_PRIOR) + model.spike_leniency[at] + np.nan_to_num(spike, nan=-np.inf),
        np.where(code, np.log(np.where(values == 0, causes.ZERO_PRIOR, causes.CODE_PRIOR)), -np.inf)
        - written,
    ]
    return np.asarray(np.logaddexp.reduce(densities))


def with_copies(
    cells: CellModel, odd: Reading, values: Floats, repairs: Repairs, leniency: float
) -> Repairs:
    """With the odds that a cell repeats the measure beside it. `values` are measures by rows."""
    picks = np.flatnonzero(repairs.diagnosis == UNKNOWN)
    own = odd.take(repairs.cell[picks])
    matches = np.array([each.matches_next for each in cells.measures])
    source, at = np.full(len(picks), -1), own.measure
    for beside in (np.minimum(at + 1, len(values) - 1), np.maximum(at - 1, 0)):
        rare = matches[np.minimum(at, beside)] <= CHANCE_MATCH
        equal = (beside != at) & rare & (values[beside, own.row] == own.value)
        source[equal] = beside[equal]
    copied = np.log(causes.COPY_PRIOR) + leniency
    copied -= cells.predictive.marginals.log_width(at, own.value)
    likely = (source >= 0) & (last_place(own.value)[1] > 1) & (copied > repairs.weight[picks])
    picks, copies = picks[likely], repairs.take(np.arange(len(repairs.cell)))
    copies.diagnosis[picks], copies.partner[picks], copies.named[picks] = COPY, source[likely], 1
    copies.weight[picks] = np.logaddexp(copies.weight[picks], copied[likely])
    return replace(copies, odds=copies.odds + copies.weight - repairs.weight)


def swap_repairs(
    marginals: Marginals, odd: Reading, values: Floats, rank: Floats, leniency: float
) -> Repairs:
    """The exchanges of some odd cells with a nearby one, after which both suit their columns.

    `rank` is each cell's place in its row by surprise. A swap is put down to the odder of the two.
    """
    count, cell = len(values), np.flatnonzero(rank < SWAPPED_CELLS)
    reach = min(count - 1, SWAP_REACH)
    near = odd.measure[cell, None] + np.arange(-reach, reach + 1)
    pair, offset = np.nonzero((near >= 0) & (near < count))
    cell, second = cell[pair], near[pair, offset]
    first, row = odd.measure[cell], odd.row[cell]
    both = np.array([first, second])
    old = values[both, row]
    low, high = marginals.bounds(MOST_SURPRISE)[:, both]
    # Any odd value would vanish if swapped for the 0 that fills most of its column.
    fits = (low <= old[::-1]) & (old[::-1] <= high) & (old[::-1] != marginals.mass[both])
    leads = np.zeros(values.shape, bool)
    leads[odd.measure, odd.row] = rank == 0
    kept = fits.all(axis=0) & (old[0] != old[1]) & ~leads[second, row]
    cell, row, both, old = cell[kept], row[kept], both[:, kept], old[:, kept]

    at, moved = np.tile(both.ravel(), 2), np.append(old[::-1], old)
    signs = np.array([1, 1, -1, -1])
    digits = signs @ marginals.log_width(at, moved).reshape(4, -1)
    suits = digits + signs @ marginals.read(at, moved)[0].reshape(4, -1)
    # Cells side by side are swapped more often than others.
    share = np.where(np.abs(both[0] - both[1]) == 1, 2, 0.8) / max(count - 1, 1)
    prior, ones = np.log(causes.SWAP_PRIOR * share) + leniency, np.ones(len(cell))
    swaps = Repairs(
        cell, np.full(len(cell), SWAP), old[1], both[1], prior + digits, prior + suits, ones, ones
    )
    return swaps.take((ranks_within(row, swaps.odds) < MOST_SWAPS) & (suits > -HOPELESS))
