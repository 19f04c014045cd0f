"""`clean`: a treatment, rules and decisions, applied to a scan's findings."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from farout.arrays import Floats
from farout.caching import cached_property
from farout.engine.summary import Summary
from farout.errors import OptionError
from farout.findings.store import Piece
from farout.findings.table import public, ranked
from farout.requiring import require_choice
from farout.rules.rule import TREATMENTS, Treatment
from farout.tables.batch import Batch
from farout.treatment.matching import NO_ACTIONS, Matched
from farout.treatment.patcher import Patcher
from farout.treatment.plan import Plan, positions
from farout.treatment.rounding import Rounding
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
        plan = Plan(
            treat,
            by_column,
            grade == "far",
            list(table.source.schema),
            Rounding.of(table.source),
            _centres(result, {treat, *by_column.values()}),
            prepared.data.groups,
        )
        decided = matched.actions.sort("row") if matched else NO_ACTIONS
        cuts, widened = np.searchsorted(decided["row"], table.starts), _widened(decided, plan)
        self.result = result
        self._patchers = [
            Patcher(plan, piece, decided[cuts[at] : cuts[at + 1]], int(table.starts[at]), widened)
            for at, piece in enumerate(result.found.pieces)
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
        for left in map(Patcher.left, self._patchers):
            count += left.height
            worst.append(ranked(left).slice(0, most))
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


def _widened(decided: pl.DataFrame, plan: Plan) -> set[str]:
    if not decided.height:
        return set()
    column, new = positions(decided["column"], plan.names), decided["new"].to_numpy()
    held = plan.rounding.fitted(column, new, np.zeros(1), np.ones(1, np.bool_))
    unfit = plan.rounding.rigid[column] & ~np.isnan(new) & (held != new)
    return set(decided["column"].filter(unfit))


def _centres(result: "Result", treats: set[Any]) -> dict[str, Floats]:
    """Of the values that have no finding: an outlier must not help to choose its replacement."""
    prepared, data = result.prepared, result.prepared.data
    if "expected" in treats and prepared.rules:
        treats = treats | {"median"}
    if not (wanted := treats & {"median", "mean"}):
        return {}
    known = prepared.centres
    if known is None:
        starts = prepared.table.starts.tolist()
        steps = [partial(_without, *job) for job in zip(result.found.pieces, starts, strict=False)]
        summary = Summary(data.derive(steps))
        known = {name: getattr(summary, name) for name in wanted}
    names = list(prepared.table.source.schema)
    centres = {name: np.full((len(names) + 1, data.group_count + 1), np.nan) for name in wanted}
    for name, table in centres.items():
        table[positions(pl.Series(data.layout.names), names), :-1] = known[name]
    return centres


def _without(findings: Piece, start: int, batch: Batch) -> Batch:
    cells = findings.unranked()["column", "row"].partition_by("column", as_dict=True)

    def blanked(column: int, values: Floats) -> Floats:
        if (found := cells.get((batch.layout.names[column],))) is not None:
            values = values.copy()
            values[found["row"].to_numpy() - start] = np.nan
        return values

    return batch.mapped(blanked).in_known_groups()
