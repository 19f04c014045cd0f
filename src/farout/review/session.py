"""A review from start to end: its two files, and a new desk whenever they change the findings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from farout.errors import OptionError
from farout.report.cards import Plain
from farout.result import Result
from farout.review.desk import Desk
from farout.review.listing import Filter
from farout.review.rulebook import Rulebook
from farout.rules.amending import Amendment, amended
from farout.treatment.decisions import Decisions

Stamp = tuple[int, int] | None


class _Step(NamedTuple):
    """The way to the other side of a change to the rules."""

    desk: Desk
    content: bytes | None
    """Of the rules file there; None if there is none."""
    expected: bytes | None
    """Of the rules file on this side."""
    edits: int
    """Those of the ledger on this side, when the review came here."""


class Session:
    def __init__(self, result: Result, decisions: Path, rules: Path) -> None:
        self.decisions, self.path, self.rules = Decisions(decisions), decisions, rules
        self.rulebook = Rulebook(rules, result)
        self.desk = Desk(result, self.decisions)
        self.scan = 0
        """Rises with each new desk, on which entries have other numbers."""
        self._back: list[_Step] = []
        self._forward: list[_Step] = []
        self._lock, self._stamps = Lock(), self._stamped()

    @property
    def revision(self) -> str:
        """Changes whenever the page should look again."""
        behind = not self._lock.locked() and self._stamps != self._stamped()
        return f"{self.scan}.{self.desk.revision}" + "+" * behind

    @property
    def can_undo(self) -> bool:
        return self.desk.ledger.can_undo or bool(self._back)

    @property
    def can_redo(self) -> bool:
        ledger = self.desk.ledger
        return ledger.can_redo or bool(self._forward and self._forward[-1].edits == ledger.edits)

    @property
    def takes_rules(self) -> bool:
        """A model keeps the rules that it was fitted with."""
        return not self.desk.result.by_model

    @contextmanager
    def turn(self) -> Iterator[Desk]:
        """One request at a time, on what the two files hold, whoever last wrote to them."""
        with self._lock:
            if self._stamps != (stamps := self._stamped()):
                result = self.desk.result
                if stamps[1] != self._stamps[1]:
                    result = self.rulebook.scanned(self.rulebook.content())
                self.decisions, self._back, self._forward = Decisions(self.path), [], []
                self._move_to(Desk(result, self.decisions))
            try:
                yield self.desk
            finally:
                self._stamps = self._stamped()

    def add_rules(self, amendments: Sequence[Amendment]) -> None:
        """Saves them in the rules file, and scans again under them."""
        if not (self.takes_rules and amendments):
            raise OptionError("There is no rule to save here.")
        names = self.desk.result.roles.names
        self._change_rules(amended(self.rulebook.content(), amendments, names))

    def remove_rule(self, number: int) -> None:
        if not self.takes_rules:
            raise OptionError("A model keeps the rules that it was fitted with.")
        self._change_rules(self.rulebook.without(number))

    def undo(self, wanted: Filter) -> Plain:
        if self.desk.ledger.can_undo or not self._back:
            return self.desk.undo(wanted)
        self._step(self._back, self._forward)
        return self.desk.view(Filter()) | {"said": f"Undid the change to {self.rules.name}."}

    def redo(self, wanted: Filter) -> Plain:
        if self.desk.ledger.can_redo or not self.can_redo:
            return self.desk.redo(wanted)
        self._step(self._forward, self._back)
        return self.desk.view(Filter()) | {"said": f"Redid the change to {self.rules.name}."}

    def _change_rules(self, content: bytes) -> None:
        desk = Desk(self.rulebook.scanned(content), self.decisions)
        step, left = _Step(desk, content, self.rulebook.content(), 0), self.desk
        self._step([step], self._back)
        left.ledger.forget_undone()
        self._forward = []

    def _step(self, steps: list[_Step], returns: list[_Step]) -> None:
        desk, content, expected, _ = steps[-1]
        if self.rulebook.content() != expected:
            raise OptionError(f"{self.rules.name} was edited since. Change the rule there.")
        self.rulebook.write(content)
        steps.pop()
        returns.append(_Step(self.desk, expected, content, desk.ledger.edits))
        self._move_to(desk)

    def _move_to(self, desk: Desk) -> None:
        self.desk, self.scan = desk, self.scan + 1

    def _stamped(self) -> tuple[Stamp, Stamp]:
        return _stamp(self.path), _stamp(self.rules) if self.takes_rules else None


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
