"""One column that is the step of another, as new cases are of total cases."""

from collections.abc import Iterator

import numpy as np

from farout.engine.data import spaced
from farout.findings.found import Choice, Event, verbatim
from farout.methods.structure.blame import Breaches
from farout.methods.structure.columns import Columns, Sequenced
from farout.methods.structure.ordinals import Ordinal
from farout.methods.structure.sums import never_rounded
from farout.methods.structure.usual import Usual, scaled
from farout.methods.time.runs import stretches

PROBES = 24
# The steps that must agree, among those that are not zero: in number, and as a share.
FEWEST_STEPS, LEAST_SHARE = 6, 0.85
# Agreement in fewer different values than this could be chance, as between two rare counts.
FEWEST_SIZES = 4
MOST_BROKEN, SINGLE_PRECISION = 0.05, 1e-6


def broken_steps(columns: Columns, labelled: Ordinal | None) -> Iterator[Breaches]:
    rows, before = columns.sequenced
    orders = [Sequenced(rows, before)]
    if columns.timeline is None or columns.timeline.clock is None:
        orders.append(Sequenced(before[::-1], rows[::-1]))  # The newest row may come first.
    found = set()
    for order in [labelled.rows, *orders] if labelled else orders:
        for pair in _candidates(columns, order) if len(order.rows) >= FEWEST_STEPS else ():
            if pair not in found and (breaches := _breaches(columns, order, *pair)):
                found.add(pair)
                yield breaches


def _candidates(columns: Columns, order: Sequenced) -> list[tuple[int, int]]:
    """The pairs of a total and its step that agree in a few rows, and in most of those tried."""
    picks = spaced(len(order.rows), PROBES)
    now = columns.at(order.rows[picks])
    changes = (now - columns.at(order.before[picks])).astype(np.float32)
    changes[changes == 0] = np.nan
    agreeing = np.zeros((len(now), len(now)), np.uint8)
    for change, value in zip(changes.T, now.T.astype(np.float32), strict=True):
        agreeing += change[:, None] == value
    tried = np.minimum.outer((~np.isnan(changes)).sum(axis=1), (np.abs(now) > 0).sum(axis=1))
    np.fill_diagonal(agreeing, 0)
    best = agreeing.argmax(axis=0)
    counts, tried = (each[best, np.arange(len(best))] for each in (agreeing.astype(int), tried))
    return [(best[at], at) for at in np.flatnonzero((counts > 1) & (2 * counts > tried)).tolist()]


def _breaches(columns: Columns, order: Sequenced, total: int, new: int) -> Breaches | None:
    rows, before = order
    totals, news = columns.column(total), columns.column(new)
    change, said = totals[rows] - totals[before], news[rows]
    total_step, new_step = columns.step(total), columns.step(new)
    step = max(total_step, new_step)
    gap = said - change
    moving = ~np.isnan(gap) & ((said != 0) | (change != 0))
    # Numbers that were once stored in single precision differ in their seventh digit.
    dust = 0 if step == 1 else SINGLE_PRECISION * np.abs(totals[rows])
    holds = np.abs(gap) < step / 2 + dust
    agreeing = said[holds & moving]
    if len(agreeing) < max(FEWEST_STEPS, LEAST_SHARE * moving.sum()):
        return None
    # Where some are out by one in the last digit, the columns were rounded separately.
    rounded = step != 1 or np.count_nonzero(np.abs(np.abs(gap) - 1) < 0.5) > 0.05 * len(agreeing)
    broken = np.abs(gap) > step * (1.5 if rounded else 0.5) + dust
    # A count that starts afresh is its own step, and a fall may be published as no step.
    broken &= ~((change < 0) & ((said == totals[rows]) | (said == 0)))
    # Another account or country begins where a key changes and the steps mostly fail.
    for codes in map(columns.codes, columns.keys if broken.any() else ()):
        begins = (codes[rows] != codes[before]) & moving
        broken &= ~(begins & (2 * np.count_nonzero(begins & ~holds) > begins.sum()))
    if len(np.unique(agreeing)) < FEWEST_SIZES or not 0 < broken.sum() <= max(
        4, MOST_BROKEN * moving.sum()
    ):
        return None

    # A wrong total breaks its own step and the next one, by opposite amounts.
    follows = np.append(before[1:] == rows[:-1], False)
    later = np.where(follows, np.roll(gap, -1), np.nan)
    twice = broken & (np.abs(gap + later) < step / 2)
    # So does a run of wrong totals, each of which then follows from the last sound one.
    in_run, last, first = twice.copy(), totals[before], np.arange(len(rows))
    for start, stop in stretches(broken, ~np.roll(follows, 1)):
        if abs(gap[start:stop].sum()) < step / 2 and not twice[start:stop].any():
            in_run[start : stop - 1], first[start:stop] = True, start
            last[start + 1 : stop] += np.cumsum(gap[start : stop - 1])
    at = np.flatnonzero((in_run & ~twice) | (broken & ~np.roll(in_run, 1)))
    as_total, as_new = at[in_run[at] | np.isnan(later[at])], at[~in_run[at]]
    # So may the total of the row before be, if it has no step of its own to vouch for it.
    as_opening = as_new[~np.roll(follows & ~np.isnan(gap), 1)[as_new]]
    both = np.concatenate([as_total, as_new, as_opening])
    way = np.repeat([1, 0, -1], [len(as_total), len(as_new), len(as_opening)])
    is_total, blamed = way != 0, np.where(way < 0, before[both], rows[both])
    other = np.where(way < 0, totals[rows[both]], last[both])

    earlier = np.where(np.roll(follows, 1), np.roll(said, 1), np.nan)
    earlier = np.where(np.isnan(earlier) & follows, np.roll(said, -1), earlier)
    pace = scaled(np.where(np.isnan(earlier), np.median(agreeing), earlier), step)
    of_new = Usual.around(pace[both], scaled(said, step) - pace)
    ahead = other + way * step * np.sinh(pace[both])
    needed = np.where(is_total, other + way * said[both], change[both])
    # The total is as uncertain as its step, which is a smaller share of it.
    part = (np.abs(step * np.sinh(pace)) + step)[both] / (np.abs(ahead) + step)
    usual = Usual(
        np.where(is_total, scaled(ahead, step), of_new.centre),
        of_new.spread * np.where(is_total, np.minimum(part, 1), 1),
    )
    steps = np.where(is_total, total_step, new_step)
    needed = np.rint(needed / steps) * steps
    exact = np.abs(gap) < min(total_step, new_step) / 2
    unrounded = never_rounded(2 * moving, exact, np.abs(gap) < 1.5 * step + dust)
    # A balance may be printed once for two entries, and a count may wait a day for its update.
    repeated = (change == 0) | (follows & (np.roll(change, -1) == 0))
    total_name, new_name = verbatim(columns.names[total]), verbatim(columns.names[new])
    reasons = [
        f"{{column}} is {{value}}, but {total_name} changed by {{expected}} since the row before.",
        f"{{column}} is {{value}}, but the total before and {new_name} add up to {{expected}}.",
        f"{{column}} is {{value}}, but the next row less its {new_name} is {{expected}}.",
    ]
    return Breaches(
        breach=np.searchsorted(at, both),
        row=blamed,
        column=np.where(is_total, total, new),
        value=np.where(is_total, totals[blamed], said[both]),
        step=np.full(len(both), step),
        low=needed,
        high=needed,
        usual=usual,
        reason=Choice(reasons, way % 3),
        event=Event("step", rows[first[both]]),
        binding=(twice & ~repeated)[both] & unrounded,
        proven=twice[both],
        derived=~is_total | rounded,
        cause="formula",
    )
