"""`--fail-on` and `--allow`: when a run exits with 1."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeVar

import click
import polars as pl

from farout.cli.options import names_option, together
from farout.cli.stderr import note
from farout.errors import OptionError
from farout.requiring import require_choice
from farout.text import counted
from farout.view import REFIT, View

C = TypeVar("C", bound=Callable[..., Any])

FAIL_ON_MET = 1
LEVELS = {
    "wrong": pl.col("assessment") == "wrong",
    "suspect": pl.col("assessment") != "extreme",
    "far": pl.col("grade") == "far",
    "out": pl.col("grade").is_not_null(),
}
SHIFT = "shift"
_ALLOWANCE = re.compile(r"(?P<rows>[0-9]+)|(?P<percent>[0-9]*\.?[0-9]+) ?%")


def failing_options(command: C) -> C:
    return together(
        names_option(
            "--fail-on",
            "Exit with 1 if a finding is this bad (wrong, suspect, far or out), or if a model"
            " sees a shift. Name several as in wrong,shift.",
        ),
        click.option(
            "--allow", metavar="N|P%", help="Fail only if more rows than this have such a finding."
        ),
    )(command)


@dataclass(frozen=True)
class Failing:
    levels: Sequence[str]
    on_shift: bool
    allow: str | None

    @classmethod
    def taken_from(cls, options: dict[str, Any], *, by_model: bool) -> "Failing":
        """Removes its own options, and checks them before any long work."""
        words = [word.strip().lower() for word in options.pop("fail_on") or ()]
        allow = options.pop("allow")
        for word in words:
            require_choice("--fail-on", word, [*LEVELS, SHIFT])
        if SHIFT in words and not by_model:
            raise OptionError("A shift is from the rows that a model was fitted to: give --model.")
        if allow is not None and not words:
            raise OptionError("--allow says how much --fail-on tolerates, so give that too.")
        failing = cls([word for word in words if word != SHIFT], SHIFT in words, allow)
        if failing._allowed(100) > 100 and "%" in (allow or ""):
            raise OptionError(f"--allow is at most 100%, not {allow}.")
        if allow is not None and not failing.levels:
            note(["--allow counts rows with findings. Any shift fails the run."])
        return failing

    def require_shifts(self, checked: bool) -> None:
        """A check that cannot fail must not seem to pass."""
        if self.on_shift and not checked:
            raise OptionError(REFIT)

    def rows_in(self, result: View) -> int:
        """How many rows have a finding that counts."""
        if not self.levels:
            return 0
        counts = pl.any_horizontal(LEVELS[level] for level in self.levels)
        pieces = (each.unranked() for each in result.found.pieces if len(each))
        return sum(findings.filter(counts)["row"].n_unique() for findings in pieces)

    def status_of(self, result: View) -> int:
        shifts = result.shift_table.height if self.on_shift else 0
        return self.status(self.rows_in(result), result.rows, shifts)

    def status(self, failing: int, rows: int, shifts: int) -> int:
        """The exit status. Why it is not 0 goes to standard error."""
        reasons = [f"the batch has {counted(shifts, 'shift')}"] * bool(self.on_shift and shifts)
        if failing > self._allowed(rows):
            over = "" if self.allow is None else f", more than the {self.allow} allowed"
            have = counted(failing, "row meets", "rows meet")
            reasons.append(f"{have} --fail-on {','.join(self.levels)}{over}")
        if reasons:
            click.echo(f"Failed: {', and '.join(reasons)}.", err=True)
        return FAIL_ON_MET if reasons else 0

    def _allowed(self, rows: int) -> Fraction:
        given = _ALLOWANCE.fullmatch("0" if self.allow is None else self.allow.strip())
        if not given:
            raise OptionError(
                f"--allow takes a number of rows or a share, such as 5 or 0.5%, not {self.allow!r}."
            )
        return Fraction(given["rows"]) if given["rows"] else Fraction(given["percent"]) * rows / 100
