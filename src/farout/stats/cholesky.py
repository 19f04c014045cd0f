"""The step that forward selection repeats: regressing every term on one more chosen term."""

import math

import numpy as np

from farout.arrays import Floats


class PartialCholesky:
    """The Cholesky factor of a matrix of cross products, built for up to `most` chosen terms."""

    def __init__(self, gram: Floats, most: int) -> None:
        self.residuals = gram.diagonal().copy()
        """Each term's residual sum of squares, given the terms chosen so far."""
        self._gram = gram
        self._factor = np.zeros((most, len(gram)))
        self._chosen = 0

    def add(self, term: int) -> Floats:
        """Choose a term. Returns every term's product with its residual, scaled to length 1."""
        explained = self._factor[:, term] @ self._factor
        row: Floats = (self._gram[term] - explained) / math.sqrt(self.residuals[term])
        self._factor[self._chosen] = row
        self._chosen += 1
        self.residuals -= row**2
        return row
