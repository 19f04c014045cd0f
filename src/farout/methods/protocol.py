"""What every method is: options that `fit` to plain data, which then judges any batch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, TypeAlias, TypeVar

import numpy as np
import polars as pl

from farout.arrays import Array, Floats, Ints
from farout.engine.data import Data
from farout.errors import InputError
from farout.findings.found import INFINITE_REASON, TOP_SCORE, Assessment, Choice, Found
from farout.tables.batch import Batch
from farout.tables.layout import Layout, Role

T = TypeVar("T")

Labels: TypeAlias = Array | Callable[[], Array]
"""A value for each row, or a picklable way to work them out if they are ever asked for."""


def realised(labels: Labels) -> Array:
    return labels() if callable(labels) else labels


@dataclass(frozen=True, eq=False)
class Verdict:
    found: Sequence[Found]
    scores: Floats | None = None
    """Each row's score, where judging worked it out anyway."""
    labels: Mapping[str, Labels] = field(default_factory=dict)
    """Anything else that the method knows of each row, such as its "cluster"."""


class Recalled(NamedTuple):
    """Findings that are worked out when they are asked for, so that they wait in little room."""

    rows: Ints
    found: Callable[[], Sequence[Found]]


@dataclass(frozen=True)
class Question:
    """A value that fills part of a column and may or may not stand for missing."""

    column: str
    value: float
    text: str


class MainFit(NamedTuple):
    """A fit that the scan's own method made, as opposed to a rule's."""

    fit: "Fitted"
    layout: Layout
    """The columns that it reads."""
    group: int | None
    """None if it judges every row."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Fitted(ABC):
    """What a method learned, as a frozen dataclass of plain data.

    Fields hold arrays, numbers, strings, None, tuples of those, mappings from strings to those,
    and dataclasses of those. That is all that saving a model or sending it to a worker needs.
    """

    notes: tuple[str, ...] = ()
    """What the user should know about the fit, a sentence each."""
    questions: tuple[Question, ...] = ()
    picked: Mapping[str, float | str] = field(default_factory=dict)
    """The options that were left out and picked from the data."""

    finds_infinity: ClassVar[bool] = False
    """Whether `judge` reports infinite cells itself. If not, `verdict` adds them."""

    @abstractmethod
    def judge(self, batch: Batch) -> Verdict:
        """The findings. Pure: a row's verdict does not depend on the rest of its batch."""

    @abstractmethod
    def score(self, batch: Batch) -> Floats:
        """A finite score for each row, higher being more outlying, and as pure as `judge`."""

    @abstractmethod
    def check(self, layout: Layout) -> None:
        """Raise ValueError unless every shape and index is sound. Run on a loaded model."""

    def limits(self, layout: Layout) -> pl.DataFrame | None:
        """Each column's `column`, `low`, `high` and statistics, if the method has any."""
        return None

    def residuals(self, batch: Batch) -> Floats:
        """Rows by columns: how far each cell is from what the method expects of it, in widths,
        and with its sign. NaN where it expects nothing. As pure as `judge`."""
        return np.full((len(batch), len(batch.layout)), np.nan)

    def recalled(self, data: Data) -> Sequence[Recalled] | None:
        """Each partition's findings, if fitting to these rows kept all that it takes."""
        return None

    def with_scores(self, data: Data) -> "Fitted":
        """This fit, ready to `score`. Work that only scores need goes here, to spare `judge`."""
        return self

    def main_fits(self, layout: Layout) -> Iterator[MainFit]:
        """This fit, or those that it holds if it only adds groups or rules to them."""
        yield MainFit(self, layout, None)

    def verdict(self, batch: Batch) -> Verdict:
        """`judge`, and a finding for each infinite measure."""
        verdict = self.judge(batch)
        if self.finds_infinity or not len(batch.infinite[0]):
            return verdict
        rows, columns = batch.infinite
        infinite = Found(
            row=rows,
            kind="value",
            assessment="suspect",
            score=TOP_SCORE,
            far=True,
            reason=INFINITE_REASON,
            column=Choice(batch.layout.names, columns),
            value=np.array([batch.column(c)[r] for r, c in zip(rows, columns, strict=True)]),
        )
        scores = None if verdict.scores is None else self._topped(verdict.scores, batch)
        return replace(verdict, found=[*verdict.found, infinite], scores=scores)

    def scores(self, batch: Batch) -> Floats:
        """`score`, with the top score for a row that holds an infinite value."""
        return self._topped(self.score(batch), batch)

    def _topped(self, scores: Floats, batch: Batch) -> Floats:
        if not self.finds_infinity and len(batch.infinite[0]):
            scores = scores.copy()
            scores[batch.infinite[0]] = TOP_SCORE
        return scores


class TooFewRowsError(InputError):
    """Too little to fit. Under `by`, the group is named and the others are still judged."""


@dataclass(frozen=True)
class Method(ABC):
    """A frozen dataclass whose fields, declared with `option`, are also command-line options."""

    name: ClassVar[str]
    uses: ClassVar[tuple[Role, ...]] = ("measure", "flag")
    """The roles that the method reads. With "date" it also gets running numbers."""
    vectorises_groups: ClassVar[bool] = False
    """Whether `fit` handles `data.groups`. If not, each group is fitted on its own."""
    judges_cells: ClassVar[bool] = False
    """Whether it can judge one column alone, and so gives each column limits."""
    corrects: ClassVar[tuple[Assessment, ...]] = ("wrong",)
    """The findings whose suggestions `correct` applies, unless it is told otherwise."""
    reads_time: ClassVar[bool] = False
    """Whether it gets context, where the table has time."""
    own_scores: ClassVar[bool] = True
    """Whether it scores rows itself. If not, a model learns whichever of the default row scores
    suits what is known of its rows, and the method explains the rows that are flagged."""

    @property
    def named_columns(self) -> Sequence[str]:
        """Columns that its options name. They are on offer even if `columns` leaves them out."""
        return ()

    def select(self, layout: Layout) -> Layout:
        """The columns that `fit` and `judge` will get, out of all those on offer."""
        return layout.take(
            at
            for at, column in enumerate(layout)
            if column.role in self.uses or (column.running and "date" in self.uses)
        )

    @abstractmethod
    def fit(self, data: Data) -> Fitted: ...


def option(default: T, help: str) -> T:
    """A method's field, with the line that `--help` shows for it."""
    declared: T = field(default=default, metadata={"help": help})
    return declared
