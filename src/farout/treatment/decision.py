"""One decision by an expert, on a cell or a row."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from farout.caching import cached_property
from farout.errors import OptionError
from farout.requiring import require_choice, require_count

Action: TypeAlias = Literal["keep", "confirm", "set", "blank", "drop", "undecided"]
About: TypeAlias = tuple[str | None, str | None]
"""The column and the check: what in a row a decision or a finding is about."""
WHOLE_ROW: About = (None, None)


@dataclass(frozen=True)
class Decision:
    row: Mapping[str, Any]
    """The row's cells by column name: all of them, or enough to tell it from every other."""
    column: str | None
    """The cell that was decided on; None for the row as a whole."""
    action: Action
    """"confirm" leaves a true anomaly as it is, and "undecided" withdraws an earlier decision."""
    value: float | None = None
    note: str = ""
    copy: int = 0
    """Which one, counted from 0, among rows that are equal in every cell."""
    run: bool = False
    """Whether it also stands for the run that starts at this cell, if one does, as all decisions
    in a file of format 1 do."""
    check: str | None = None
    """With no column, which of the findings on the row as a whole; None stands for all of them."""

    def __post_init__(self) -> None:
        require_choice("action", self.action, get_args(Action))
        require_count("copy", self.copy, 0, 2**62)
        if not isinstance(self.row, Mapping) or not self.row:
            raise OptionError('A decision names its row by cells, as in {"id": 7}.')
        if not isinstance(self.note, str) or not isinstance(self.column, str | None):
            raise OptionError("A decision's column and note are text.")
        if not (self.check is None or (isinstance(self.check, str) and self.column is None)):
            raise OptionError("A decision's check is text, and goes with no column.")
        if self.action in ("set", "blank") and self.column is None:
            raise OptionError(
                f'"{self.action}" needs a column; a whole row is kept, confirmed or dropped.'
            )
        number = isinstance(self.value, int | float | np.number) and not isinstance(
            self.value, bool
        )
        if self.action == "set" and not (number and math.isfinite(self.value or 0)):
            raise OptionError(f'"set" needs a finite number, not {self.value!r}.')

    @property
    def about(self) -> About:
        return self.column, self.check

    @cached_property
    def subject(self) -> tuple[Any, ...]:
        """What was decided on. A later decision with the same subject replaces this one."""
        return (
            frozenset((name, str(cell)) for name, cell in self.row.items()),
            self.copy,
            self.about,
        )

    def as_line(self) -> str:
        value = None if self.action != "set" else float(self.value or 0)
        optional = {"value": value, "note": self.note or None, "copy": self.copy or None}
        optional |= {"run": self.run or None, "check": self.check}
        entry: dict[str, Any] = {"action": self.action, "column": self.column}
        entry |= {name: each for name, each in optional.items() if each is not None}
        return json.dumps(entry | {"row": dict(self.row)}, ensure_ascii=False, default=str) + "\n"
