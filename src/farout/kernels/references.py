"""Scores from the L1 distances to a few thousand reference rows, by brute force.

`reference` holds one row for each feature, so that the inner loops run along memory. A missing
cell adds nothing to a distance. Every row is worked out alone and in a fixed order, so its result
is the same in any batch.
"""

import math

import numpy as np

from farout.arrays import Array, Floats, Ints, Singles
from farout.kernels.jit import in_place, kernel

# Passes that fill a row's missing cells; each one brings them nearer their conditional mean.
SWEEPS = 8

# These allocate nothing, and counting references to their slices would cost more than their work.
step = kernel(_nrt=False, no_cpython_wrapper=True)


@step
def _distances(row: Singles, reference: Singles, out: Singles) -> None:
    for k in range(len(out)):
        out[k] = 0
    at = 0
    while at < len(row):
        a = row[at]
        if at + 4 <= len(row) and not math.isnan(a + row[at + 1] + row[at + 2] + row[at + 3]):
            # Four features a pass, because reading and writing `out` is what costs.
            b, c, d = row[at + 1], row[at + 2], row[at + 3]
            p, q, r, s = reference[at], reference[at + 1], reference[at + 2], reference[at + 3]
            for k in range(len(out)):
                out[k] += (abs(p[k] - a) + abs(q[k] - b)) + (abs(r[k] - c) + abs(s[k] - d))
            at += 4
            continue
        if not math.isnan(a):
            p = reference[at]
            for k in range(len(out)):
                out[k] += abs(p[k] - a)
        at += 1


@step
def _fold(bits: Array, count: int, groups: int) -> None:
    """Leave in `bits[k]`, for k below `groups`, the least of `bits[k:count:groups]`.

    Distances order as their bits do, and an integer minimum is one instruction. Laying one half
    over the other keeps the loops long enough to vectorise.
    """
    while count > groups:
        half = (count + 2 * groups - 1) // (2 * groups) * groups
        upper = bits[half:count]
        for k in range(len(upper)):
            own, other = bits[k], upper[k]
            bits[k] = other if other < own else own
        count = half


@step
def _mean_but_least(values: Singles) -> float:
    total, least = 0.0, math.inf
    for value in values:
        total += value
        least = np.float64(value) if value < least else least
    return (total - least) / (len(values) - 1) if len(values) > 1 else total


def nearest_in_draws(rows: Singles, reference: Singles, draws: int, merged: int) -> Floats:
    """The mean distance to the nearest row of each draw, for `draws` small and `merged` large ones.

    The least is left out, so that a row scores the same whether or not it is in the reference.
    """
    out = np.empty(len(rows))
    distances = np.empty(reference.shape[1], np.float32)
    _nearest_in_draws(rows, reference, draws, merged, distances, distances.view(np.int32), out)
    return out


@in_place
def _nearest_in_draws(
    rows: Singles,
    reference: Singles,
    draws: int,
    merged: int,
    distances: Singles,
    bits: Array,
    out: Floats,
) -> None:
    small, large = distances[:draws], distances[:merged]
    for i in range(len(rows)):
        _distances(rows[i], reference, distances)
        _fold(bits, len(bits), draws)
        mean = _mean_but_least(small)
        _fold(bits, draws, merged)
        out[i] = math.sqrt(mean * _mean_but_least(large))


@step
def _select(values: Singles, first: int, stride: int, least: Singles, chosen: Ints) -> None:
    """Merge `values[first::stride]` into the smallest so far, which are in order."""
    for k in range(first, len(values), stride):
        value, at = values[k], len(least) - 1
        if value < least[at]:
            while at and least[at - 1] > value:
                least[at], chosen[at] = least[at - 1], chosen[at - 1]
                at -= 1
            least[at], chosen[at] = value, k


@kernel()
def among_neighbours(
    rows: Singles,
    reference: Singles,
    spacing: Floats,
    count: int,
    closest: int,
    draws: int,
    own: bool,
) -> tuple[Floats, Floats, Floats, Singles]:
    """For each row: its mean distance to its `closest` neighbours, the mean `spacing` of its
    `count` neighbours, its mean distance to the nearest row of each of `draws` draws, and the
    neighbours' mean. With `own`, the rows are the reference's, and none is its own neighbour."""
    near, around, wide = np.zeros(len(rows)), np.zeros(len(rows)), np.empty(len(rows))
    means = np.empty(rows.shape, np.float32)
    distances = np.empty(reference.shape[1], np.float32)
    scratch, least = np.empty_like(distances), np.empty(count, np.float32)
    minima, bits = scratch[:draws], scratch.view(np.int32)
    chosen, likely = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for i in range(len(rows)):
        _distances(rows[i], reference, distances)
        if own:
            distances[i] = np.inf
        for k in range(len(distances)):
            scratch[k] = distances[k]
        _fold(bits, len(bits), draws)
        wide[i] = _mean_but_least(minima)
        # The `count` nearest rows all lie in the `count` draws with the nearest rows.
        least.fill(np.inf)
        _select(minima, 0, 1, least, likely)
        least.fill(np.inf)
        for k in range(min(count, draws)):
            _select(distances, likely[k], draws, least, chosen)
        for k in range(count):
            around[i] += spacing[chosen[k]] / count
        for k in range(closest):
            near[i] += least[k] / closest
        for j in range(rows.shape[1]):
            total = 0.0
            for k in range(count):
                total += reference[j, chosen[k]]
            means[i, j] = total / count
    return near, around, wide, means


def whitened_lengths(rows: Singles, centre: Floats, basis: Floats) -> Floats:
    """sqrt(|r|^2 - |r basis|^2) for r = row - centre, with the missing cells that make it least."""
    out = np.empty(len(rows))
    _whitened_lengths(rows, centre, basis, np.empty(len(basis)), np.empty(basis.shape[1]), out)
    return out


@in_place
def _whitened_lengths(
    rows: Singles, centre: Floats, basis: Floats, r: Floats, along: Floats, out: Floats
) -> None:
    width, rank = basis.shape
    for i in range(len(rows)):
        for k in range(rank):
            along[k] = 0
        sweeps = 0
        for j in range(width):
            r[j] = rows[i, j] - centre[j]
            if math.isnan(r[j]):
                r[j], sweeps = 0.0, SWEEPS
            value, direction = r[j], basis[j]
            for k in range(rank):
                along[k] += value * direction[k]
        for _ in range(sweeps):
            for j in range(width):
                if math.isnan(rows[i, j]):
                    slope, curve = r[j], 1.0
                    for k in range(rank):
                        slope -= basis[j, k] * along[k]
                        curve -= basis[j, k] * basis[j, k]
                    r[j] -= slope / curve
                    for k in range(rank):
                        along[k] -= slope / curve * basis[j, k]
        total = 0.0
        for value in r:
            total += value * value
        for value in along:
            total -= value * value
        out[i] = math.sqrt(total) if total > 0 else 0.0


@kernel()
def distance_matrix(rows: Singles, reference: Singles) -> Singles:
    out = np.empty((len(rows), reference.shape[1]), np.float32)
    for i in range(len(rows)):
        _distances(rows[i], reference, out[i])
    return out


@kernel(fastmath={"reassoc"})
def smooth_terms(
    rows: Singles,
    slopes: Floats,
    largest: float,
    landmarks: Singles,
    weights: Floats,
    width: float,
    known: int,
) -> tuple[Floats, Floats]:
    """For each row: `slopes` times the clipped row plus `weights` over (1 + distance / width)^2,
    and its harmonic mean distance, in widths, to the first `known` landmarks."""
    linear, apart = np.empty(len(rows)), np.empty(len(rows))
    distances = np.empty(landmarks.shape[1], np.float32)
    for i in range(len(rows)):
        _distances(rows[i], landmarks, distances)
        total = closeness = 0.0
        for j in range(len(slopes)):
            total += slopes[j] * min(max(rows[i, j], -largest), largest)
        for k in range(len(weights)):
            similar = width / (width + distances[k])
            total += weights[k] * similar * similar
        for k in range(known):
            closeness += width / (0.01 * width + distances[k])
        linear[i], apart[i] = total, known / closeness
    return linear, apart
