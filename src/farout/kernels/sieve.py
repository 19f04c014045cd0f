"""One read of a column that counts the values under some cuts and picks out a few.

Values are compared a word at a time, into the bits of an integer, so that no branch depends on one.
"""

import numpy as np

from farout.arrays import Floats, Ints
from farout.kernels.jit import kernel
from farout.kernels.lanes import WORD, bit_count, bits_over, bits_under, lowest_bit, prefetch

LARGEST = np.finfo(np.float64).max
# How many values ahead memory is asked for, and how many a cache line holds.
AHEAD, LINE = 512, 8

# These allocate nothing, and counting references would cost more than their work.
step = kernel(forceinline=True, _nrt=False)


@kernel()
def _last_word(values: Floats) -> Floats:
    """The values after the last whole word, filled up with NaN."""
    last, start = np.full(WORD, np.nan), len(values) // WORD * WORD
    for at in range(start, len(values)):
        last[at - start] = values[at]
    return last


@step
def _read_ahead(values: Floats, start: int) -> None:
    for line in range(0, WORD, LINE):
        prefetch(values, start + AHEAD + line)


@step
def _sieve_words(values: Floats, cuts: Floats, below: Ints, kept: Floats, counts: Ints) -> int:
    finite = 0
    for start in range(0, len(values) - WORD + 1, WORD):
        _read_ahead(values, start)
        sound = bits_under(values, start, np.inf) & bits_over(values, start, -np.inf)
        finite += bit_count(sound)
        for target in range(len(cuts)):
            low = bits_under(values, start, cuts[target, 1]) & sound
            high = bits_under(values, start, cuts[target, 2]) & sound
            below[target, 1] += bit_count(low)
            if cuts[target, 0] != cuts[target, 1]:
                below[target, 0] += bit_count(low & ~bits_under(values, start, cuts[target, 0]))
            if cuts[target, 2] != cuts[target, 3]:
                tied = bits_under(values, start, cuts[target, 3]) & sound & ~high
                below[target, 3] += bit_count(tied)
            bits, count = low ^ high, np.uint64(counts[target])
            stop = count + np.uint64(bit_count(bits))
            while True:  # Two at a time, needed or not, so that the loop's length is predictable.
                for _ in range(2):
                    kept[target, count] = values[np.uint64(start + (lowest_bit(bits) & WORD - 1))]
                    bits &= bits - 1
                    count += np.uint64(1)
                if count >= stop:
                    break
            counts[target] = stop
    return finite


@kernel()
def sieve(values: Floats, cuts: Floats, below: Ints, kept: Floats, counts: Ints) -> int:
    """For each row of four ascending `cuts`: count in `below` the finite values under each, and
    keep those between the middle two, with two places to spare. Gives the finite values' count.
    """
    finite = _sieve_words(values, cuts, below, kept, counts)
    finite += _sieve_words(_last_word(values), cuts, below, kept, counts)
    for target in range(len(cuts)):  # So far, the outer counts are of the ties at either end.
        below[target, 0] = below[target, 1] - below[target, 0]
        below[target, 2] = below[target, 1] + counts[target]
        below[target, 3] += below[target, 2]
    return finite


@kernel()
def sieve_groups(
    values: Floats, groups: Ints, cuts: Floats, below: Ints, rows: Ints, counts: Ints, finite: Ints
) -> None:
    """The same with `cuts`, `below` and `finite` for each group, and rows in place of values."""
    for row in range(len(values)):
        value, group = values[row], groups[row]
        if abs(value) <= LARGEST:
            finite[group] += 1
            for target in range(cuts.shape[1]):
                for cut in range(4):
                    below[group, target, cut] += value < cuts[group, target, cut]
                rows[target, counts[target]] = row
                counts[target] += cuts[group, target, 1] <= value < cuts[group, target, 2]


@kernel()
def outside(values: Floats, low: float, high: float, rows: Ints) -> int:
    """List in `rows`, which has a place to spare, the values under `low` or over `high`."""
    count, whole = 0, len(values) // WORD * WORD
    for start in range(0, whole, WORD):
        _read_ahead(values, start)
        bits = bits_under(values, start, low) | bits_over(values, start, high)
        stop = count + bit_count(bits)
        while True:
            rows[count] = start + lowest_bit(bits)
            bits &= bits - 1
            count += 1
            if count >= stop:
                break
        count = stop
    for row in range(whole, len(values)):
        rows[count] = row
        count += values[row] < low or values[row] > high
    return count
