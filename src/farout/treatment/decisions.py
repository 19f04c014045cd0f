"""An expert's decisions, and the file that keeps them: JSON Lines, in which later lines win."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias, get_args

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.engine.table import Table
from farout.errors import ColumnError, FaroutError, FormatError, OptionError, OutputError
from farout.findings.store import Findings
from farout.findings.table import SUBJECT
from farout.requiring import require_choice, require_count
from farout.tables.layout import Layout
from farout.treatment.decision import Action, Decision
from farout.treatment.matching import Matched, identify, match

FORMAT = 2
HEADER = {"farout": "decisions", "format": FORMAT}
# A kill can cut a long write short, so more than this is added to a copy that replaces the file.
MOST_APPENDED_BYTES = 16_384


class Scanned(Protocol):
    """What a decision needs of a scan's result."""

    table: Table
    roles: Layout
    found: Findings


class Decisions:
    """Decisions in force. Given a path, it reads the file if there is one, and each decision
    that is added is on disk before `add` returns."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = None if path is None else Path(path)
        self._current: dict[tuple[Any, ...], Decision] = {}
        self._torn_at: int | None = None
        self._format = FORMAT
        if self.path is not None and self.path.exists():
            self._remember(self._read(self.path))

    @classmethod
    def load(cls, decisions: "str | os.PathLike[str] | Decisions") -> "Decisions":
        """From a file that has to exist."""
        if isinstance(decisions, Decisions):
            return decisions
        if not isinstance(decisions, str | os.PathLike):
            raise OptionError("Give decisions as their file, or add them to a farout.Decisions().")
        if not Path(decisions).exists():
            raise FormatError(f"No decisions file {decisions}. `farout review` makes one.")
        return cls(decisions)

    def __iter__(self) -> Iterator[Decision]:
        return iter(self._current.values())

    def __len__(self) -> int:
        return len(self._current)

    def add(self, decisions: Iterable[Decision]) -> None:
        """All of them or, if the file cannot be written, none."""
        decisions = list(decisions)
        if self.path is not None:
            self._store(self.path, "".join(each.as_line() for each in decisions).encode())
        self._remember(decisions)

    def decide(
        self,
        result: Scanned,
        row: int,
        column: str | None,
        action: Action,
        value: float | None = None,
        note: str = "",
    ) -> Decision:
        """Add a decision on the row at this position of a scanned table."""
        layout = result.roles
        name = None if column is None else layout.names[layout.find(column)]
        if name and action in ("set", "blank") and not result.table.is_numeric(name):
            raise ColumnError(f'Cannot {action} "{name}": it does not hold numbers.')
        ((cells, copy),) = identify(result.table, [row])
        self.add([decision := Decision(cells, name, action, value, note, copy)])
        return decision

    def decide_event(
        self, result: Scanned, event: int, action: Action, note: str = ""
    ) -> list[Decision]:
        """Add the same decision on each finding of one of a scan's events."""
        require_choice("action", action, [each for each in get_args(Action) if each != "set"])
        require_count("event", event, 0, sum(result.found.event_counts.values()) - 1)
        own = pl.concat(each.filter(event=event)[SUBJECT] for each in result.found.in_rank_order())
        rows = zip(identify(result.table, own["row"].to_numpy()), own.iter_rows(), strict=True)
        made = [
            Decision(cells, column, action, None, note, copy, check=check)
            for (cells, copy), (_, column, check) in rows
        ]
        self.add(made)
        return made

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the decisions in force, without those that were replaced or withdrawn."""
        from farout.tables.files.atomic import atomically

        with atomically(Path(path)) as temporary:
            lines = [json.dumps(HEADER) + "\n", *(each.as_line() for each in self)]
            temporary.write_text("".join(lines), "utf-8", newline="\n")
        if Path(path) == self.path:
            self._torn_at, self._format = None, FORMAT

    def match(self, table: Table) -> Matched:
        return match(list(self), table)

    def labels(self, table: Any) -> Floats:
        """For `fit`: 1 for a row confirmed, changed or dropped, 0 for one kept, else NaN."""
        opened = Table.open(table)
        answers, labels = self.match(opened).answers, np.full(opened.rows, np.nan)
        labels[list(answers)] = list(answers.values())
        return labels

    def _remember(self, decisions: Sequence[Decision]) -> None:
        for decision in decisions:
            self._current.pop(decision.subject, None)
            if decision.action != "undecided":
                self._current[decision.subject] = decision

    def _read(self, path: Path) -> list[Decision]:
        try:
            content = path.read_bytes()
        except OSError as error:
            raise FormatError(f"Cannot read {path}: {error.strerror}.") from None
        decisions, lines = [], content.split(b"\n")
        for number, line in enumerate(lines, 1):
            try:
                if number == 1 and content:
                    self._format = _format_of(line, path)
                elif line.strip():
                    decisions.append(Decision(**{"column": None} | json.loads(line)))
            except FormatError:
                raise
            except (FaroutError, TypeError, ValueError) as error:
                if number < len(lines) or isinstance(error, FaroutError | TypeError):
                    raise FormatError(f"In {path.name}, line {number}: {error}") from None
                self._torn_at = len(content) - len(line)  # A crash cut the last line short.
        if self._format == 1:
            return [replace(each, run=each.column is not None) for each in decisions]
        return decisions

    def _store(self, path: Path, lines: bytes) -> None:
        from farout.tables.files.atomic import atomically

        if not path.exists() or not path.stat().st_size or (lines and self._format < FORMAT):
            self.save(path)
        try:
            if len(lines) <= MOST_APPENDED_BYTES:
                self._append(path, lines)
            else:
                with atomically(path) as draft:
                    self._append(shutil.copyfile(path, draft), lines)
        except OSError as error:
            raise OutputError(f"Cannot add to {path}: {error.strerror}.") from None
        self._torn_at = None

    def _append(self, path: Path, lines: bytes) -> None:
        with path.open("ab+", buffering=0) as file:
            end = file.truncate(file.tell() if self._torn_at is None else self._torn_at)
            file.seek(end - 1)
            data = memoryview((b"" if file.read(1) == b"\n" else b"\n") + lines)
            try:
                while data:
                    data = data[file.write(data) :]
                os.fsync(file.fileno())
            except BaseException:
                self._torn_at = end
                with suppress(OSError):  # If this fails too, the next addition cuts them off.
                    file.truncate(end)
                    self._torn_at = None
                raise


DecisionsLike: TypeAlias = str | os.PathLike[str] | Decisions | None


def _format_of(line: bytes, path: Path) -> int:
    try:
        header = json.loads(line)
    except ValueError:
        header = None
    if not isinstance(header, dict) or header.get("farout") != "decisions":
        raise FormatError(f"{path.name} is not a file of farout's decisions.")
    if header.get("format") not in range(1, FORMAT + 1):
        raise FormatError(
            f"{path.name} has format {header.get('format')}, and this farout reads up to "
            f"{FORMAT}. Upgrade farout."
        )
    return int(header["format"])
