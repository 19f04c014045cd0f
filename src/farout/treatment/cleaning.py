"""`clean`: a treatment, rules and decisions, applied to a scan's findings."""

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import polars as pl

from farout.caching import cached_property
from farout.errors import OptionError
from farout.findings.events import KEY
from farout.findings.found import ASSESSMENTS, CAUSES
from farout.findings.store import Findings
from farout.findings.table import CELL, public
from farout.preparing import Prepared
from farout.requiring import require_choice
from farout.rules.rule import TREATMENTS, Treatment
from farout.treatment.centres import centres_for, interpolated
from farout.treatment.matching import NO_ACTIONS, UNCHANGED, Matched
from farout.treatment.outcomes import tallied
from farout.treatment.patcher import Patcher
from farout.treatment.plan import NO_VALUES, Plan, positions
from farout.treatment.rounding import Rounding
from farout.treatment.treated import Treated

if TYPE_CHECKING:
    from farout.tables.database.updating import Updated
    from farout.tables.writing.treated import Written

GRADES = ("out", "far")
Only: TypeAlias = str | Sequence[str] | None


class Cleaning(Treated):
    """A table with its findings treated."""

    def __init__(
        self,
        prepared: Prepared,
        found: Findings,
        treat: Treatment | None,
        grade: str,
        only: Only,
        matched: Matched | None,
    ) -> None:
        table, ruled = prepared.table, any(rule.treat for rule in prepared.rules)
        require_treatment(treat, grade, ruled or matched is not None)
        plan = plan_of(prepared, found, treat, grade, only)
        self.decided = decided = matched.actions.sort("row") if matched else NO_ACTIONS
        """The decisions that found their rows."""
        self.written: Written | None = None
        """The latest file that `write` made, or the table that `update` changed."""
        widened, starts = _widened(decided, plan), table.starts.tolist()
        self._found = found
        parts = zip(found.pieces, _by_part(decided, starts), starts, strict=False)
        self._patchers = [Patcher(plan, *part, widened) for part in parts]
        super().__init__(
            table,
            self._patchers,
            {"treatment": treat or "decisions and rules", "method": repr(prepared.method)},
            _compared(prepared, plan, decided),
            matched.notes if matched else (),
        )

    def write(
        self, path: str | os.PathLike[str], *, values_only: bool = False, overwrite: bool = False
    ) -> "Written":
        self.written = super().write(path, values_only=values_only, overwrite=overwrite)
        return self.written

    def update(self, log: str | os.PathLike[str], *, overwrite: bool = False) -> "Updated":
        """Apply the changes to the table in its database, all of them or none.

        Each is made by key, and only if the old value is still there. The change log, which `undo`
        needs, is on the disk before the commit. It replaces another only with `overwrite`.
        """
        from farout.tables.database.updating import update
        from farout.tables.writing.treated import Written

        done = update(
            self.table.source, self.patchers, Path(log).expanduser(), self.about, overwrite
        )

        self.written = Written(Path(self.table.source.name), done.log, done.notes)
        return done

    def write_sql(
        self,
        path: str | os.PathLike[str],
        log: str | os.PathLike[str] | None = None,
        *,
        overwrite: bool = False,
    ) -> "Updated":
        """Write a script that does what `update` would, and its log, by default beside it."""
        from farout.tables.changelog.log import log_beside
        from farout.tables.database.updating import write_script

        script = Path(path).expanduser()
        log = log_beside(script) if log is None else Path(log).expanduser()
        return write_script(self.table.source, self.patchers, script, log, self.about, overwrite)

    def outcomes(self, cells: pl.DataFrame) -> pl.DataFrame:
        """What becomes of these cells, in their order: see `Patcher.outcomes`."""
        cells = cells.select(CELL).with_row_index("at").sort("row")
        parts = zip(self._patchers, _by_part(cells, self.table.starts.tolist()), strict=True)
        pieces = [patcher.outcomes(own) for patcher, own in parts if own.height]
        return pl.concat(pieces or [self._patchers[0].outcomes(cells)])[cells["at"].arg_sort()]

    def event_outcomes(self, keys: pl.Series) -> pl.DataFrame:
        """For some shared events, how many of their findings meet each `action`: see `tallied`."""
        wanted, tallies = pl.col(KEY).is_in(keys.drop_nulls().implode()), []
        for patcher in self._patchers:
            members = patcher.findings.unranked(0).filter(wanted)
            tallies.append(tallied(members[KEY, "row"].hstack(patcher.outcomes(members)), KEY))
        return pl.concat(tallies).group_by(KEY).sum()

    @cached_property
    def left(self) -> Any:
        """The findings that were left as they are, in the order of `findings`."""
        same = [*CELL, "template"]
        left = pl.concat(piece.unranked()[same] for piece in self.untreated.pieces)
        numbered = (
            each.join(left, same, "semi", nulls_equal=True, maintain_order="left")
            for each in self._found.in_rank_order()
        )
        return self.table.present(public(pl.concat(numbered)))

    @cached_property
    def untreated(self) -> Findings:
        """`left`, in raw form."""
        return self._found.revised(lambda at, _: self._patchers[at].left())


def plan_of(
    prepared: Prepared,
    found: Findings,
    treat: Treatment | None = None,
    grade: str = "out",
    only: Only = None,
) -> Plan:
    source, by_column = (
        prepared.table.source,
        {r.column: r.treat for r in prepared.rules if r.treat},
    )
    treats = {treat, *by_column.values()}
    return Plan(
        treat,
        by_column,
        grade == "far",
        list(source.schema),
        Rounding.of(source),
        centres_for(treats, prepared, found),
        prepared.data.groups,
        chosen_findings(only),
        prepared.method.corrects,
        interpolated(prepared, found) if "expected" in treats else NO_VALUES,
    )


def require_treatment(treat: str | None, grade: str, otherwise_told: bool) -> None:
    require_choice("grade", grade, GRADES)
    if treat is not None:
        require_choice("treat", treat, TREATMENTS)
    elif not otherwise_told:
        raise OptionError(
            "An outlier is not always an error, so name a treatment (--treat): "
            f"{', '.join(TREATMENTS)}. Or give decisions from a review (--decisions)."
        )


def chosen_findings(only: Only) -> list[str] | None:
    """The assessments and causes that `only` names, as a list or separated by commas."""
    if only is None:
        return None
    words = [word.strip().lower() for word in (only.split(",") if isinstance(only, str) else only)]
    for word in words:
        require_choice("only", word, [*ASSESSMENTS, *CAUSES])
    return words


def _compared(prepared: Prepared, plan: Plan, decided: pl.DataFrame) -> list[str]:
    """The columns whose statistics may move. Dropping a row moves those that were not judged."""
    judged, table = prepared.data.layout, prepared.table
    names = {judged.names[at] for at in judged.having("measure")} or set(judged.names)
    others = {*plan.by_column, *decided.filter(~UNCHANGED)["column"].drop_nulls()}
    if "drop" in (plan.treat, *plan.by_column.values(), *decided["action"].unique()):
        others |= {each.name for each in prepared.roles if each.role in ("measure", "flag")}
    names |= set(filter(table.is_numeric, others))
    return [name for name in table.source.schema if name in names]


def _by_part(actions: pl.DataFrame, starts: list[int]) -> list[pl.DataFrame]:
    """Actions in the order of their rows, split at the start of each part."""
    cuts = np.searchsorted(actions["row"], starts).tolist()
    return [actions[first:stop] for first, stop in pairwise(cuts)]


def _widened(decided: pl.DataFrame, plan: Plan) -> set[str]:
    """The columns whose type cannot hold a value that the expert typed."""
    if not decided.height:
        return set()
    column, new = positions(decided["column"], plan.names), decided["new"].to_numpy()
    held = plan.rounding.fitted(column, new, np.zeros(1), np.ones(1, np.bool_))
    unfit = plan.rounding.rigid[column] & ~np.isnan(new) & (held != new)
    return set(decided["column"].filter(unfit))
