"""Whether each odd cell is wrong, suspect or only extreme. This is the one place that decides.

It rests on two probabilities: that the cell is in error, and that its repair is exact. The model's
own odds cannot give them, since real tables break their relations more often than any fitted tail
allows. So each is a logistic regression on a few signs, which `benchmarks/assessment.py` fits.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.methods.auto.causes import (
    CODE,
    COPY,
    FORMULA,
    SIGN,
    SPIKE,
    SWAP,
    TYPO,
    UNKNOWN,
    ErrorRate,
)
from farout.methods.auto.cells import CellModel
from farout.methods.auto.diagnosis.diagnoses import Diagnoses
from farout.methods.auto.diagnosis.faults import EXTREME, SUSPECT, UNLISTED, WRONG, Faults
from farout.methods.auto.diagnosis.missing import are_codes, cannot_be_true
from farout.methods.auto.diagnosis.signs import Signs
from farout.methods.auto.patterns import Pattern, mildest, traits_of

ERROR_WEIGHTS = {"constant": -0.96, "evidence": 2.48, "slip": 2.11, "spike": 1.41, "broken": 1.44}
EXACT_WEIGHTS = {"constant": 1.75, "posterior": 0.39, "guessed": -0.72}
# A cell is suspect from this chance of an error, and wrong from this chance of an error that its
# repair undoes exactly.
SUSPECT_FROM, WRONG_FROM = 0.5, 0.9
# A value that is only extreme gets alternatives if a named slip is this likely, were it an error.
LEAST_NAMED = 0.3
# The evidence of a missing code, in thresholds: below gross errors, above marginal ones.
CODE_EVIDENCE = 2.4


class Standing(NamedTuple):
    """How some cells stand in the whole table."""

    limits: Floats
    """The low and the high of each, outside which it stands out from its column."""
    glares: Bools
    patterns: Sequence[Pattern]


def assess(
    cells: CellModel, odd: Diagnoses, columns: Floats, standing: Standing, rate: ErrorRate
) -> Faults:
    """`columns` hold the cells' rows."""
    model, code = cells.predictive, are_codes(cells, odd, rate.threshold)
    odd = replace(
        odd,
        diagnosis=np.where(code, CODE, odd.diagnosis),
        evidence=np.maximum(odd.evidence, code * CODE_EVIDENCE * rate.threshold),
    )
    signs = Signs(model, odd, columns, standing.limits, rate)
    plain = cannot_be_true(cells, odd, code)
    error, exact = probabilities(signs)
    # Two cells that each fit the other's place bear each other out.
    sure = np.where(odd.diagnosis == SWAP, exact, error * exact) >= WRONG_FROM
    assessment = np.select(
        [
            plain | (signs.witnessed & sure),
            (np.isin(odd.diagnosis, (CODE, SWAP, COPY)) & (odd.evidence > rate.threshold))
            | (signs.more_than_rare & (error >= SUSPECT_FROM)),
            signs.stands_out,
        ],
        [WRONG, SUSPECT, EXTREME],
        UNLISTED,
    )
    assessment[signs.accounted_for & (assessment != WRONG)] = UNLISTED
    assessment = _swaps_together(odd, assessment, signs.lands)

    traits = traits_of(columns, model.positions[odd.measure], odd.row, assessment < EXTREME)
    pattern = np.where(
        plain, -1, mildest(standing.patterns, odd.measure, odd.value, traits, model.positions)
    )
    eased = np.maximum(assessment, _ceilings(signs, standing, pattern, assessment))
    # A swap's two cells go together, and a rival goes with the cell that is likelier than it.
    paired = (odd.diagnosis == SWAP) | ((odd.other >= 0) & signs.broken)
    together = np.zeros(columns.shape[1], np.int64)
    np.maximum.at(together, odd.row[paired & ~odd.is_rival], eased[paired & ~odd.is_rival])
    eased = np.where(paired, np.maximum(eased, together[odd.row]), eased)
    glaring = paired & np.isin(odd.row, odd.row[paired & standing.glares])
    eased[glaring] = eased[glaring].clip(max=EXTREME)
    return _faults(signs, eased, plain, np.where(eased >= EXTREME, pattern, -1))


def _ceilings(signs: Signs, standing: Standing, pattern: Ints, assessment: Ints) -> Ints:
    """The harshest assessment that each cell's pattern allows."""
    odd, patterns = signs.odd, standing.patterns
    ceilings: Ints = np.array([*(each.ceiling for each in patterns), WRONG])[pattern]
    # A slip can befall any kind of record, though a minus sign may be what marks the kind.
    slipped = ((odd.diagnosis <= TYPO) | (odd.diagnosis == SWAP)) & (odd.diagnosis != SIGN)
    slipped &= (assessment == WRONG) | (signs.too_fine & ~np.isnan(signs.meant))
    # Only a kind of record of which it is typical hides a gross value or a broken formula.
    positions = signs.model.positions
    is_kind = np.array([*(p.typical or p.is_of_negatives(positions) for p in patterns), False])
    shown = standing.glares | ((signs.gross | signs.broken) & ~is_kind[pattern])
    return ceilings.clip(max=np.select([slipped, shown], [SUSPECT, EXTREME], UNLISTED))


def _faults(signs: Signs, assessment: Ints, plain: Bools, pattern: Ints) -> Faults:
    """With what each finding will say: its cause, its range, and the values that it offers."""
    odd, row, baseline = signs.odd, signs.row, signs.baseline
    code, doubted = odd.diagnosis == CODE, assessment < EXTREME
    meant = np.where(doubted, signs.meant, np.nan)
    # The baseline is cited unless the row is both against the value and the sharper of the two.
    rewritten = ((assessment == WRONG) & ~np.isnan(meant)) | (odd.diagnosis == SWAP)
    by_baseline = signs.by_baseline & ~(signs.row_is_sharper | rewritten)
    unexplained = (odd.diagnosis == UNKNOWN) | ~doubted
    spike = by_baseline & signs.model.in_time[odd.measure] & np.isnan(meant) & ~(code & doubted)
    # A weak relation adds nothing against a value that its column already finds rare.
    silent = by_baseline | (signs.by_row & ~signs.telling & signs.rare & unexplained)
    cited = np.where(by_baseline, baseline, row)
    offers = (
        np.isnan(meant)
        & ~code
        & ~signs.shared
        & (doubted | signs.broken | (odd.named >= LEAST_NAMED))
    )
    return Faults(
        row=odd.row,
        measure=odd.measure,
        value=odd.value,
        assessment=assessment,
        diagnosis=np.select(
            [spike, unexplained & signs.broken, unexplained],
            [SPIKE, FORMULA, UNKNOWN],
            odd.diagnosis,
        ),
        other=odd.other,
        is_rival=odd.is_rival,
        evidence=odd.evidence,
        relation=np.where(silent, -1, odd.relation),
        by_baseline=by_baseline,
        shared=signs.shared,
        expected=cited[0],
        low=cited[1],
        high=cited[2],
        suggestion=meant,
        alternatives=np.where(offers[:, None], odd.alternatives, np.nan),
        plain=plain,
        pattern=pattern,
    )


def probabilities(signs: Signs) -> tuple[Floats, Floats]:
    """That each cell is in error; and that, if so, the value that seems meant is exactly right."""
    # Most of the examples are planted slips, which are exact more often than real errors are.
    exact = np.minimum(_logistic(EXACT_WEIGHTS, signs.of_repair), signs.odd.exact)
    exact *= ~np.isnan(signs.meant)
    return _logistic(ERROR_WEIGHTS, signs.of_error), np.where(signs.odd.diagnosis == CODE, 1, exact)


def _logistic(weights: dict[str, float], signs: dict[str, Floats | Bools]) -> Floats:
    odds = weights["constant"] + np.sum([weights[name] * each for name, each in signs.items()], 0)
    return np.asarray(1 / (1 + np.exp(-odds)))


def _swaps_together(odd: Diagnoses, assessment: Ints, lands: Bools) -> Ints:
    """A swap is wrong if one of its cells is, and both land in their ranges."""
    swaps = np.flatnonzero(odd.diagnosis == SWAP)
    keys = odd.row * (odd.other.max(initial=0) + 1) + np.minimum(odd.measure, odd.other)
    pairs = np.unique(keys[swaps], return_inverse=True)[1]
    sure = (np.bincount(pairs, lands[swaps]) == 2) & (
        np.bincount(pairs, assessment[swaps] == WRONG) > 0
    )
    assessment[swaps] = np.where(sure[pairs], WRONG, SUSPECT)
    return assessment
