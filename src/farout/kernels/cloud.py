"""Rows against a covariance matrix, summed in an order that no batch can change."""

import math

import numpy as np

from farout.arrays import Floats, Ints
from farout.kernels.jit import kernel

# Rows that share each pass over the matrix, as the lanes of its vector instructions.
BLOCK = 128


@kernel()
def whiten(offsets: Floats, factor: Floats, whitened: Floats, squares: Floats) -> None:
    """Multiply each row by a lower triangular factor, and sum its squares.

    `whitened` may have no rows, if only the squares are wanted.
    """
    block = np.empty((len(factor), min(BLOCK, len(offsets))))
    line = np.empty(block.shape[1])
    for first in range(0, len(offsets), BLOCK):
        part = squares[first : first + BLOCK]
        count = len(part)
        for row in range(count):
            part[row] = 0.0
            for column in range(len(factor)):
                block[column, row] = offsets[first + row, column]
        for axis in range(len(factor)):
            _combine(block, factor[axis, : axis + 1], line, count)
            for row in range(count):
                part[row] += line[row] * line[row]
            for row in range(count if len(whitened) else 0):
                whitened[first + row, axis] = line[row]


@kernel(forceinline=True)
def _combine(block: Floats, weights: Floats, line: Floats, count: int) -> None:
    """The weighted sum of the block's first lines, four at a time to spare the stores."""
    for row in range(count):
        line[row] = 0.0
    whole = len(weights) // 4 * 4
    for at in range(0, whole, 4):
        a, b, c, d = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
        p, q, r, s = block[at], block[at + 1], block[at + 2], block[at + 3]
        for row in range(count):
            line[row] += (a * p[row] + b * q[row]) + (c * r[row] + d * s[row])
    for at in range(whole, len(weights)):
        a, p = weights[at], block[at]
        for row in range(count):
            line[row] += a * p[row]


@kernel()
def complete(offsets: Floats, precision: Floats, seen: Ints, conditional: Floats) -> None:
    """Replace each NaN with its expected value given the rest of its row, and count the rest.

    The covariances of those guesses are added to `conditional`, unless it has no rows.
    """
    width = offsets.shape[1]
    gaps, guess, factor = np.empty(width, np.int64), np.empty(width), np.empty((width, width))
    for at in range(len(offsets)):
        row, count = offsets[at], 0
        for column in range(width):
            if row[column] != row[column]:
                row[column], gaps[count] = 0.0, column
                count += 1
        seen[at] = width - count
        if not count:
            continue
        _factorise(precision, gaps[:count], factor)
        for gap in range(count):
            guess[gap] = -_dot(precision[gaps[gap]], row, width)
        _solve(factor, guess, count)
        for gap in range(count):
            row[gaps[gap]] = guess[gap]
        for gap in range(count if len(conditional) else 0):
            for other in range(count):
                guess[other] = other == gap
            _solve(factor, guess, count)
            for other in range(count):
                conditional[gaps[gap], gaps[other]] += guess[other]


@kernel()
def _dot(left: Floats, right: Floats, count: int) -> float:
    a = b = c = d = 0.0
    for at in range(count // 4):
        a, b = a + left[4 * at] * right[4 * at], b + left[4 * at + 1] * right[4 * at + 1]
        c, d = c + left[4 * at + 2] * right[4 * at + 2], d + left[4 * at + 3] * right[4 * at + 3]
    for at in range(count // 4 * 4, count):
        a += left[at] * right[at]
    return (a + b) + (c + d)


@kernel()
def _factorise(precision: Floats, gaps: Ints, factor: Floats) -> None:
    """The Cholesky factor of the precision's rows and columns at the gaps."""
    for i in range(len(gaps)):
        for j in range(i + 1):
            rest = precision[gaps[i], gaps[j]] - _dot(factor[i], factor[j], j)
            if j < i:
                factor[i, j] = rest / factor[j, j]
            else:
                factor[i, i] = math.sqrt(max(rest, 1e-16 * precision[gaps[i], gaps[i]]))


@kernel()
def _solve(factor: Floats, values: Floats, count: int) -> None:
    for i in range(count):
        values[i] = (values[i] - _dot(factor[i], values, i)) / factor[i, i]
    for i in range(count - 1, -1, -1):
        value = values[i] = values[i] / factor[i, i]
        for j in range(i):
            values[j] -= factor[i, j] * value
