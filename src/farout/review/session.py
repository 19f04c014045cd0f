"""A review from start to end: its two files, and a new desk whenever they change the findings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from farout.errors import OptionError, OutputError
from farout.report.cards import Plain
from farout.result import Result
from farout.review.desk import Desk
from farout.review.listing import Filter
from farout.rules.amending import Amendment, amended
from farout.rules.reading import rules_for
from farout.rules.rule import Rule
from farout.tables.files.atomic import atomically, refuse_inputs
from farout.treatment.decisions import Decisions


class _BeforeRule(NamedTuple):
    desk: Desk
    content: bytes | None
    """Of the rules file; None if there was none."""
    saved: bytes


class Session:
    def __init__(self, result: Result, decisions: Path, rules: Path) -> None:
        self.decisions, self.path, self.rules = Decisions(decisions), decisions, rules
        self.desk = Desk(result, self.decisions)
        self.scan = 0
        """Rises with each new desk, on which entries have other numbers."""
        self._before: list[_BeforeRule] = []
        self._lock, self._stamp = Lock(), self._stamped()

    @property
    def revision(self) -> str:
        """Changes whenever the page should look again."""
        behind = not self._lock.locked() and self._stamp != self._stamped()
        return f"{self.scan}.{self.desk.revision}" + "+" * behind

    @property
    def can_undo(self) -> bool:
        return self.desk.ledger.can_undo or bool(self._before)

    @property
    def takes_rules(self) -> bool:
        """A model keeps the rules that it was fitted with."""
        return not self.desk.result.by_model

    @contextmanager
    def turn(self) -> Iterator[Desk]:
        """One request at a time, on what the decisions file holds, whoever last wrote to it."""
        with self._lock:
            if self._stamp != self._stamped():
                self.decisions, self._before = Decisions(self.path), []
                self._move_to(Desk(self.desk.result, self.decisions))
            try:
                yield self.desk
            finally:
                self._stamp = self._stamped()

    def add_rules(self, amendments: Sequence[Amendment]) -> None:
        """Saves them in the rules file, and scans again under them."""
        result = self.desk.result
        if not (self.takes_rules and amendments):
            raise OptionError("There is no rule to save here.")
        refuse_inputs(self.rules, result.table.source)
        desk, content = Desk(_under(result, amendments), self.decisions), self._rules_content()
        self._write_rules(saved := amended(content, amendments, result.roles.names))
        self._before.append(_BeforeRule(self.desk, content, saved))
        self._move_to(desk)

    def undo(self, wanted: Filter) -> Plain:
        if self.desk.ledger.can_undo or not self._before:
            return self.desk.undo(wanted)
        desk, content, saved = self._before[-1]
        if self._rules_content() != saved:
            raise OptionError(f"{self.rules.name} was edited since. Remove the rule there.")
        self._write_rules(content)
        self._before.pop()
        self._move_to(desk)
        return desk.view(wanted) | {"said": f"Took the rule out of {self.rules.name}."}

    def _move_to(self, desk: Desk) -> None:
        self.desk, self.scan = desk, self.scan + 1

    def _stamped(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns

    def _rules_content(self) -> bytes | None:
        try:
            return self.rules.read_bytes() if self.rules.exists() else None
        except OSError as error:
            raise OutputError(f"Cannot read {self.rules}: {error.strerror}.") from None

    def _write_rules(self, content: bytes | None) -> None:
        if content is None:
            self.rules.unlink()
            return
        with atomically(self.rules) as draft:
            draft.write_bytes(content)
            rules_for(draft, self.desk.result.table)  # A file that would not open is not kept.


def _under(result: Result, amendments: Sequence[Amendment]) -> Result:
    """The same scan, with these added to its rules."""
    rules = {rule.column: rule for rule in result.rules}
    for column, key, entry in amendments:
        (read,), _ = rules_for({"columns": {column: {key: [entry]}}}, result.table)
        rule = rules.get(column, Rule(column))
        entries = {key: getattr(rule.bounds, key) + getattr(read.bounds, key)}
        rules[column] = replace(rule, bounds=replace(rule.bounds, **entries))
    prepared = replace(result.prepared, rules=tuple(rules.values()))
    return Result(prepared, prepared.fit_to_scan())
