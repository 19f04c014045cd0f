"""Discretization: bins of equal width or count, at given edges, or around clusters of values."""

from farout.treatment.binning.bins import Bins
from farout.treatment.binning.column import ColumnBins
from farout.treatment.binning.fitting import fit_bins

__all__ = ["Bins", "ColumnBins", "fit_bins"]
