"""What every kind of in-memory table has in common."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from farout.tables.patch import Patch
from farout.tables.source import FramePart, Source

LONE_COLUMN = "value"
"""The name of the one column of a list or series that has none."""


@dataclass(frozen=True, kw_only=True)
class NativeSource(Source):
    restore: Callable[[Sequence[Callable[[pl.DataFrame], Patch]]], Any]
    """A copy of the caller's own table with each part's patch applied."""
    present: Callable[[pl.DataFrame], Any] = lambda frame: frame
    """Findings and other tables that farout makes, as the kind of frame the caller works in."""
    bare: bool = False
    """Just numbers, with no names to go by: every column counts."""


@dataclass(frozen=True, kw_only=True)
class CopiedPart(FramePart):
    """A frame made for judging from the caller's own table."""

    own: Callable[[], Any]
    """That table's cells in Arrow."""

    def arrow(self, frame: pl.DataFrame) -> Any:
        return self.own()


def of_one_frame(
    frame: pl.DataFrame,
    patched: Callable[[Patch], Any],
    own: Callable[[], Any] | None = None,
    **more: Any,
) -> NativeSource:
    return NativeSource(
        name="the table",
        schema=frame.schema,
        parts=[FramePart(frame) if own is None else CopiedPart(frame, own=own)],
        restore=lambda patchers: patched(patchers[0](frame)),
        **more,
    )


def distinct(names: Iterable[object], taken: Iterable[str] = ()) -> list[str]:
    """Names as text, with _2, _3 and so on after any that is already in use."""
    seen, chosen = set(taken), []
    for name in map(str, names):
        unique, copy = name, 1
        while unique in seen:
            copy += 1
            unique = f"{name}_{copy}"
        seen.add(unique)
        chosen.append(unique)
    return chosen
