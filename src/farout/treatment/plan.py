"""What each treatment makes of each finding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from farout.arrays import Array, Bools, Floats, Ints
from farout.findings.found import MISSING_CODE
from farout.rules.rule import Treatment
from farout.treatment.rounding import Rounding

LEAVE, SET, BLANK, DROP, FLAG = range(5)
ACTIONS = {"keep": LEAVE, "set": SET, "blank": BLANK, "drop": DROP, "flag": FLAG}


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

    def actions(self, findings: pl.DataFrame) -> Actions:
        column = positions(findings["column"], self.names)
        treats = [*(self.by_column.get(name, self.treat) for name in self.names), self.treat]
        graded = (findings["grade"] == "far").to_numpy() if self.only_far else True
        action, new = np.zeros(len(column), np.int8), np.full(len(column), np.nan)
        for treat in filter(None, set(treats)):
            chosen = np.array([each == treat for each in treats])[column] & graded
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
        return Actions(column, action, new)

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
            if "median" in self.centres:  # A rule's findings expect no value of their own.
                new = np.where(np.isnan(new), self._centre("median", findings, column), new)
        else:
            new = self._centre(treat, findings, column)
        return self.rounding.fitted(column, new, inward, exact)

    def _centre(self, name: str, findings: pl.DataFrame, column: Ints) -> Floats:
        group = 0 if self.groups is None else positions(findings["group"], self.groups)
        centres: Floats = self.centres[name][column, group]
        return centres


def positions(names: pl.Series, among: Sequence[str | None]) -> Ints:
    """Where each name stands; null stands last."""
    codes = names.cast(pl.Enum(pl.Series(among, dtype=pl.String))).to_physical()
    return codes.cast(pl.Int64).fill_null(len(among)).to_numpy()
