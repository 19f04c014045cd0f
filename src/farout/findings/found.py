"""Findings as a method gives them: columns of arrays, with sentences left for later."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
import polars as pl

from farout.arrays import Array, Bools, Floats, Ints

Kind: TypeAlias = Literal["value", "relation", "time", "row"]
Assessment: TypeAlias = Literal["wrong", "suspect", "extreme"]
ASSESSMENTS: tuple[Assessment, ...] = get_args(Assessment)
"""From the surest error to the value that may well be true."""

MISSING_CODE = "missing-code"
"""The cause whose correction is a blank when there is no suggestion."""
TOTAL = "total"
"""The cause of a total that is not the sum of its rows. Only that sum may take its place."""
CAUSES = (
    *(MISSING_CODE, "decimal-slip", "sign", "swap", "unit", "copy", "formula"),
    *("typo", "decrease", "scale", "spike", "level-shift", "stuck", "noise", "drift"),
    *(TOTAL, "impossible", "check", "duplicate"),
)
MOST_ALTERNATIVES = 3
METHOD = "method"
"""The `check` of the finding that a method makes on a row as a whole."""

TOP_SCORE = 1e30
"""Scores are finite: this is the score of an infinite value."""
INFINITE_REASON = "{column} is {value}, which no measurement can be."


class Choice(NamedTuple):
    """One of a few strings for each finding: `options[picks[i]]`."""

    options: Sequence[str | None]
    picks: Array


Words: TypeAlias = str | Choice | None
Numbers: TypeAlias = float | Floats


class Event(NamedTuple):
    """What some findings have in common. Findings with an equal name and number are one event,
    whichever `Found`, column or batch they come from. A single value stands for all of them."""

    name: Words
    """Any text, which is never shown. None leaves a finding as an event of its own."""
    number: float | Array = 0
    """Tells apart the events of one name, such as by the code, or by the run's first time."""
    within: Literal["table", "group", "row"] | Choice = "table"
    """With "group", each group of `by` has its own events; with "row", each row has."""
    reason: Words = None
    """The event's sentence, as a template that is filled from its worst finding. It may also use
    {rows} ("3,694 rows") and {columns} ("a and b"). None gives that finding's own sentence."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Found:
    """Some findings in one batch. A single value stands for all of them; NaN means none.

    A method gives at most one finding for a cell, and at most one `row` finding for a row. Rules
    add a `row` finding for each check or key that the row breaks.
    """

    row: Ints
    """Positions in the batch."""
    kind: Kind | Choice
    score: Numbers
    """Finite, and comparable across all that one method finds."""
    far: bool | Bools
    reason: str | Choice
    """One plain sentence as a template. Its slots are {column}, {value}, {expected}, {low},
    {high}, {suggestion}, {alternatives}, {score}, {figure} and {quoted}. Pass users' text through
    `verbatim`."""
    assessment: Assessment | Choice = "extreme"
    column: Words = None
    value: Numbers = np.nan
    expected: Numbers = np.nan
    low: Numbers = np.nan
    high: Numbers = np.nan
    cause: Words = None
    suggestion: Numbers = np.nan
    alternatives: Floats | None = None
    """A row for each finding, of up to three values that would fit: likeliest first, then NaN."""
    figure: Numbers = np.nan
    """Any other number that the reason needs."""
    quoted: pl.DataFrame | None = None
    """Cells of each finding's row, for the reason to quote by name."""
    against: Words = None
    """The column that shows the finding best in a plot: the main predictor of a `relation`
    finding's cell, or the column that contributes most to a `row` finding."""
    check: str = METHOD
    """Tells a finding with no column from the row's others: the check or key that it breaks.
    Decisions store it."""
    event: Event | None = None
    """None makes each finding an event of its own."""
    treatable: bool | Bools = True
    """False for a finding that marks a place whose cell is sound, such as the step to a new level.
    It can be flagged and decided on, but no treatment changes or drops it."""

    def says(self, field: str, word: str) -> Bools:
        """For each finding, whether one of its fields of words is this word."""
        words: Words = getattr(self, field)
        if isinstance(words, Choice):
            options = np.array([each == word for each in words.options], np.bool_)
            return np.broadcast_to(options[words.picks.astype(np.int64)], len(self.row))
        return np.full(len(self.row), words == word)

    def take(self, kept: Bools) -> "Found":
        def part(value: Any) -> Any:
            if isinstance(value, Choice):
                return Choice(value.options, value.picks[kept])
            if isinstance(value, Event):
                return Event(*map(part, value))
            if isinstance(value, pl.DataFrame):
                return value.filter(kept)
            return value[kept] if isinstance(value, np.ndarray) and value.ndim else value

        return Found(**{name: part(value) for name, value in vars(self).items()})


def shortlist(found: Sequence[Found], most: int) -> list[Found]:
    """All the findings that may be doubted or have a cause, and the `most` worst others."""
    plain = [
        each
        for each in found
        if each.cause is None and each.event is None
        if each.assessment == "extreme" and np.ndim(each.score)
    ]
    scores = np.concatenate([np.empty(0), *(each.score for each in plain)])
    if len(scores) <= most + 1:
        return list(found)
    least = np.partition(scores, -most - 1)[-most - 1]
    return [each.take(np.asarray(each.score >= least)) if each in plain else each for each in found]


def verbatim(text: str) -> str:
    """Users' text, made safe to stand in a reason's template."""
    return text.replace("{", "{{").replace("}", "}}")
