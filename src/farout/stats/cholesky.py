"""The step that forward selection repeats: regressing every term on one more chosen term."""

import numpy as np

from farout.arrays import Floats, Ints


class PartialCholesky:
    """Cholesky factors of matrices of cross products, built side by side, a chosen term a step."""

    def __init__(self, grams: Floats, at: Ints, most: int) -> None:
        """`at` gives the matrix of each factor, which has room for `most` terms."""
        self.residuals: Floats = grams.diagonal(axis1=1, axis2=2)[at]
        """Factors by terms: the residual sum of squares, given the terms chosen so far."""
        self._grams, self._at = grams, at
        self._factors = np.empty((most, *self.residuals.shape))
        self._chosen = 0

    def add(self, terms: Ints) -> Floats:
        """Choose a term for each. Returns every term's product with its residual, of length 1."""
        own, done = np.arange(len(terms)), self._factors[: self._chosen].transpose(1, 0, 2)
        rows: Floats = self._grams[self._at, terms] - np.vecmat(done[own, :, terms], done)
        rows /= np.sqrt(self.residuals[own, terms, None])
        self._factors[self._chosen] = rows
        self._chosen += 1
        self.residuals -= rows * rows
        return rows

    def keep(self, kept: Ints) -> None:
        """Go on with only some of the factors."""
        self.residuals, self._at = self.residuals[kept], self._at[kept]
        done = self._factors[: self._chosen, kept]
        self._factors = self._factors[:, : len(self._at)]
        self._factors[: self._chosen] = done
