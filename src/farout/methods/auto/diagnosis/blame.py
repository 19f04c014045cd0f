"""Which cell of a suspect row is wrong, and how: the repair that makes the row likeliest."""

from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.cells import CellModel, Plausibility
from farout.methods.auto.diagnosis.causes import COPY, SWAP, UNKNOWN, unknown_density
from farout.methods.auto.diagnosis.repairs import Repairs, cell_repairs, slip_odds, swap_repairs

# A cell with less surprise than this is never evidence of an error, whatever would fit better.
LEAST_SURPRISE = 4.0
# With no cause to point to, surprise alone must pass the threshold by this much.
SURPRISE_MARGIN = 2.0
# A departure is worth a look if it is this share of the column's spread, or this many times a
# formula's noise, or breaks an exact one. Less lists imprecision along with the errors.
MATERIAL_SHARE, MATERIAL_NOISES = 0.35, 50.0
# How many of a row's most surprising cells are tried as the culprit.
MOST_CULPRITS = 6
# How much evidence the blamed cell may borrow from another cell that it throws off.
BORROWED = 1.0
# A repair must leave the row's worst cell no more surprise than this, or half of what it had.
FITS = 7.0
# Some slip can bring almost any far value back, so until a table shows that it has slips, their
# log odds against an error of unknown cause are cut by this much.
SCEPTICISM = 1.6
# A formula's result, such as a total, that has at least the first chance of being the wrong cell
# is blamed unless another cell has more than the second.
RESULT_CHANCE, LEAN = 0.03, 0.7
# Another cell is about as suspect if its chance is at least this share of the blamed cell's.
RIVAL_SHARE = 0.25


@dataclass(frozen=True)
class Bar:
    """How much evidence an error needs."""

    threshold: float
    """The log odds at which a cell is reported, set by the number of cells in the table."""
    leniency: float = 0.0
    """The log odds that a slip is spared, in a table whose plain slips show it to have many."""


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
    """A measure that is about as suspect, or -1."""
    slip_chance: Floats
    """The chance that the error has some known cause."""
    mended: Floats
    after: Plausibility
    """Of the mended rows."""


def blame(cells: CellModel, columns: Floats, bar: Bar) -> Blame | None:
    reading = cells.read(columns)
    surprise = reading.surprise + LEAST_SURPRISE * reading.too_fine
    # A broken sum surprises all its cells alike, and the total must be among those tried.
    results = np.array([each.has("is_result") for each in reading.outlooks])
    ranks = np.argsort(np.argsort(-surprise * (1 + results / 2), axis=0, kind="stable"), axis=0)
    leading, surprising = ranks < MOST_CULPRITS, surprise > LEAST_SURPRISE
    evidence, material = _evidence(reading, leading & surprising, bar.leniency)
    telling = np.where(material, evidence, 0)
    # The two cells of a swap may each fall short of the threshold.
    doubtful = np.sort(telling, axis=0)[-2:].sum(axis=0) > max(bar.threshold - 2, 0)
    if not doubtful.any():
        return None
    worst = _worst(reading, telling, bar)
    # Mending a cell is idle unless the worst one reads it, or may be a copy of it.
    involved = cells.reads[worst].T | (np.abs(np.arange(len(ranks))[:, None] - worst) == 1)
    culprits = leading & doubtful & involved & ~np.isnan(reading.values)
    repairs = _repairs(reading, culprits, (ranks < 2) & doubtful & surprising)
    mended = repairs.apply(columns, cells.positions)
    second = np.where(repairs.diagnosis == SWAP, repairs.partner, repairs.measure)
    stale = cells.reads[:, repairs.measure] | cells.reads[:, second]
    after = cells.read(mended, reading.take(repairs.row), stale)
    odds = _odds(repairs, reading, after)
    odds += np.isin(repairs.diagnosis, (UNKNOWN, COPY), invert=True) * min(
        bar.leniency - SCEPTICISM, 0
    )
    odds[~_relevant(repairs, worst, reading, after)] = -np.inf

    chances = _chances(repairs.row, odds)
    leaning = results[repairs.measure, repairs.row] & (chances > RESULT_CHANCE)
    best = _best_of_each(repairs.row, np.where(leaning, LEAN + chances * (1 - LEAN), chances))
    strength = _strength(repairs.take(best), odds[best] + bar.leniency, reading, evidence, telling)
    best, strength = best[strength > bar.threshold], strength[strength > bar.threshold]
    if not len(best):
        return None
    cell_certainty, rival = _rivals(repairs, chances, best, evidence.shape)
    named = np.bincount(repairs.row, chances * (repairs.diagnosis != UNKNOWN))
    return Blame(
        repairs=repairs.take(best),
        evidence=strength,
        certainty=chances[best],
        cell_certainty=cell_certainty,
        rival=rival,
        slip_chance=named[repairs.row[best]].astype(np.float64),
        mended=mended[:, best],
        after=after.take(best),
    )


def _strength(
    repairs: Repairs, odds: Floats, reading: Plausibility, evidence: Floats, telling: Floats
) -> Floats:
    """The evidence for each row's chosen repair. `telling` is that of material departures."""
    rows = repairs.row
    own = np.minimum(telling.max(axis=0)[rows], evidence[repairs.measure, rows] + BORROWED)
    # A broken formula is an error whichever of its cells is blamed.
    broken = (telling * [each.has("exact") for each in reading.outlooks]).max(axis=0)[rows]
    return np.asarray(np.max([own, broken, np.where(repairs.diagnosis == SWAP, odds, 0)], axis=0))


def _evidence(reading: Plausibility, tried: Bools, leniency: float) -> tuple[Floats, Bools]:
    """Measures by rows: the log odds that the cell is wrong if the rest of its row is right, or 0
    if they are against it, and whether its departure is large enough to matter."""
    evidence, material = np.zeros(tried.shape), reading.too_fine.copy()
    for at in np.flatnonzero(tried.any(axis=1)).tolist():
        rows = np.flatnonzero(tried[at])
        outlook, values = reading.outlooks[at].take(rows), reading.values[at, rows]
        profile = outlook.measure.profile
        unknown = unknown_density(values, reading.alone[at, rows], profile, leniency)
        odds = np.logaddexp.reduce(slip_odds(reading, at, rows)[2], axis=0) + leniency
        odds = np.logaddexp(odds, unknown - reading.density[at, rows])
        evidence[at, rows] = np.maximum(odds, reading.surprise[at, rows] - SURPRISE_MARGIN)
        large = np.abs(values - outlook.expected) > MATERIAL_SHARE * profile.spread
        large |= outlook.has("formula") & (abs(outlook.residuals(values)) > MATERIAL_NOISES)
        material[at, rows] |= large | outlook.has("exact") | (outlook.relation < 0)
    return evidence, material


def _repairs(reading: Plausibility, culprits: Bools, swappable: Bools) -> Repairs:
    measures = np.flatnonzero(culprits.any(axis=1)).tolist()
    single = [cell_repairs(reading, at, np.flatnonzero(culprits[at])) for at in measures]
    return Repairs.joined([*single, swap_repairs(reading, swappable)])


def _odds(repairs: Repairs, before: Plausibility, after: Plausibility) -> Floats:
    """The log odds of each repair against leaving its row as it is."""
    odds = repairs.weight + after.plausibility - before.plausibility[repairs.row]
    # The true value behind an unknown error could be any that fits, not just the likeliest.
    guessed = np.isin(repairs.diagnosis, (UNKNOWN, COPY))
    return odds - np.where(guessed, after.density[repairs.measure, np.arange(len(odds))], 0)


def _worst(reading: Plausibility, evidence: Floats, bar: Bar) -> Ints:
    """Each row's measure with most evidence; but one that its column alone convicts comes first."""
    convicted = evidence > bar.threshold
    for at in np.flatnonzero(convicted.any(axis=1)):
        profile = reading.outlooks[at].measure.profile
        convicted[at] &= profile.outside(reading.values[at], bar.threshold + SURPRISE_MARGIN)
    return np.asarray((evidence + convicted * evidence.max(axis=0)).argmax(axis=0))


def _relevant(repairs: Repairs, worst: Ints, before: Plausibility, after: Plausibility) -> Bools:
    """Which repairs change their row's worst measure, or else make it fit."""
    worst = worst[repairs.row]
    allowed = np.maximum(before.surprise[worst, repairs.row] / 2, FITS)
    eased = after.surprise[worst, np.arange(len(worst))] <= allowed
    return np.asarray(eased | (repairs.measure == worst) | (repairs.partner == worst))


def _best_of_each(rows: Ints, merits: Floats) -> Ints:
    order = np.lexsort((-merits, rows))
    return np.asarray(order[np.diff(rows[order], prepend=-1) != 0])


def _chances(rows: Ints, odds: Floats) -> Floats:
    top = np.full(rows.max() + 1, -np.inf)
    np.maximum.at(top, rows, odds)
    relative = np.exp(odds - top[rows])
    return np.asarray(relative / np.bincount(rows, relative)[rows])


def _rivals(
    repairs: Repairs, chances: Floats, best: Ints, shape: tuple[int, ...]
) -> tuple[Floats, Ints]:
    """For the best repairs: the chance that the cell is wrong, and a measure about as likely."""
    by_cell = np.zeros(shape)
    swaps = repairs.diagnosis == SWAP
    np.add.at(by_cell, (repairs.measure, repairs.row), chances)
    np.add.at(by_cell, (repairs.partner[swaps], repairs.row[swaps]), chances[swaps])
    others, blamed = by_cell[:, repairs.row[best]], (repairs.measure[best], np.arange(len(best)))
    certainty = others[blamed]
    others[blamed] = 0
    return certainty, np.where(others.max(axis=0) > RIVAL_SHARE * certainty, others.argmax(0), -1)
