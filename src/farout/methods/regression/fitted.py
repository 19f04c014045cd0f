"""Fitted curves, and the findings that they give."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from farout.arrays import Floats, Ints
from farout.errors import ColumnError
from farout.findings.found import Choice, Found, verbatim
from farout.methods.protocol import Fitted, Verdict
from farout.methods.regression.blame import NOBODY, blame, wild_predictors
from farout.methods.regression.curve import Curve
from farout.tables.batch import Batch
from farout.tables.layout import Layout
from farout.text import listed
from farout.threads import in_blocks

# A finding is graded far at this many half-widths of the interval from the curve.
FAR = 2.0
# Rows are judged in blocks of about this many cells, which bounds the terms held at once.
BLOCK_CELLS = 2_000_000
BLOCK_ROWS = 32_768


@dataclass(frozen=True, kw_only=True, eq=False)
class Curves(Fitted):
    """A curve for each target. A score is the distance from it in half-widths of the interval."""

    curves: tuple[Curve, ...]

    def curve(self, layout: Layout, target: str) -> Curve:
        column = layout.find(target)
        for curve in self.curves:
            if curve.target.column == column:
                return curve
        raise ColumnError(f'No curve was fitted to "{target}". Name it as the target.')

    def predict(self, batch: Batch, target: str) -> tuple[Floats, Floats, Floats]:
        """Each row's value on the target's curve, and the interval's low and high ends.

        They are NaN for a row with a level that the fit never saw, or with no predictor at all.
        """
        band = self.curve(batch.layout, target).band(batch.matrix)
        expected = np.where(band.blind, np.nan, band.expected)
        return expected, expected - band.reach, expected + band.reach

    def score(self, batch: Batch) -> Floats:
        matrix = batch.matrix

        def block(start: int, stop: int) -> Floats:
            worst: Floats = self._scores(matrix[start:stop]).max(axis=1)
            return worst

        return np.concatenate([[], *in_blocks(block, len(batch), self._block_rows(batch))])

    def judge(self, batch: Batch) -> Verdict:
        matrix, worst = batch.matrix, np.empty(len(batch))

        def block(start: int, stop: int) -> list[Found]:
            scores = self._scores(matrix[start:stop])
            worst[start:stop] = scores.max(axis=1)
            off = np.flatnonzero(worst[start:stop] > 1)
            return list(self._found(batch.layout, start + off, matrix[start + off], scores[off]))

        blocks = in_blocks(block, len(batch), self._block_rows(batch), "Judging")
        return Verdict([found for block_found in blocks for found in block_found], worst)

    def check(self, layout: Layout) -> None:
        targets = {curve.target.column for curve in self.curves}
        if not targets or len(targets) < len(self.curves):
            raise ValueError("each target needs one curve")
        for curve in self.curves:
            curve.check(layout)

    def _block_rows(self, batch: Batch) -> int:
        widest = max(len(batch.layout), *(len(curve.owners) for curve in self.curves))
        return min(BLOCK_ROWS, BLOCK_CELLS // widest + 1)

    def _scores(self, matrix: Floats) -> Floats:
        """Rows by curves."""
        scores = np.empty((len(matrix), len(self.curves)), order="F")
        for at, curve in enumerate(self.curves):
            band = curve.band(matrix)
            scores[:, at] = np.where(band.blind, 0, band.scores(matrix[:, curve.target.column]))
        return scores

    def _found(self, layout: Layout, rows: Ints, matrix: Floats, scores: Floats) -> Iterator[Found]:
        culprits, rivals, rest = blame(self.curves, matrix, scores)
        for at in np.flatnonzero(culprits.any(axis=0)):
            curve, own = self.curves[at], np.flatnonzero(culprits[:, at])
            values, band = matrix[own, curve.target.column], curve.band(rest[own])
            wild = wild_predictors(curve, rest[own], values)
            alternatives = np.where(wild == NOBODY, rivals[own, at], wild)
            score = band.scores(values)
            # A cell that was blamed first may fit its curve once a second wrong cell is left out.
            stands = score > 1
            names = [layout.names[curve.columns[each]] for each in curve.strongest]
            others, picks = np.unique(alternatives[stands], return_inverse=True)
            clear = (alternatives == NOBODY) & ~band.blind
            yield Found(
                row=rows[own[stands]],
                kind="relation" if names else "value",
                score=score[stands],
                far=score[stands] > FAR,
                reason=Choice([_reason(names, layout, other) for other in others], picks),
                column=layout.names[curve.target.column],
                value=values[stands],
                expected=band.expected[stands],
                low=(band.expected - band.reach)[stands],
                high=(band.expected + band.reach)[stands],
                assessment="suspect",
                suggestion=np.where(clear, band.expected, np.nan)[stands],
                against=names[0] if names else None,
            )


def _reason(predictors: list[str], layout: Layout, alternative: int) -> str:
    source = f"from {verbatim(listed(predictors, 3))}" if predictors else "from its other values"
    reason = f"{{column}} is {{value}}, but {source} it should be near {{expected}}"
    if alternative == NOBODY:
        return f"{reason}."
    return f"{reason}, unless {verbatim(layout.names[alternative])} is the value that is wrong."
