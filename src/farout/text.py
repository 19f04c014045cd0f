"""Numbers, counts and lists as they appear in sentences."""

import math
from collections.abc import Sequence


def number(value: float, digits: int = 6) -> str:
    """A number to a few significant digits, without rounding away whole units."""
    if not math.isfinite(value):
        return str(value)
    if 10**digits <= abs(value) * 10 < 1e16:
        return f"{value:.0f}"
    return f"{value + 0.0:.{digits}g}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """As in "1 row" and "1,200 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(words: Sequence[object], most: int = 6) -> str:
    """As in "x, y and z", or "x, y, z and 40 more"."""
    shown = [str(word) for word in words[:most]]
    if len(words) > most:
        shown.append(f"{len(words) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that a terminal cannot obey them."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or char in "\u00a0\u202f" else repr(char)[1:-1] for char in text
    )
