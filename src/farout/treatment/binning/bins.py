"""The bins of a table, and the file that keeps them for new data."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np
import polars as pl

from farout.arrays import Array
from farout.engine.grouping import Grouping
from farout.errors import FormatError, InputError
from farout.tables.files.atomic import atomically
from farout.treatment.binning.column import Binning, ColumnBins

FORMAT, KIND = 1, "farout bins"
ARRAYS = ("low", "high", "count", "minimum", "maximum", "mean", "median")


@dataclass(frozen=True, eq=False)
class Bins(Mapping[str, ColumnBins]):
    """Each smoothed column's bins, by its name. Pass it as `bins` to smooth new data alike."""

    columns: Mapping[str, ColumnBins]
    grouping: Grouping | None = None

    def __getitem__(self, name: str) -> ColumnBins:
        return self.columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def __repr__(self) -> str:
        return repr(self.frame())

    def frame(self) -> pl.DataFrame:
        """One row for each bin of each column and group."""
        labels = (
            pl.Series([None], dtype=pl.String) if self.grouping is None else self.grouping.labels
        )
        frames = []
        for name, bins in self.items():
            group, number = np.nonzero(bins.real)
            figures = {key: getattr(bins, key)[bins.real] for key in ARRAYS}
            frame = pl.DataFrame(
                {
                    "column": pl.repeat(name, len(group), dtype=pl.String, eager=True),
                    "group": labels.gather(group),
                    "bin": number,
                    **figures,
                    "label": bins.labels.filter(bins.real.ravel()),
                }
            )
            frames.append(frame.rename({"minimum": "min", "maximum": "max"}).fill_nan(None))
        return pl.concat(frames)

    def save(self, path: str | os.PathLike[str]) -> None:
        stored = {
            "kind": KIND,
            "format": FORMAT,
            "by": self.grouping.columns if self.grouping else [],
            "groups": self.grouping.keys if self.grouping else [],
            "columns": {
                name: {"binning": bins.binning}
                | {key: _plain(getattr(bins, key)) for key in ARRAYS}
                for name, bins in self.items()
            },
        }
        with atomically(Path(path)) as draft:
            draft.write_text(json.dumps(stored) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Bins":
        try:
            text = Path(path).read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read the bins in {path}: {error.strerror}.") from error
        try:
            stored = json.loads(text)
            if stored["kind"] == KIND and stored["format"] > FORMAT:
                raise FormatError(f"The bins in {path} are from a newer farout. Upgrade it.")
            by, keys = (tuple(map(str, stored[key])) for key in ("by", "groups"))
            if stored["kind"] != KIND or not stored["columns"] or len(set(keys)) < len(keys):
                raise ValueError
            columns = {n: _column(c, len(keys) if by else 1) for n, c in stored["columns"].items()}
        except FormatError:
            raise
        except (
            ValueError,
            TypeError,
            LookupError,
            AttributeError,
            OverflowError,
            RecursionError,
        ) as error:
            raise FormatError(f"{path} is damaged or holds no bins. Save them again.") from error
        return cls(columns, Grouping(by, keys) if by else None)


def _plain(array: Array) -> Any:
    """JSON has no word for infinity or NaN, so they are spelled as text."""
    plain, odd = array.astype(object), ~np.isfinite(array)
    plain[odd] = array[odd].astype(str)
    return plain.tolist()


def _column(stored: Any, groups: int) -> ColumnBins:
    arrays = {key: np.array(stored[key], np.int64 if key == "count" else float) for key in ARRAYS}
    bins = ColumnBins(binning=stored["binning"], **arrays)
    if not (
        bins.binning in get_args(Binning)
        and {array.shape for array in arrays.values()} == {(groups, bins.low.shape[1] or 1)}
        and np.array_equal(bins.low <= bins.high, bins.real)
        and (bins.low[:, 1:] == bins.high[:, :-1])[bins.real[:, 1:]].all()
    ):
        raise ValueError("the bins do not follow one another")
    return bins
