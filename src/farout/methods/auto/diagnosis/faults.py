"""Odd cells once they are assessed."""

from dataclasses import dataclass, field

from farout.arrays import Bools, Floats, Ints
from farout.findings.found import MOST_ALTERNATIVES
from farout.methods.auto.records import FieldArrays

WRONG, SUSPECT, EXTREME, UNLISTED = range(4)
"""Assessments, in the order of `findings.found.ASSESSMENTS`, and then no finding at all."""


@dataclass(frozen=True, eq=False)
class Faults(FieldArrays):
    row: Ints
    measure: Ints
    value: Floats
    assessment: Ints
    diagnosis: Ints
    other: Ints
    """The other measure of a swap or a copy, or one that is about as suspect, or -1."""
    is_rival: Bools
    evidence: Floats
    relation: Ints
    """The one that speaks of it, among those of all measures, or -1."""
    by_baseline: Bools
    """Whether its expected value and range are those of its baseline, not its row."""
    shared: Bools
    """Whether other series or measures depart from their baselines with it."""
    expected: Floats
    low: Floats
    high: Floats
    suggestion: Floats
    alternatives: Floats = field(metadata={"shape": (MOST_ALTERNATIVES,)})
    plain: Bools
    """Whether it is a code that no true value could be."""
    pattern: Ints
    """The one that covers it, or -1."""
