"""NumPy arrays of one or two dimensions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from farout.arrays import Array, Ints
from farout.caching import cached_property
from farout.errors import InputError
from farout.tables.frames.native import LONE_COLUMN, NativeSource, of_one_frame
from farout.tables.patch import Patch
from farout.tables.source import FramePart

# An array of up to this many cells is copied, so that the caller may go on to edit it. For a
# larger one the copy would cost as much as a column method's whole scan.
COPIED_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class MatrixPart:
    """A part that methods can take as it is, without the copy that makes a frame of it."""

    matrix: Array
    names: Sequence[str]
    path: Path | None = None

    @property
    def rows(self) -> int:
        return len(self.matrix)

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        return self._part.read(columns)

    def lines(self, rows: Ints) -> Ints | None:
        return None

    def frame(self, rows: Ints | slice = slice(None)) -> pl.DataFrame:
        columns = np.ascontiguousarray(self.matrix[rows].T)
        return pl.DataFrame(dict(zip(self.names, columns, strict=True)))

    @cached_property
    def _part(self) -> FramePart:
        return FramePart(self.frame())


def open_numpy(given: Array) -> NativeSource:
    if given.size <= COPIED_CELLS:
        given = given.copy(order="K")
    if not given.dtype.isnative:
        given = given.astype(given.dtype.newbyteorder("="))
    if given.dtype.names:
        frame = pl.DataFrame(given)
        return of_one_frame(frame, lambda patch: patch.apply(frame).to_numpy(structured=True))
    matrix = _as_matrix(given)
    names = [LONE_COLUMN] if given.ndim == 1 else [str(at) for at in range(matrix.shape[1])]
    part = MatrixPart(matrix, names)

    def restore(patchers: Sequence[Callable[[pl.DataFrame], Patch]]) -> Array:
        treated = _patched(part, patchers[0](part.read()))
        if given.dtype.kind == "f" and treated.dtype.kind == "f":
            treated = treated.astype(given.dtype, copy=False)
        if np.ma.isMaskedArray(given):
            treated = np.ma.masked_where(treated != treated, treated)
        return treated[:, 0] if given.ndim == 1 and treated.shape[1] == 1 else treated

    schema = dict.fromkeys(names, pl.Series(matrix[:0].ravel()).dtype)
    return NativeSource(name="the array", schema=schema, parts=[part], restore=restore, bare=True)


def _as_matrix(given: Array) -> Array:
    if given.ndim not in (1, 2):
        raise InputError(f"An array needs one or two dimensions, not {given.ndim}.")
    if np.ma.isMaskedArray(given):
        given = np.ma.filled(given.astype(np.float64), np.nan)
    if given.dtype.kind in "cmM":
        raise InputError(f"The array must hold real numbers, not {given.dtype}.")
    if given.dtype.kind not in "biu" and given.dtype not in (np.float32, np.float64):
        try:
            given = given.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"The array must hold numbers ({error}). Use a frame.") from None
    return np.asarray(given)[:, None] if given.ndim == 1 else np.asarray(given)


def _patched(part: MatrixPart, patch: Patch) -> Array:
    # A blank among integers makes them floats, and a label makes everything an object.
    edits = {name: edit.values.to_numpy() for name, edit in patch.edits.items()}
    treated = part.matrix.astype(np.result_type(part.matrix, *{v.dtype for v in edits.values()}))
    for name, values in edits.items():
        treated[patch.edits[name].rows, part.names.index(name)] = values
    if patch.added is not None:  # An array can hold the flag, but not a reason's text.
        treated = np.column_stack([treated, patch.added.to_series().to_numpy()])
    return treated[patch.kept(len(treated))] if len(patch.drop.rows) else treated
