"""What the repairs of a cell add up to: its chance of being at fault, why, and what was meant."""

from dataclasses import dataclass, field

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.findings.found import MOST_ALTERNATIVES
from farout.methods.auto.causes import COPY, SWAP, TYPO, UNKNOWN
from farout.methods.auto.cells import CellModel
from farout.methods.auto.diagnosis.reading import Reading, read
from farout.methods.auto.diagnosis.repairs import Repairs, cell_repairs
from farout.methods.auto.grid import Grid
from farout.methods.auto.predictive import Predictions, Predictive, is_far
from farout.methods.auto.records import equal_pairs, log_sums, ranks_within, sums

# A cause is named when it is at least this likely, and its value is suggested if that is also this
# many times as likely as the next.
LIKELY, LEAD = 0.6, 5.0
# A value is offered among the alternatives from this chance, if its cell is the one at fault.
LEAST_ALTERNATIVE = 0.02
# The plausible range of a cell holds all but about 1% of such cells.
RANGE_SURPRISE = 4.6


@dataclass(frozen=True, eq=False)
class Diagnoses(Predictions):
    """Odd cells. Each chance presumes that the row has an error."""

    row: Ints
    value: Floats
    diagnosis: Ints
    other: Ints
    """The other measure of a swap or a copy, or one that is about as suspect, or -1."""
    alternatives: Floats = field(metadata={"shape": (MOST_ALTERNATIVES,)})
    """The likeliest true values of each, padded with NaN."""
    evidence: Floats
    """The log odds that the row has an error, before allowing for how rare errors are."""
    blame: Floats
    """The chance that this is the wrong cell."""
    named: Floats
    """The chance of a named cause, if it is."""
    likely: Floats
    """The chance that the first alternative undoes the error."""
    exact: Floats
    """The chance that it is also right to its last digit."""
    clear: Bools
    """Whether it is also far likelier than the second."""
    contradicted: Bools
    """False for a swapped cell that the row is not against: a sum holds with its parts swapped."""
    is_rival: Bools
    """Whether another cell of the row is likelier to be the wrong one."""
    is_first: Bools
    """Whether it was found with the rest of its row as written, before any other was mended."""

    def is_plain(self, threshold: float) -> Bools:
        """Whether each is plainly a slip. Some keystroke fits almost any small departure."""
        far = is_far(self.value, self.expected)
        named = np.where(self.diagnosis == TYPO, far, self.diagnosis != UNKNOWN)
        return np.asarray(named & (self.evidence > threshold) & self.is_first & ~self.is_rival)


def diagnoses_of(
    model: Predictive, odd: Reading, repairs: Repairs, chances: Floats, evidence: Floats
) -> Diagnoses:
    """Of every cell that was read, from the chance of each of its repairs."""
    count, cell = len(odd.value), repairs.cell
    blame = sums(cell, chances, count)
    within = chances / np.maximum(blame, 1e-300)[cell]
    named = sums(cell, within * repairs.named, count)

    # Repairs that give one value add up. A guess counts only as far as it would hit that value.
    same, hits = equal_pairs(cell, repairs.value), np.where(repairs.guessed, repairs.exactness, 1)
    # Half of a swap repairs nothing.
    hits = hits * (repairs.diagnosis != SWAP)
    main = np.flatnonzero(ranks_within(same, within * hits) == 0)
    shares, exact = (
        sums(same, within * each)[same[main]] for each in (hits, hits * repairs.exactness)
    )
    rank = ranks_within(cell[main], shares)
    offered = (rank < MOST_ALTERNATIVES) & (shares >= LEAST_ALTERNATIVE)
    alternatives = np.full((count, MOST_ALTERNATIVES), np.nan)
    alternatives[cell[main[offered]], rank[offered]] = repairs.value[main[offered]]

    top = np.flatnonzero(rank == 0)[np.argsort(cell[main[rank == 0]])]
    likely = shares[top] * blame
    typos = within * np.where(repairs.guessed, repairs.named, repairs.diagnosis == TYPO)
    diagnosis = np.select(
        [likely >= LIKELY, sums(cell, typos, count) * blame >= LIKELY],
        [repairs.diagnosis[main[top]], TYPO],
        UNKNOWN,
    )
    # A copy shows in the values themselves, whichever of the two cells is the wrong one.
    copies = np.flatnonzero((repairs.diagnosis == COPY) & (within > 0.5))
    other = np.full(count, -1)
    diagnosis[diagnosis == COPY] = UNKNOWN
    diagnosis[cell[copies]], other[cell[copies]] = COPY, repairs.partner[copies]
    return Diagnoses(
        **vars(odd.predictions),
        row=odd.row,
        value=odd.value,
        diagnosis=diagnosis,
        other=other,
        alternatives=alternatives,
        evidence=evidence,
        blame=blame,
        named=named,
        likely=likely,
        exact=exact[top] * blame,
        clear=(likely >= LIKELY)
        & (shares[top] >= LEAD * sums(cell[main], shares * (rank == 1), count)),
        contradicted=np.ones(count, bool),
        is_rival=np.zeros(count, bool),
        is_first=np.ones(count, bool),
    )


def diagnoses_at(
    cells: CellModel, grid: Grid, values: Floats, chosen: Bools, leniency: float
) -> Diagnoses:
    """Of chosen cells, each as if it alone were in question. `values` are theirs as written, and
    like `chosen` are measures by rows."""
    model, rows = cells.predictive, np.flatnonzero(chosen.any(axis=0))
    if not len(rows):
        return Diagnoses.none()
    measure, picks = np.nonzero(chosen[:, rows])
    predictions = read(model, cells.rows(grid.take(rows)), measure, picks).predictions
    own = values[measure, rows[picks]]
    odd = Reading(rows[picks], own, predictions, model.read(predictions, own))
    repairs = cell_repairs(cells, odd, leniency)
    chances = np.exp(repairs.odds - log_sums(repairs.cell, repairs.odds, len(own))[repairs.cell])
    return diagnoses_of(model, odd, repairs, chances, np.zeros(len(own)))
