"""A measure's companions: the other columns or series that move with it in the short run."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from farout.arrays import Floats
from farout.engine.groups import Groups
from farout.methods.time.sequences import Sequences, correlations, quantiles_of

# A companion's changes correlate this well with the measure's. So many may predict it together.
COMPANION_CORRELATION, MOST_COMPANIONS = 0.8, 3


class Companions(NamedTuple):
    predictions: list[Floats]
    """Of the measure, but for a constant: none, one or two."""
    witnesses: int
    """How many columns or series speak independently in them."""


def companions_of(
    rows: Sequences, values: Floats, series: list[slice], blocks: int
) -> Iterator[tuple[slice, int, Companions]]:
    """For each of these series and each measure. The short run is one of so many `blocks`."""
    peers, count = _peers(rows, values) if len(series) > 1 else values[:0], len(values)
    for own in series:
        lines = np.vstack([values[:, own], peers[:, own]])
        correlation, sizes = _likeness(lines, lines.shape[1] // blocks)
        for measure in range(count):
            # Of the other series, only the same measure can be a companion.
            peer = [count + measure] if len(peers) else []
            chosen = _chosen(
                correlation, measure, [*range(measure), *range(measure + 1, count), *peer]
            )
            predictions = [by * sizes[measure] / sizes[used] @ lines[used] for used, by in chosen]
            witnesses = sum(len(series) - 1 if used == peer else 1 for used, _ in chosen)
            yield own, measure, Companions(predictions, witnesses)


def _peers(rows: Sequences, values: Floats) -> Floats:
    """For each measure, the median over the series at each time. Each starts from zero."""
    stamps, early = rows.stamps, np.arange(len(rows)) - rows.span[0] < rows.lengths / 10
    groups, peers = Groups(stamps, int(stamps.max()) + 1), np.empty_like(values)
    count = groups.sizes(0)
    for each, measured in zip(peers, values, strict=True):
        off = measured - rows.overall(np.where(early, measured, np.nan))
        each[:] = np.where(count > 1, quantiles_of(groups, off, [0.5])[:, 0], np.nan)[stamps]
        pair = np.flatnonzero((count == 2)[stamps])
        each[pair] = 2 * each[pair] - off[pair]
    return peers


def _likeness(lines: Floats, lag: int) -> tuple[Floats, Floats]:
    """The correlation of their short-run changes, and the size of each one's."""
    lags = (lag, lag // 3 + 1)
    stride = lags[1] // 2 + 1
    moves = np.hstack([lines[:, by::stride] - lines[:, :-by:stride] for by in lags])
    moves[np.isnan(moves)] = 0
    return correlations(moves - moves.mean(axis=1, keepdims=True))


def _chosen(correlation: Floats, measure: int, others: list[int]) -> list[tuple[list[int], Floats]]:
    """Two that each predict the measure, or one, or else a few together; with their weights."""
    own = correlation[measure]
    others = sorted(others, key=lambda at: -abs(own[at]))[:MOST_COMPANIONS]
    alone = [
        ([at], np.sign(own[[at]])) for at in others[:2] if abs(own[at]) > COMPANION_CORRELATION
    ]
    if len(alone) > 1 or len(others) < 2 or own[others] @ own[others] < COMPANION_CORRELATION:
        return alone
    weights = np.linalg.lstsq(correlation[np.ix_(others, others)], own[others], rcond=1e-3)[0]
    left = 1 - weights @ own[others]
    return [(others, weights)] if left < min(1 - own[others[0]] ** 2, 0.4) / 2 else alone
