"""Hashes of cells that a state can keep: they depend on no library's version and no file format.

A row's hash is the sum of its cells' hashes, and a blank's is 0. So the order of the columns does
not matter, a new column leaves the rows that are blank in it as they were, and a cell can be taken
out again.
"""

import hashlib
from collections.abc import Iterable

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.engine.repeats import Hashes
from farout.tables.batch import as_cell_text
from farout.tables.source import as_floats, is_quantity, present, unnamed
from farout.tables.written import beside

# Floats hold every whole number up to this. Longer ones are names, and are hashed as text.
EXACT = 1e15


def of_rows(rows: pl.DataFrame, names: Iterable[str]) -> Hashes:
    total = np.zeros(rows.height, np.uint64)
    for name in names:
        total += _of_cells(name, present(rows.get_column(name)))
    return total


def of_last_zeros(rows: pl.DataFrame, key: Iterable[str]) -> Hashes:
    """What tells the key 1.10 from 1.1, which `of_rows` takes for one number."""
    total = np.zeros(rows.height, np.uint64)
    for name in key:
        cells = unnamed(rows.get_column(beside(name), default=rows.get_column(name)))
        if cells.dtype == pl.String:
            zeros = cells.str.extract(r"^[0-9]+\.[0-9]*[1-9](0+)$").str.len_bytes()
            total += of_numbers(beside(name), zeros.cast(pl.Float64).to_numpy())
    return total


def of_numbers(name: str, values: Floats) -> Hashes:
    bits = (values + 0.0).view(np.uint64)  # The sum turns -0 into 0.
    return np.where(np.isnan(values), np.uint64(0), _mixed(name, bits))


def _of_cells(name: str, cells: pl.Series) -> Hashes:
    if cells.dtype.is_float() or cells.dtype.is_decimal() or _is_exact(cells):
        return of_numbers(name, as_floats(cells).to_numpy())
    distinct = cells.drop_nulls().unique()
    texts = as_cell_text(distinct)
    hashes = _mixed(name, np.frombuffer(b"".join(map(_digest, texts)), "<u8"))
    # One batch may read as numbers the codes that another reads as text.
    numbers = texts.cast(pl.Float64, strict=False).to_numpy()
    hashes = np.where(np.abs(numbers) < EXACT, of_numbers(name, numbers), hashes)
    known = pl.DataFrame({"cell": distinct, "hash": hashes})
    found = pl.DataFrame({"cell": cells}).join(known, "cell", "left", maintain_order="left")
    return found["hash"].fill_null(0).to_numpy()


def _is_exact(cells: pl.Series) -> bool:
    return is_quantity(cells.dtype) and not (as_floats(cells).abs() >= EXACT).any()


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=8).digest()


def _mixed(name: str, bits: Hashes) -> Hashes:
    """The finaliser of SplitMix64, begun differently for each column."""
    bits = bits ^ np.uint64(int.from_bytes(_digest(name), "little"))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))
