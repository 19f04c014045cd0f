"""What each treatment makes of each finding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Array, Bools, Floats, Ints
from farout.findings.found import ASSESSMENTS, MISSING_CODE, TOTAL
from farout.rules.rule import Treatment
from farout.treatment.rounding import Rounding
from farout.treatment.swaps import halves_in, partners, typed_in_partners

LEAVE, SET, BLANK, DROP, FLAG = range(5)
ACTIONS = {"keep": LEAVE, "set": SET, "blank": BLANK, "drop": DROP, "flag": FLAG}
NO_VALUES = pl.DataFrame(schema={"row": pl.Int64, "column": pl.String, "between": pl.Float64})


class Actions(NamedTuple):
    """An entry for each finding or decision."""

    column: Ints
    action: Array
    new: Floats


@dataclass(frozen=True, eq=False)
class Plan:
    treat: Treatment | None
    by_column: Mapping[str, str]
    """Treatments that rules set for single columns."""
    only_far: bool
    names: Sequence[str]
    rounding: Rounding
    centres: Mapping[str, Floats] = field(default_factory=dict)
    """The "median" and "mean" by column and group, where a treatment needs them."""
    groups: Sequence[str | None] | None = None
    only: Sequence[str] | None = None
    """The assessments and causes to treat; None treats all."""
    corrects: Sequence[str] = ASSESSMENTS
    """Without `only`, the assessments that `correct` treats."""
    interpolated: pl.DataFrame = field(default_factory=NO_VALUES.clone)
    """For the cells of a series whose findings have no expected value."""

    def actions(self, findings: pl.DataFrame, decided: pl.DataFrame | None = None) -> Actions:
        """For the undecided findings of some rows, given the decisions on their other findings,
        each with that finding's event key."""
        column = positions(findings["column"], self.names)
        treats, which = self._treatments(findings, column)
        action, new = np.zeros(len(column), np.int8), np.full(len(column), np.nan)
        for at, treat in enumerate(treats):
            chosen = which == at
            if treat in ACTIONS:
                action[chosen] = ACTIONS[treat]
                continue
            values = self._replacements(treat, findings, column)
            changed = chosen & (values == values) & (values != findings["value"].to_numpy())
            action[changed] = SET
            np.copyto(new, values, where=changed)
            if treat == "correct":
                coded = findings["cause"].eq_missing(MISSING_CODE).to_numpy()
                action[chosen & coded & ~changed] = BLANK
        blank = np.flatnonzero(action == BLANK)
        action[blank[~self.rounding.takes_numbers(column[blank])]] = LEAVE
        actions = Actions(column, action, new)
        if len(own := halves_in(findings)):
            self._guard_swaps(findings, own, decided, np.array(treats)[which], actions)
        return actions

    def _treatments(self, findings: pl.DataFrame, column: Ints) -> tuple[list[str], Ints]:
        """The treatments in use, and which one each finding gets.

        Every filter on findings belongs here: it gives "keep" to those that it leaves out, and
        `_guard_swaps` then holds back their partners.
        """
        asked = [self.by_column.get(name, self.treat) for name in self.names] + [self.treat]
        treats = list(dict.fromkeys(["keep", *filter(None, asked)]))
        which = np.array([treats.index(each or "keep") for each in asked])[column]
        if self.only_far:
            which[(findings["grade"] != "far").to_numpy()] = treats.index("keep")
        if not findings["treatable"].all():
            changes = np.array([treat != "flag" for treat in treats])[which]
            which[changes & ~findings["treatable"].to_numpy()] = treats.index("keep")
        assessment, cause = findings["assessment"], findings["cause"].fill_null("")
        erases = np.isin(treats, ("median", "mean", "blank", "drop"))[which]
        which[erases & (cause == TOTAL).to_numpy()] = treats.index("keep")
        if self.only is not None:
            chosen = assessment.is_in(self.only) | cause.is_in(self.only)
            which[~chosen.to_numpy()] = treats.index("keep")
        elif "correct" in treats:
            spared = (which == treats.index("correct")) & ~assessment.is_in(
                self.corrects
            ).to_numpy()
            which[spared] = treats.index("keep")
        return treats, which

    def _guard_swaps(
        self,
        findings: pl.DataFrame,
        own: Ints,
        decided: pl.DataFrame | None,
        treat: Array,
        actions: Actions,
    ) -> None:
        """Undoes each edit to a cell of a swap, unless the other cell is treated in the same way.

        `correct` has to move both values whole. An expert who set the other cell to this cell's
        value has moved one of them already.
        """
        column, action, new = actions
        other, value = partners(findings, own), findings["value"].to_numpy()
        together = (other >= 0) & (treat[own] == treat[other])
        corrected = (treat[own] == "correct") & (action[own] == SET)
        moved = np.where(other >= 0, value[other], findings["suggestion"].to_numpy()[own])
        whole = np.zeros(len(action), np.bool_)
        whole[own] = corrected & self.rounding.holds(column[own], moved)
        by_expert = typed_in_partners(findings[own], decided) == value[own]
        exchanged = whole[own] & ((together & whole[other]) | by_expert)
        new[own[exchanged]] = moved[exchanged]
        allowed = np.where(treat[own] == "correct", exchanged, together)
        undone = own[~allowed & np.isin(action[own], (SET, BLANK))]
        action[undone], new[undone] = LEAVE, np.nan

    def _replacements(self, treat: str, findings: pl.DataFrame, column: Ints) -> Floats:
        inward: Floats = np.zeros(1)
        exact: Bools = np.zeros(1, np.bool_)
        if treat == "correct":
            new = findings["suggestion"].to_numpy()
            exact = findings["cause"].is_not_null().to_numpy()
        elif treat == "clip":
            value, low, high = (findings[name].to_numpy() for name in ("value", "low", "high"))
            new = np.where(value < low, low, np.where(value > high, high, np.nan))
            inward = np.where(value < low, 1.0, -1.0)
        elif treat == "expected":
            new = findings["expected"].to_numpy()
            if self.interpolated.height:
                cells = findings["row", "column"]
                cells = cells.join(self.interpolated, cells.columns, "left", maintain_order="left")
                new = np.where(np.isnan(new), cells["between"].to_numpy(), new)
            if "median" in self.centres:  # A rule's findings may have no expected value.
                new = np.where(np.isnan(new), self._centre("median", findings, column), new)
        else:
            new = self._centre(treat, findings, column)
        return self.rounding.fitted(column, new, inward, exact)

    def _centre(self, name: str, findings: pl.DataFrame, column: Ints) -> Floats:
        group = 0 if self.groups is None else positions(findings["group"], self.groups)
        centres: Floats = self.centres[name][column, group]
        return centres


def action_names(action: Array) -> pl.Series:
    """As decisions name them, with null for a finding that is left."""
    return pl.Series([None, *list(ACTIONS)[1:]], dtype=pl.String).gather(action)


def positions(names: pl.Series, among: Sequence[str | None]) -> Ints:
    """Where each name stands; null stands last."""
    codes = names.cast(pl.Enum(pl.Series(among, dtype=pl.String))).to_physical()
    return codes.cast(pl.Int64).fill_null(len(among)).to_numpy()
