"""Columns of text for a terminal, in which users' text cannot act as control codes."""

import textwrap
from collections.abc import Iterator, Sequence

from farout.text import printable

# The last column is wrapped only if that leaves it this much room.
NARROWEST_WRAP = 30


def shortened(text: str, most: int = 28) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def aligned(
    header: Sequence[str], rows: Sequence[Sequence[str]], sides: str, width: int | None = None
) -> Iterator[str]:
    """`sides` has < or > for each column. The last column wraps to fit in `width`."""
    from rich.cells import cell_len

    table = [[printable(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    indent = 1 + sum(widths[:-1]) + 2 * (len(widths) - 1)
    room = 0 if width is None else width - indent
    for row in table:
        padded = [
            cell + " " * (size - cell_len(cell))
            if side == "<"
            else " " * (size - cell_len(cell)) + cell
            for cell, size, side in zip(row, widths, sides, strict=True)
        ]
        wrapped = textwrap.wrap(row[-1], room) if room >= NARROWEST_WRAP else []
        first, *more = wrapped or [padded[-1]]
        yield (" " + "  ".join([*padded[:-1], first])).rstrip()
        yield from (" " * indent + line for line in more)
