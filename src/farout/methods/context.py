"""Context: extra columns that say what each value of a measure should be, from other rows.

They are derived before a method sees the table, so that judging a row still needs that row alone.
"""

from farout.tables.batch import Batch
from farout.tables.layout import Column, Layout

PARTS = ("centre", "width", "mark")
"""What other rows expect, the usual size of a departure from it, and one of the marks below."""
ALONE, SHARED, AMONG_PEERS, EXPLAINED = range(4)
"""A departure is the row's own, or shared by other columns, or by other series; or an event, a
season or a trend explains the value."""
UNREST = Column("\0unrest", "context")
"""How unsettled the series is around a row, over all its measures."""


def context_columns(measure: str, source: str = "time") -> list[Column]:
    """`source` is what the other rows have in common with the measure's: time, or a group."""
    # No table's own column can have such a name.
    return [Column(f"\0{part} of {measure}", "context", holds=source) for part in PARTS]


def context_of(layout: Layout, measure: int) -> int | None:
    """The position of a measure's centre, which its width and mark follow."""
    return layout.positions.get(context_columns(layout.names[measure])[0].name)


def own_columns(layout: Layout) -> list[int]:
    return [at for at, column in enumerate(layout) if column.role != "context"]


def without_context(batch: Batch) -> Batch:
    own = own_columns(batch.layout)
    return batch if len(own) == len(batch.layout) else batch.select(own)
