"""Pieces of text that the plots and the pages share."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from farout.report.text_table import shortened
from farout.tables.cells.durations import DurationStyle
from farout.text import counted, listed, number, printable

NAME_LENGTH = 48


def excerpt(text: str, most: int = NAME_LENGTH) -> str:
    """The start of users' text, with invisible and direction-changing characters spelled out."""
    return shortened(printable(text[: most + 1]), most)


def place_of(finding: Mapping[str, Any]) -> str:
    """Where the user finds it: as in "line 59", or "position 57" if the table has no lines."""
    line = finding["line"]
    place = f"position {finding['row']}" if line is None else f"line {line}"
    return f"{excerpt(finding['file'])}, {place}" if finding.get("file") else place


def labelled(finding: Mapping[str, Any]) -> str:
    """As in "6270 (line 59)"."""
    return f"{spelled(finding['value'], 7, bool(finding.get('duration')))} ({place_of(finding)})"


def verdict_of(headline: str) -> tuple[str, str]:
    """A result's headline as its two sentences, without their full stops: table, then verdict."""
    table, _, verdict = headline.removesuffix(".").rpartition(". ")
    return table, verdict


def outcome_of(counts: Sequence[int], verb: str = "") -> str:
    """A treatment's counts, as in "3 cells changed and 1 row dropped"; empty if all are 0."""
    kinds = (("cell", "changed"), ("cell", "blanked"), ("row", "dropped"), ("row", "flagged"))
    each = zip(counts, kinds, strict=True)
    return listed([f"{counted(count, noun)} {verb}{done}" for count, (noun, done) in each if count])


def spelled(value: float | None, digits: int = 12, timed: bool = False) -> str:
    """If `timed`, the value is a duration in seconds, and is spelled as h:mm:ss."""
    if value is None:
        return ""
    if timed and math.isfinite(value):
        rounded = pl.Series([float(number(value, digits))])
        return DurationStyle().spell(rounded).item() or number(value)
    return number(value, digits)


def plausible(low: float | None, high: float | None, timed: bool = False) -> str:
    """A range, with enough digits to tell its ends apart."""
    if low is None:
        return "" if high is None else f"up to {spelled(high, 6, timed)}"
    if high is None:
        return f"from {spelled(low, 6, timed)}"
    digits = next((d for d in (4, 6, 9) if number(low, d - 1) != number(high, d - 1)), 6)
    return " to ".join(dict.fromkeys(spelled(end, digits, timed) for end in (low, high)))
