"""Rows that density-based clustering leaves in no cluster."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from farout.arrays import Bools, Floats, Ints
from farout.caching import cached_property
from farout.engine.data import Data
from farout.methods.protocol import Method, TooFewRowsError, Verdict, option
from farout.methods.rows.neighbours.index import Index
from farout.methods.rows.neighbours.passes import sparse_rows
from farout.methods.rows.neighbours.radius import (
    RADIUS_SCALE_HELP,
    RadiusFit,
    announced,
    scale_for,
    typeable,
)
from farout.methods.rows.neighbours.reference import Reference
from farout.methods.rows.reach import far_out
from farout.methods.rows.space import Scale, require_scale
from farout.requiring import require_between, require_count, require_shape
from farout.stats.cutoffs import default_cut
from farout.tables.batch import Batch
from farout.tables.layout import Layout
from farout.text import counted, number

NOISE = -1
USUAL_MIN_SAMPLES = 5


@dataclass(frozen=True)
class DBSCAN(Method):
    """Rows that are not within eps of any core row (Ester, Kriegel, Sander and Xu, 1996).

    A core row has at least `min_samples` rows within eps, itself included. One radius serves the
    whole table, so it cannot suit both a tight cluster and a loose one.
    """

    name = "dbscan"

    eps: float | None = option(None, "The radius of a row's neighbourhood. Left out, it is picked.")
    min_samples: int | None = option(
        None, "Rows within eps that make a core row, itself included. Left out, 5."
    )
    scale: Scale | None = option(None, RADIUS_SCALE_HELP)

    def __post_init__(self) -> None:
        require_between("eps", self.eps, 0)
        require_count("min_samples", self.min_samples)
        require_scale(self.scale)

    def fit(self, data: Data) -> "FittedDBSCAN":
        reference, _ = Reference.fit(data, scale_for(self.eps, self.scale))
        index, least = reference.index, int(self.min_samples or USUAL_MIN_SAMPLES)
        picked: dict[str, float] = {}
        if self.eps is None:
            if self.min_samples is None and len(index) < 2 * least:
                least = picked["min_samples"] = max((len(index) + 1) // 2, 2)
            picked["eps"] = _picked_eps(reference, least)
        eps = float(self.eps or picked["eps"])
        core = index.count(index.points, eps * eps, least) == least
        fitted = FittedDBSCAN(
            reference=reference,
            radius=eps,
            min_samples=least,
            core=core,
            picked=picked,
            notes=_notes(reference, picked, core),
        )
        if reference.whole:
            return fitted
        noise = sparse_rows(data, reference.space, fitted.isolated, eps * eps, least)
        return replace(fitted, outliers=noise)


@dataclass(frozen=True, kw_only=True, eq=False)
class FittedDBSCAN(RadiusFit):
    min_samples: int
    core: Bools
    """Which of the reference's rows are core rows."""

    def isolated(self, queries: Floats) -> Bools:
        return np.asarray(self._cores.count(queries, self.radius * self.radius, 1) == 0)

    @property
    def gauge(self) -> tuple[Index, int]:
        return self.reference.index, min(self.min_samples, len(self.core))

    @property
    def reason(self) -> str:
        return (
            f"The row is in no cluster: nothing within {number(self.radius)} of it is a core row,"
            f" with {counted(self.min_samples, 'row')} that near"
        )

    def judge(self, batch: Batch) -> Verdict:
        return replace(super().judge(batch), labels={"cluster": partial(self.clusters, batch)})

    def clusters(self, batch: Batch) -> Ints:
        """Each row's cluster, numbered by their first core rows. A border row joins the lowest."""
        queries, own = self.reference.queries(batch), self.reference.own(batch)
        labels = np.where(own >= 0, self._labels[own], NOISE)
        rows = np.flatnonzero((labels == NOISE) & ~np.isnan(batch.matrix).all(axis=1))
        rows = rows[~self.flagged(batch.take(rows), queries[rows])]
        if len(rows) and len(self._cores):
            # A border row has fewer than min_samples rows within eps, so these are all of them.
            near = self._cores.nearest(queries[rows], min(self.min_samples, len(self._cores)))
            offered = self._labels[self.core][near.indices]
            labels[rows] = np.where(near.distances <= self.radius, offered, offered[:, :1]).min(1)
        return labels

    def check(self, layout: Layout) -> None:
        super().check(layout)
        require_shape(self.core, [len(self.reference.index)], np.bool_)
        if self.min_samples < 1:
            raise ValueError("min_samples is below 1")

    @cached_property
    def _cores(self) -> Index:
        index = self.reference.index
        return index if self.core.all() else Index(index.points[self.core])

    @cached_property
    def _labels(self) -> Ints:
        """The cluster of each of the reference's core rows, and NOISE for the others."""
        labels = np.full(len(self.core), NOISE)
        if self.core.any():
            order = self.reference.positions[self.core].argsort()
            components = self._cores.components(self.radius * self.radius)[order]
            _, first, picks = np.unique(components, return_index=True, return_inverse=True)
            labels[np.flatnonzero(self.core)[order]] = first.argsort().argsort()[picks]
        return labels


def _picked_eps(reference: Reference, min_samples: int) -> float:
    """The least radius at which every ordinary row is core; a wider one would merge clusters."""
    index, space = reference.index, reference.space
    if min_samples > len(index):
        raise TooFewRowsError(
            f"min_samples = {min_samples} needs at least that many rows, and there are"
            f" {len(index):,}. Lower it, or leave it out."
        )
    radii = index.reach(index.points, max(min_samples, 2))
    far = radii[far_out(index.points, space, reference.rows, radii)]
    cut = default_cut(radii, reference.rows, unit=space.unit, step=space.step, far=far)
    ordinary = max(radii[radii <= cut].max(initial=0.0), space.step)
    return typeable(ordinary if ordinary and reference.whole else cut)


def _notes(reference: Reference, picked: dict[str, float], core: Bools) -> tuple[str, ...]:
    notes = announced(picked)
    if not reference.whole:
        notes.append(
            "The table does not fit in memory. Noise is the rows that are not core in the whole"
            f" table and not within eps of a core row of a sample of {len(core):,}, so it may"
            " include rows on a cluster's border. Cluster labels come from the sample."
        )
    elif not core.any():
        notes.append("No row is core, so every row is noise. Raise eps, or leave it out.")
    return (*reference.space.notes, *notes)
