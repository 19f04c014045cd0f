"""What the expert types, as the value that it stands for."""

import re

import numpy as np
import polars as pl

from farout.errors import OptionError
from farout.report.phrases import excerpt, spelled
from farout.tables.cells.durations import DurationStyle
from farout.tables.source import Source, as_floats


def typed_value(text: str, column: str, source: Source) -> float:
    text = str(text).strip()
    if column in source.durations:
        return _seconds(text)
    return _number(text, getattr(source, "decimal", ".") == ",")


def as_typed(value: float, column: str, source: Source) -> str:
    """Text that `typed_value` reads as exactly this value."""
    if column in source.durations:
        return spelled(value, 17, timed=True)
    text = str(np.float32(value) if source.schema[column] == pl.Float32 else value)
    return text.removesuffix(".0").replace(".", getattr(source, "decimal", "."))


def _number(text: str, comma: bool) -> float:
    """The page shows decimal points, so it always takes one. A comma is a decimal mark only where
    the table's is: 1,500 must not turn into 1.5."""
    mark, example = ("[.,]", "-12,5") if comma else (r"\.", "-12.5")
    if not re.fullmatch(rf"[-+]?(\d+({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?", text):
        raise OptionError(f'"{excerpt(text)}" is not a plain number, such as {example}.')
    if comma and re.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}", text):
        either = f"{text.replace('.', ',')} or {text.replace('.', '')}"
        raise OptionError(f"In this table a point may mark thousands. Type {either}.")
    return float(text.replace(",", "."))


def _seconds(text: str) -> float:
    """All three fields are needed, since 1:30 could be hours or minutes."""
    seconds: float | None = as_floats(DurationStyle().parse(pl.Series([text])))[0]
    if seconds is None or text.count(":") != 2:
        raise OptionError(f'"{excerpt(text)}" is not hours, minutes and seconds, such as 0:05:30.')
    return seconds
