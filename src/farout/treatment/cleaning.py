"""`clean`: a treatment, rules and decisions, applied to a scan's findings."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from farout.caching import cached_property
from farout.engine.summary import Summary
from farout.errors import OptionError
from farout.findings.store import Piece
from farout.findings.table import public, ranked
from farout.methods.protocol import require_choice
from farout.rules.rule import TREATMENTS, Treatment
from farout.tables.batch import Batch
from farout.treatment.matching import Matched
from farout.treatment.patcher import Patcher
from farout.treatment.plan import Plan, what_columns_hold
from farout.treatment.treated import Treated

if TYPE_CHECKING:
    from farout.result import Result

GRADES = ("out", "far")


class Cleaned(Treated):
    def __init__(
        self, result: "Result", treat: Treatment | None, grade: str, matched: Matched | None
    ) -> None:
        prepared = result.prepared
        table, by_column = prepared.table, {r.column: r.treat for r in prepared.rules if r.treat}
        require_treatment(treat, grade, bool(by_column) or matched is not None)
        plan = Plan(treat, by_column, grade == "far", what_columns_hold(table.source))
        asked = {treat, *by_column.values()}
        if (
            "expected" in asked and prepared.rules
        ):  # A rule's findings expect no value of their own.
            asked.add("median")
        if centres := asked & {"median", "mean"}:
            plan = replace(plan, centres=_centres(result, centres))
        decided = (matched or Matched()).actions
        widened = _widened(decided, plan.holds)
        self.result = result
        self._patchers = [
            Patcher(
                plan,
                piece,
                decided.filter(pl.col("row").is_between(start, stop - 1)),
                start,
                widened,
            )
            for piece, start, stop in zip(
                result.found.pieces, table.starts.tolist(), table.starts[1:].tolist(), strict=False
            )
        ]
        layout = prepared.data.layout
        super().__init__(
            table,
            self._patchers,
            {"treatment": treat or "decisions and rules", "method": repr(result.method)},
            [layout.names[at] for at in layout.having("measure")] or layout.names,
            matched.notes if matched else (),
        )

    @cached_property
    def left(self) -> Any:
        """The findings that were left as they are, worst first."""
        return self.table.present(public(self.untreated()[1]))

    def untreated(self, most: int | None = None) -> tuple[int, pl.DataFrame]:
        """How many findings were left, and the worst of them in raw form."""
        count, worst = 0, []
        for patcher in self._patchers:
            findings = patcher.undecided()
            gone = pl.col("action").eq_missing("drop").any().over("row")
            left = findings.filter(pl.col("action").is_null() & ~gone)
            count += left.height
            worst.append(
                left.slice(0, most).select(patcher.findings.lazy().collect_schema().names())
            )
        return count, ranked(pl.concat(worst)).slice(0, most)

    def plot(self, path: Any = None) -> Any:
        """Before against after: a Matplotlib figure, saved if given a PNG, SVG or PDF path."""
        from farout.report.plots import plot_treated

        return plot_treated(self, path)

    def report(self, path: Any) -> None:
        """Write the scan's HTML report, with what the treatment did."""
        from farout.report.html import write_report

        write_report(self.result, path, self)


def require_treatment(treat: str | None, grade: str, otherwise_told: bool) -> None:
    require_choice("grade", grade, GRADES)
    if treat is not None:
        require_choice("treat", treat, TREATMENTS)
    elif not otherwise_told:
        raise OptionError(
            "An outlier is not always an error, so name a treatment (--treat): "
            f"{', '.join(TREATMENTS)}. Or give decisions from a review (--decisions)."
        )


def _widened(decided: pl.DataFrame, holds: pl.DataFrame) -> list[str]:
    typed = decided.filter(pl.col("action") == "set").join(holds, "column")
    steps = pl.col("new") * pl.lit(10.0).pow("places")
    fits = ((steps - steps.round()).abs() < 1e-6) & pl.col("new").is_between("bottom", "top")
    return typed.filter(pl.col("rigid") & ~fits)["column"].unique().to_list()


def _centres(result: "Result", wanted: set[Any]) -> pl.DataFrame:
    """Of the values that have no finding: an outlier must not help to choose its replacement."""
    data = result.prepared.data
    known = result.prepared.centres
    if known is None:
        starts = result.prepared.table.starts.tolist()
        steps = [partial(_without, *job) for job in zip(result.found.pieces, starts, strict=False)]
        summary = Summary(data.derive(steps))
        known = {name: getattr(summary, name) for name in wanted}
    column, group = np.divmod(np.arange(len(data.layout) * data.group_count), data.group_count)
    centres = {"column": pl.Series(data.layout.names).gather(column)}
    if data.groups is not None:
        centres["group"] = pl.Series(data.groups).gather(group)
    for name in ("median", "mean"):
        values = known[name].ravel() if name in known else np.full(len(column), np.nan)
        centres[name] = pl.Series(values, nan_to_null=True)
    return pl.DataFrame(centres)


def _without(findings: Piece, start: int, batch: Batch) -> Batch:
    cells = findings.lazy().select("column", "row").collect().partition_by("column", as_dict=True)

    def blanked(column: int, values: np.ndarray) -> np.ndarray:
        if (found := cells.get((batch.layout.names[column],))) is not None:
            values = values.copy()
            values[found["row"].to_numpy() - start] = np.nan
        return values

    return batch.mapped(blanked).in_known_groups()
