"""Running totals, such as meters and cumulative counts, which fall only when they are reset."""

import numpy as np

from farout.arrays import Bools, Floats
from farout.methods.time.sequences import LEAP_STEPS, SPIKE_ROWS, Sequences
from farout.tables.cells.meaning import words_in

# A running total falls, resets aside, at most this often for each rise.
FALLS_A_RISE = 0.025
# A population or a price index seldom falls either. So a total must also be a count that stands
# still at times, or be named as one, or rise this many times in a series.
MANY_RISES, FEWEST_RISES = 100, 10
TOTAL_WORDS = frozenset("cumulative cumul cum accumulated acum total odometer meter".split())
# A reset leaves at most so many large steps on the meter.
RESET_STEPS = 3.0


def is_total(name: str, rows: Sequences, values: Floats) -> bool:
    steps = rows.changes(values)
    rises, falling = np.count_nonzero(steps > 0), steps < 0
    if rises < 2 * np.count_nonzero(falling) or np.mean(values < 0) > FALLS_A_RISE:
        return False
    # A running number, such as a round or an age, goes up by one.
    if 10 * np.count_nonzero(steps == 1) > 9 * rises:
        return False
    if np.mean(rows.changes(rows.time) == 0) > 2 * FALLS_A_RISE:  # Such rows have no order.
        return False
    falling &= ~resets(rows, values)
    # Falls in a row are how a quantity shrinks, so they count for more.
    falls = np.count_nonzero(falling) + 2 * np.count_nonzero(falling[1:] & falling[:-1])
    whole = not (values % 1).any()
    counts = whole and np.mean(steps == 0) > 2 * FALLS_A_RISE
    sure = counts or not TOTAL_WORDS.isdisjoint(words_in(name))
    enough = FEWEST_RISES if sure else MANY_RISES * np.count_nonzero(rows.begins)
    # Other whole numbers that climb are more often a sequence with items out of turn.
    share = FALLS_A_RISE / (2 if whole and not sure else 1)
    return bool(rises >= enough and falls <= 1 + share * rises)


def large_step(rows: Sequences, steps: Floats) -> Floats:
    return rows.overall(np.where(steps > 0, steps, np.nan), 0.9)


def resets(rows: Sequences, values: Floats) -> Bools:
    """Which readings start again from about nothing."""
    steps = rows.changes(values)
    large = large_step(rows, steps)
    before, places = values - steps, np.arange(len(rows))
    reset = (steps < 0) & (values <= np.minimum(RESET_STEPS * large, before / 2)) & (values >= 0)
    # The end of a spike carries on from the reading before it.
    reset &= ~(values >= rows.shifted(values, 2)) | (rows.shifted(steps, 1) < LEAP_STEPS * large)
    if np.count_nonzero(reset) < 3 * np.count_nonzero(rows.begins):  # It is no habit.
        reset &= (before > LEAP_STEPS * large) & (rows.span[1] - places >= SPIKE_ROWS)
    # A meter that leaps back to where it was has only been off line.
    leaps = np.append(np.flatnonzero(steps > LEAP_STEPS * large), len(rows) - 1)
    at = np.flatnonzero(reset)
    leap = leaps[np.searchsorted(leaps, at)]
    back = (leap <= rows.span[1][at]) & (steps[leap] > before[at] / 2)
    reset[at[back & (values[leap] < 2 * before[at]) & (steps[leap] > LEAP_STEPS * large[at])]] = 0
    return np.asarray(reset)
