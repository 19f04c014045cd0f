"""Finding each measure's relations to the other columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from farout.arrays import Bools
from farout.methods.auto.relations.candidates import Offer, best_fits
from farout.methods.auto.relations.finishing import finished
from farout.methods.auto.relations.predictors import Predictors
from farout.methods.auto.relations.relation import Relation
from farout.threads import on_threads

# A relation that adds less log likelihood than this to each row is not worth its false alarms.
LEAST_GAIN = 0.02
# Further relations are sought while this share of the rows lack the main predictors.
MOST_FALLBACKS, UNCOVERED_SHARE = 2, 0.02
# A fit that leaves more than this share of its column's deviation is no formula.
FORMULA_DEVIATION = 0.1
# Measures are fitted together, up to this many and this many of their cells.
BLOCK_MEASURES, BLOCK_CELLS = 64, 100_000
# With fewer rows, threads spend their time waiting for the interpreter.
THREADED_ROWS = 2000


def relations(sample: Predictors) -> dict[int, tuple[Relation, ...]]:
    """Each measure's best relation, then others for the rows that lack its predictors."""
    columns, rows = [*sample.profiles], sample.columns.shape[1]
    size = min(BLOCK_MEASURES, max(BLOCK_CELLS // rows, 1))
    blocks = [columns[start : start + size] for start in range(0, len(columns), size)]
    work = partial(_of_block, sample)
    found = on_threads(work, blocks) if rows >= THREADED_ROWS else map(work, blocks)
    return {at: own for each in found for at, own in each.items()}


def _of_block(sample: Predictors, columns: Sequence[int]) -> dict[int, tuple[Relation, ...]]:
    wanted = {at: sample.present[at] for at in columns if sample.terms}
    found: dict[int, tuple[Relation, ...]] = dict.fromkeys(columns, ())
    for _ in range(1 + MOST_FALLBACKS):
        best = _best(sample, wanted)
        found |= {at: (*found[at], each) for at, each in best.items()}
        left = {
            at: wanted[at] & ~sample.present[each.predictors[:3]].all(axis=0)
            for at, each in best.items()
        }
        wanted = {at: rows for at, rows in left.items() if rows.mean() >= UNCOVERED_SHARE}
    return found


def _best(sample: Predictors, wanted: Mapping[int, Bools]) -> dict[int, Relation]:
    """Of the measures that have one which serves most of their wanted rows."""
    offers, whole = [], []
    for at, rows in wanted.items():
        profile = sample.profiles[at]
        offer = Offer(at, profile.scales, *sample.offer(at, rows))
        if profile.mass_share:
            # Only a sum can speak for the mass point as well as for the other values.
            whole.append(offer._replace(scales=profile.scales[:1]))
            offer = offer._replace(rows=offer.rows & (sample.columns[at] != profile.mass))
        offers.append(offer)
    fits = best_fits(sample, offers + whole)
    plain = [each for each in fits[: len(offers)] if each and each.gain >= LEAST_GAIN]
    sums = [each for each in fits[len(offers) :] if each and each.deviation < FORMULA_DEVIATION]
    done = finished(sample, plain + sums)
    return {
        each.column: replace(each, skips_mass=bool(sample.profiles[each.column].mass_share))
        for each in done[: len(plain)]
    } | {each.column: each for each in done[len(plain) :] if each.formula}
