"""What accepting suggestions would change, for reports and the review page."""

import polars as pl

from farout.caching import cached_property
from farout.findings.store import Findings
from farout.tables.source import Source
from farout.treatment.plan import Plan, action_names
from farout.treatment.rounding import Rounding
from farout.treatment.swaps import IN_SWAP, halves_in, partners_among


class Corrections:
    """The `correct` treatment, a few findings at a time."""

    def __init__(self, source: Source, found: Findings) -> None:
        self._plan = Plan("correct", {}, False, list(source.schema), Rounding.of(source))
        self._found = found

    def of(self, findings: pl.DataFrame) -> pl.DataFrame:
        """Adds each one's `action` and `new` value.

        Half a swap has an action only if the other half can be corrected too.
        """
        return self.with_partners(findings).head(findings.height)

    def with_partners(self, findings: pl.DataFrame) -> pl.DataFrame:
        """`of`, followed by the same for the other halves of any swaps."""
        if len(halves_in(findings)):
            findings = pl.concat([findings, partners_among(findings, self._swaps)], how="diagonal")
        _, action, new = self._plan.actions(findings)
        return findings.with_columns(
            action=action_names(action),
            new=pl.Series(new, nan_to_null=True),
        )

    @cached_property
    def _swaps(self) -> pl.DataFrame:
        return self._found.top(where=IN_SWAP)
