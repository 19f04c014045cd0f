"""Which cell of an odd row is at fault, and how. The symbols are those of docs/model.md."""

import math
from dataclasses import dataclass, replace

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.causes import COPY, SWAP, UNKNOWN, ErrorRate
from farout.methods.auto.cells import CellModel
from farout.methods.auto.diagnosis.diagnoses import LIKELY, RANGE_SURPRISE, Diagnoses, diagnoses_of
from farout.methods.auto.diagnosis.reading import Reading, read
from farout.methods.auto.diagnosis.repairs import Repairs, cell_repairs, swap_repairs, with_copies
from farout.methods.auto.grid import Grid
from farout.methods.auto.marginal.codes import SET_ASIDE
from farout.methods.auto.predictive import Predictive
from farout.methods.auto.records import log_sums, ranks_within, sums
from farout.methods.auto.relations.rows import Rows
from farout.threads import in_blocks

MOST_FAULTS = 4
# A cell with less surprise than this is never evidence of an error, whatever would fit better.
LEAST_SURPRISE = 4.0
# The most that a cause is expected to add to a cell's surprise. More finds a little more, slowly.
SCREEN_MARGIN = 5.0
# By chance the screen may pass about this many cells, or this share of them if that is more.
SCREENED_CELLS, SCREENED_SHARE = 4000, 3e-4
# A departure is worth a look if it is this share of the column's spread, or breaks an exact
# formula. Less lists imprecision along with the errors.
MATERIAL_SHARE = 0.3
# A row's repairs are tried if its two worst cells together come this near the threshold.
SHORTFALL = 4.0
# A cell whose evidence is this near the threshold may still be listed, as extreme.
NEAR_MISS = 2.0
# How many of a row's most surprising cells are tried as the one at fault.
MOST_CULPRITS = 8
# Nor is one tried whose evidence trails half of the worst cell's by this much.
HOPELESS = 8.0
# With more measures than this, a quick screen first picks the cells that are worth reading.
MANY_MEASURES = 100
# A formula's result, such as a total, is this many times as likely to be at fault as a part.
RESULT_ODDS = 3.0
# Another cell is about as suspect if its chance is at least this share of the blamed cell's.
RIVAL_SHARE = 0.25
# Rows are diagnosed about this many cells at a time, on each thread.
CHUNK_CELLS, LEAST_CHUNK = 20_000, 2048


def screen_surprise(rate: ErrorRate) -> float:
    """A row has no wrong cell unless one is more surprising than this."""
    affordable = min(rate.threshold - math.log(SCREENED_CELLS), -math.log(SCREENED_SHARE))
    return max(LEAST_SURPRISE, rate.threshold - rate.leniency - SCREEN_MARGIN, affordable)


def diagnose(cells: CellModel, grid: Grid, rate: ErrorRate, most: int = MOST_FAULTS) -> Diagnoses:
    """Each row's worst cell, if the evidence is enough; then, with that mended, the next worst."""

    def in_chunk(start: int, stop: int) -> Diagnoses:
        found, rows = [], np.arange(start, stop)
        chunk = grid.take(rows)
        for turn in range(most):
            worst, unsettled = _worst_cells(cells, cells.rows(chunk), rate)
            found.append(replace(worst, row=rows[worst.row], is_first=worst.is_first & (not turn)))
            if not len(unsettled):
                break
            # Where the true value is unknown, the rest of the row is judged without it.
            mended = worst.take(~worst.is_rival)
            known = (mended.likely >= LIKELY) | cells.predictive.has("exact", mended.relation)
            new = np.where(known, mended.alternatives[:, 0], SET_ASIDE)
            chunk.values[cells.positions[mended.measure], mended.row] = new
            rows, chunk = rows[unsettled], chunk.take(unsettled)
        return Diagnoses.joined(found)

    size = max(CHUNK_CELLS // len(grid.values), LEAST_CHUNK)
    joined = Diagnoses.joined([Diagnoses.none(), *in_blocks(in_chunk, len(grid), size)])
    keys = joined.row * len(cells.measures) + joined.measure
    return joined.take(np.unique(keys, return_index=True)[1])


def _worst_cells(cells: CellModel, rows: Rows, rate: ErrorRate) -> tuple[Diagnoses, Ints]:
    """With the rows that are still odd once those cells are mended."""
    model, count = cells.predictive, len(rows.grid)
    values = rows.grid.values[cells.positions]
    wanted = ~np.isnan(values)
    if len(values) > MANY_MEASURES:
        wanted &= cells.screen.surprising(rows, LEAST_SURPRISE)
    every = read(model, rows, *np.nonzero(wanted))
    odd, rank, surprising = _leading(model, every)
    first_look = odd.take(np.flatnonzero(surprising))
    evidence = _evidence(
        model, first_look, cell_repairs(cells, first_look, rate.leniency, False), rate
    )
    # A slip that throws several cells off may leave each one short of the threshold.
    two = ranks_within(first_look.row, evidence) < 2
    near = np.bincount(first_look.row, evidence * two, count) > max(rate.threshold - SHORTFALL, 0)
    own, worst = np.zeros(len(rank)), np.zeros(count)
    own[surprising] = evidence
    np.maximum.at(worst, odd.row, own)
    if not len(kept := np.flatnonzero(near[odd.row] & (own >= worst[odd.row] / 2 - HOPELESS))):
        return Diagnoses.none(), kept

    odd, rank, surprising = odd.take(kept), rank[kept], surprising[kept]
    repairs = cell_repairs(cells, odd, rate.leniency)
    evidence = np.zeros(count)
    np.maximum.at(evidence, odd.row, _evidence(model, odd, repairs, rate) * surprising)
    swaps = swap_repairs(
        model.marginals, odd, values, np.where(surprising, rank, np.inf), rate.leniency
    )
    repairs = Repairs.joined([with_copies(cells, odd, values, repairs, rate.leniency), swaps])
    # Among many measures, some cell of nearly every row would pass the screen.
    cut = max(screen_surprise(rate), math.log(len(values)) + NEAR_MISS)
    mended = _mend(cells, rows, every, odd, repairs, cut)

    row = odd.row[repairs.cell]
    results = model.has("is_result", odd.predictions.relation[repairs.cell])
    odds = mended.odds + np.log(RESULT_ODDS) * results
    chances = np.exp(odds - log_sums(row, odds, count)[row])
    best = np.flatnonzero(ranks_within(row, chances) == 0)
    named = best[~repairs.guessed[best] | (repairs.diagnosis[best] == COPY)]
    evidence[row[named]] = np.maximum(evidence[row[named]], mended.odds[named])
    least = rate.threshold - NEAR_MISS
    best = best[evidence[row[best]] > least]

    found = diagnoses_of(model, odd, repairs, chances, evidence[odd.row])
    # A cell that is in its own range is blamed only for a named cause.
    shown = (odd.likelihoods.surprise > RANGE_SURPRISE) | (found.diagnosis != UNKNOWN)
    blamed = _blamed(model, found.take((found.evidence > least) & shown), count)
    swapped = best[(repairs.diagnosis[best] == SWAP) & (chances[best] >= LIKELY)]
    swapped = swapped[evidence[row[swapped]] > rate.threshold]
    pairs = _swapped(model, found, repairs, chances, mended, swapped)
    blamed = Diagnoses.joined([blamed.take(~np.isin(blamed.row, pairs.row)), pairs])
    return blamed, row[best[mended.still_odd[best]]]


def _leading(model: Predictive, every: Reading) -> tuple[Reading, Ints, Bools]:
    """Each row's most surprising cells, the rank of each, and whether it is surprising at all."""
    too_fine = model.marginals.too_fine(every.measure, every.value)
    surprise = every.likelihoods.surprise + LEAST_SURPRISE * too_fine
    # A broken sum surprises all its cells alike, and the total must be among those tried.
    merit = surprise * (1 + model.has("is_result", every.predictions.relation) / 2)
    # Of its parts, the one that is rarer in its column comes first.
    rank = ranks_within(every.row, merit + 1e-6 * every.likelihoods.rarity)
    picks = np.flatnonzero(rank < MOST_CULPRITS)
    return every.take(picks), rank[picks], surprise[picks] > LEAST_SURPRISE


def _evidence(model: Predictive, odd: Reading, repairs: Repairs, rate: ErrorRate) -> Floats:
    """E: the log odds that each cell is at fault if the rest of its row is right. It is 0 where
    they are against it, or the departure is too small to matter."""
    cells, at = odd.predictions, odd.measure
    spread = np.fmin(model.marginals.spread[at], np.where(model.in_time[at], np.nan, cells.spread))
    low, high = model.baseline_bounds(cells, LEAST_SURPRISE)
    miss = np.abs(odd.value - cells.expected)
    material = (
        (miss > MATERIAL_SHARE * spread)
        | (cells.relation < 0)
        | (model.has("exact", cells.relation) & (miss > model.relations.rounding[cells.relation]))
        | model.marginals.too_fine(at, odd.value)
        | (odd.value < low)
        | (odd.value > high)
    )
    least = max(rate.threshold - NEAR_MISS / 2, 0) * model.glares(cells, odd.value)
    return np.asarray(np.maximum(log_sums(repairs.cell, repairs.odds, len(at)), least) * material)


@dataclass(frozen=True, eq=False)
class _Mended:
    odds: Floats
    """O: the log odds of each repair against leaving its row as it is."""
    still_odd: Bools
    after: Reading
    """The cells that each repair affects. Their `row` is the repair."""
    before: Reading
    """The same cells without it."""


def _mend(
    cells: CellModel, rows: Rows, every: Reading, odd: Reading, repairs: Repairs, cut: float
) -> _Mended:
    """What the repairs do to their rows. Only the cells that one can affect are read again."""
    count, total = len(rows.grid), len(repairs.cell)
    at, row, swaps = odd.measure[repairs.cell], odd.row[repairs.cell], repairs.diagnosis == SWAP
    stale = cells.reads[:, at]
    stale[:, swaps] |= cells.reads[:, repairs.partner[swaps]]
    measure, repair = np.nonzero(stale)
    # The rows as they are come after their repairs, so that one pass reads both.
    unmended = np.zeros((len(stale), count), bool)
    unmended[measure, row[repair]] = True
    columns = np.append(cells.positions[at], np.full(count, -1))
    trial = rows.take(np.append(row, np.arange(count)))
    trial = trial.changed(columns, np.append(repairs.value, np.zeros(count)))
    if swaps.any():
        columns = np.full(total + count, -1)
        columns[:total][swaps] = cells.positions[repairs.partner[swaps]]
        trial = trial.changed(columns, np.append(odd.value[repairs.cell], np.zeros(count)))
    both = read(cells.predictive, trial, *np.nonzero(np.hstack([stale, unmended])))
    places = np.zeros(unmended.shape, np.int64)
    places[unmended] = np.flatnonzero(both.row >= total)
    after = both.take(np.flatnonzero(both.row < total))
    before = both.take(places[measure, row[repair]])
    new, old = after.likelihoods, before.likelihoods

    # A relation is seen from both of its ends, so it counts half.
    gains = (new.density + new.marginal - old.density - old.marginal) / 2
    # The true value behind a guess could be any that fits, not just the likeliest.
    own = after.measure == at[after.row]
    gains -= np.where(own & repairs.guessed[after.row], np.maximum(new.density, new.marginal), 0)
    # A formula would vouch for any value that mends it, so there a rare one counts in full.
    computed = own & cells.predictive.has("formula", after.predictions.relation)
    gains -= computed * np.maximum(new.rarity - LEAST_SURPRISE, 0) / 2
    left = sums(every.row, every.likelihoods.surprise > cut, count)[row]
    left += sums(after.row, 1.0 * (new.surprise > cut) - (old.surprise > cut), total)
    return _Mended(repairs.weight + sums(after.row, gains, total), left > 0, after, before)


def _blamed(model: Predictive, found: Diagnoses, count: int) -> Diagnoses:
    """Each row's likeliest cell, which names any other that is about as likely. Where they break
    an exact formula, the other is given too, since one of the two is surely wrong."""
    rank = ranks_within(found.row, found.blame)
    first, second = found.take(rank == 0), found.take(rank == 1)
    blame, other = np.zeros(count), np.full((2, count), -1)
    blame[first.row], other[0, first.row] = first.blame, first.measure
    second = second.take(second.blame > RIVAL_SHARE * blame[second.row])
    other[1, second.row] = second.measure
    rival = np.where(first.diagnosis == COPY, first.other, other[1, first.row])
    first = replace(first, other=rival, clear=first.clear & (other[1, first.row] < 0))
    second = replace(
        second,
        diagnosis=np.full(len(second.row), UNKNOWN),
        other=other[0, second.row],
        is_rival=np.ones(len(second.row), bool),
    )
    return Diagnoses.joined([first, second.take(model.has("exact", second.relation))])


def _swapped(
    model: Predictive,
    found: Diagnoses,
    repairs: Repairs,
    chances: Floats,
    tried: _Mended,
    chosen: Ints,
) -> Diagnoses:
    """Both cells of each chosen swap, with what the mended row expects of them."""
    both, total = np.tile(chosen, 2), len(repairs.cell)
    pairs = found.take(repairs.cell[both])
    measure = np.append(pairs.measure[: len(chosen)], repairs.partner[chosen])
    picks = np.searchsorted(tried.after.measure * total + tried.after.row, measure * total + both)
    mended, before = tried.after.take(picks), tried.before.take(picks)
    low, high = model.row_bounds(before.predictions, RANGE_SURPRISE)
    alternatives = np.full(pairs.alternatives.shape, np.nan)
    alternatives[:, 0] = mended.value
    return replace(
        pairs,
        **vars(mended.predictions),
        value=before.value,
        diagnosis=np.full(len(both), SWAP),
        other=np.roll(measure, len(chosen)),
        alternatives=alternatives,
        blame=chances[both],
        named=np.ones(len(both)),
        likely=chances[both],
        exact=chances[both],
        clear=np.ones(len(both), bool),
        contradicted=(before.value < low) | (before.value > high),
    )
