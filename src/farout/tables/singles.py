"""Numbers in single precision, as the decimals that they print as.

The 52.6 of a Float32 column is 52.599998 in binary. Judged as that, it would have no last digit to
mistype, break a minimum of 52.6, and give other findings than the same table does as a CSV.
"""

from functools import cache

import numpy as np
import polars as pl

from farout.arrays import Array, Floats

# Up to this many cells are printed and parsed. More are rounded, a block that stays in cache at a
# time, which gives the same and is many times quicker.
PRINTED_CELLS, BLOCK_CELLS = 256, 1 << 14
# With more places than this, scaling by their power of ten would no longer be exact.
MOST_PLACES = 11


def as_printed(values: Array) -> Floats:
    """In double precision, in the same shape."""
    if values.dtype != np.float32:
        return values.astype(np.float64, copy=False)
    if values.flags.f_contiguous and not values.flags.c_contiguous:
        return as_printed(values.T).T
    cells = values.ravel()
    if len(cells) <= PRINTED_CELLS:
        return _parsed(cells).reshape(values.shape)
    printed = np.empty(len(cells))
    with np.errstate(invalid="ignore"):
        for start in range(0, len(cells), BLOCK_CELLS):
            printed[start : start + BLOCK_CELLS] = _rounded(cells[start : start + BLOCK_CELLS])
    return printed.reshape(values.shape)


def _parsed(cells: Array) -> Floats:
    return pl.Series(cells).cast(pl.String).cast(pl.Float64).to_numpy(writable=True)


def _rounded(cells: Array) -> Floats:
    """At most one decimal of the coarse step rounds to a cell, and one of the fine step does."""
    exact, scale = cells.astype(np.float64), _scales()[cells.view(np.uint32) >> 23 & 0xFF]
    coarse, fine = (np.rint(exact * each) / each for each in (scale, 10 * scale))
    printed: Floats = np.where(coarse.astype(np.float32) == cells, coarse, fine)
    if len(rest := np.flatnonzero((printed.astype(np.float32) != cells) & (cells == cells))):
        printed[rest] = _parsed(cells[rest])
    return printed


@cache
def _scales() -> Floats:
    """For each binary exponent, one over the finest decimal step that is no finer than its own.
    NaN for the very large and the very small."""
    places = np.floor((150 - np.arange(256)) * np.log10(2))
    places[0] = 0  # Zero.
    return np.where((places >= 0) & (places <= MOST_PLACES), 10**places, np.nan)
