"""The plain facts that a watch carries from one run to the next, which are stored as JSON."""

import zlib
from dataclasses import asdict, dataclass, field
from typing import Any

from farout.models.shifts.evidence import Shift, ShiftKind
from farout.watching.state import State

MOST_EMPTIES = 400


@dataclass
class OpenShift:
    """One that was told, and that the latest batch still shows."""

    number: int
    column: str | None
    kind: ShiftKind
    reason: str
    run: int
    """That told it."""
    period: int
    """In which it began."""
    sizes: dict[str, float]
    """How far each statistic had then departed."""
    periods: list[int] = field(default_factory=list)
    """The latest that show it."""

    @property
    def shift(self) -> Shift:
        return Shift(self.column, self.kind, self.reason)

    @property
    def since(self) -> str:
        return f"Since run {self.run}: {self.reason}"


@dataclass
class Progress:
    options: dict[str, Any]
    """As they were last given."""
    key: list[str] = field(default_factory=list)
    """Empty if rows are known by their content."""
    unique: bool = False
    """Whether no two rows of the first table shared their key."""
    last_key: int | None = None
    """The highest so far, if the key counts the rows as they come."""
    columns: list[str] = field(default_factory=list)
    """All that the table has had."""
    retired: list[str] = field(default_factory=list)
    """Those whose loss was accepted."""
    hashed: list[str] = field(default_factory=list)
    """Those by which the last run knew its rows."""
    measures: list[str] = field(default_factory=list)
    """Those whose cells are remembered, in their stored order. The list only grows."""
    source: dict[str, Any] = field(default_factory=dict)
    """The table's `name`, and what its source says of its columns."""
    timeline: dict[str, Any] | None = None
    """`time` and `series`, if the rows form series."""
    newest: int = 0
    """The latest period that has rows. Without dates, periods count the batches."""
    full_at: float = 0.0
    """The share of a period after which most of its rows have come."""
    arrivals: int = 0
    """The runs that have had rows to judge."""
    ran: float = 0.0
    """When the last run was, in seconds since 1970."""
    arrived: list[float] = field(default_factory=list)
    """When the latest runs were that brought a new period."""
    brought: list[int] = field(default_factory=list)
    """How many periods each of those brought."""
    filled: list[float] = field(default_factory=list)
    """How much of its newest period each of the latest runs proved to have had."""
    empties: list[int] = field(default_factory=list)
    """Checksums of the names of the empty tables that were given since a new period came."""
    skips_shut: bool = False
    """Whether the last period that is regularly shut, such as a Sunday, brought no empty table."""
    unfitted: int = 0
    """The sound rows that have come since the model was fitted."""
    answers: str = ""
    """The digest of the decisions that the model of an expert's answers was fitted to, if any."""
    changes: dict[str, list[float]] = field(default_factory=dict)
    """The sizes of the latest changes to each measure's cells."""
    shifts: list[OpenShift] = field(default_factory=list)
    shifts_told: int = 0
    ignored: list[str] = field(default_factory=list)
    """Those that the options leave out."""

    @property
    def compared(self) -> list[str]:
        """The columns in which a change makes a row a changed one."""
        return [name for name in self.columns if name not in self.ignored]

    def given_empty(self, name: str) -> None:
        """The same table again is a second run, and not a second load."""
        self.empties = sorted({*self.empties, zlib.crc32(name.encode(errors="replace"))})[
            :MOST_EMPTIES
        ]

    @classmethod
    def stored(cls, state: State) -> "Progress":
        facts = state.json("progress")
        return cls(**facts | {"shifts": [OpenShift(**each) for each in facts["shifts"]]})

    def store(self, state: State) -> None:
        state.store("progress", asdict(self))
