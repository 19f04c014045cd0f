"""Which cell of an odd row is at fault, and how. The symbols are those of docs/model.md."""

from dataclasses import dataclass

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.cells import CellModel, Plausibility
from farout.methods.auto.diagnosis.causes import COPY, SWAP, UNKNOWN
from farout.methods.auto.diagnosis.mending import Mending, mend
from farout.methods.auto.diagnosis.repairs import Repairs, cell_odds, cell_repairs, swap_repairs

# A cell with less surprise than this is never evidence of an error, whatever would fit better.
LEAST_SURPRISE = 4.0
# A departure is worth a look if it is this share of the column's spread, or breaks an exact
# formula. Less lists imprecision along with the errors.
MATERIAL_SHARE = 0.3
# A row's repairs are tried if its two worst cells together come this near the threshold.
SHORTFALL = 4.0
# How many of a row's most surprising cells are tried as the one at fault.
MOST_CULPRITS = 6
# A formula's result, such as a total, is this many times as likely to be at fault as a part.
RESULT_ODDS = 3.0
# Another cell is about as suspect if its chance is at least this share of the blamed cell's.
RIVAL_SHARE = 0.25


@dataclass(frozen=True)
class Bar:
    """How much evidence an error needs."""

    threshold: float
    """The log odds at which a cell is reported, set by the number of cells in the table."""
    leniency: float = 0.0
    """How much commoner errors are, in logs, than presumed: plain slips in the table show it."""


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
    before: Plausibility
    mended: Floats
    after: Plausibility
    """Of the mended rows."""


def blame(cells: CellModel, columns: Floats, bar: Bar) -> Blame | None:
    before = cells.read(columns)
    surprise = before.surprise + LEAST_SURPRISE * before.too_fine
    # A broken sum surprises all its cells alike, and the total must be among those tried.
    results = np.array([each.has("is_result") for each in before.outlooks])
    ranks = np.argsort(np.argsort(-surprise * (1 + results / 2), axis=0, kind="stable"), axis=0)
    leading = (ranks < MOST_CULPRITS) & ~np.isnan(before.values)
    surprising = leading & (surprise > LEAST_SURPRISE)
    evidence = _evidence(before, surprising, bar.leniency)
    # A slip that throws several cells off may leave each one short of the threshold.
    odd = np.sort(evidence, axis=0)[-2:].sum(axis=0) > max(bar.threshold - SHORTFALL, 0)
    if not odd.any():
        return None

    repairs = _repairs(before, leading & odd, surprising & (ranks < 2) & odd, bar.leniency)
    mending = mend(cells, columns, before, repairs)
    odds = _row_odds(mending)
    chances = _chances(
        repairs.row, odds + np.log(RESULT_ODDS) * results[repairs.measure, repairs.row]
    )

    best = _best_of_each(repairs.row, chances)
    as_named = np.where(repairs.diagnosis[best] != UNKNOWN, odds[best], 0)
    strength = np.maximum(evidence.max(axis=0)[repairs.row[best]], as_named)
    best, strength = best[strength > bar.threshold], strength[strength > bar.threshold]
    if not len(best):
        return None
    cell_certainty, rival = _rivals(repairs, chances, best, evidence.shape)
    return Blame(
        repairs=repairs.take(best),
        evidence=strength,
        certainty=chances[best],
        cell_certainty=cell_certainty,
        rival=rival,
        before=before.take(repairs.row[best]),
        mended=mending.mended[:, best],
        after=mending.after(best),
    )


def _evidence(cells: Plausibility, tried: Bools, leniency: float) -> Floats:
    """E, measures by rows: the log odds that a cell is at fault if the rest of its row is right.
    It is 0 where they are against it, or the departure is too small to matter."""
    evidence = np.zeros(tried.shape)
    for at in np.flatnonzero(tried.any(axis=1)).tolist():
        rows = np.flatnonzero(tried[at])
        outlook, values = cells.outlooks[at].take(rows), cells.values[at, rows]
        odds = np.logaddexp.reduce(cell_odds(cells, at, rows, leniency)[2], axis=0)
        spread, context = outlook.measure.profile.spread, outlook.measure.context
        if context and not context.in_time:
            spread = np.fmin(spread, outlook.context[1])
        material = np.abs(values - outlook.expected) > MATERIAL_SHARE * spread
        material |= outlook.has("exact") | (outlook.relation < 0) | cells.too_fine[at, rows]
        if context:
            centre, width = outlook.context
            material |= context.outside(values, centre, width, LEAST_SURPRISE)
        evidence[at, rows] = np.maximum(odds, 0) * material
    return evidence


def _repairs(cells: Plausibility, culprits: Bools, swappable: Bools, leniency: float) -> Repairs:
    measures = np.flatnonzero(culprits.any(axis=1)).tolist()
    single = [cell_repairs(cells, at, np.flatnonzero(culprits[at]), leniency) for at in measures]
    return Repairs.joined([*single, swap_repairs(cells, swappable, leniency)])


def _row_odds(mending: Mending) -> Floats:
    """O: the log odds of each repair against leaving its row as it is."""
    gains, peaks = mending.effects()
    # The true value behind an unknown error could be any that fits, not just the likeliest.
    guessed = np.isin(mending.repairs.diagnosis, (UNKNOWN, COPY))
    return mending.repairs.weight + gains - np.where(guessed, peaks, 0)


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
