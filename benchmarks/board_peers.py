"""The fastest known peer for each job, or the few lines of Polars that a user would write."""

import numpy as np
import polars as pl
import polars.selectors as cs

MEASURES = cs.float()


def _fences(table, spreads, limits):
    """`spreads` are the statistics of a column, from which `limits` gives its low and high."""
    names = table.select(MEASURES).columns
    statistics = [pl.struct(spreads(pl.col(name))).alias(name) for name in names]
    if "group" not in table.columns:
        found = table.select(statistics).row(0)
        return table, {n: limits(*each.values()) for n, each in zip(names, found, strict=True)}
    found = table.group_by("group").agg(each.name.suffix("_") for each in statistics)
    joined = table.join(found, "group", maintain_order="left")
    count = len(spreads(pl.col("group")))
    return joined, {n: limits(*(pl.col(n + "_").struct[at] for at in range(count))) for n in names}


def _outside(table, fences):
    beyond = (~pl.col(name).is_between(*limits) for name, limits in fences.items())
    return pl.any_horizontal(beyond).fill_null(False)


def _flagged(table, fences):
    return table.select(_outside(table, fences)).to_series().to_numpy()


def iqr_fences(table):
    if "group" not in table.columns:  # Both quartiles in one selection, which is faster.
        pairs = table.select(MEASURES.quantile([0.25, 0.75], "linear")).row(0, named=True)
        return table, {name: _tukey(*pair) for name, pair in pairs.items()}
    return _fences(
        table, lambda c: [c.quantile(q, "linear").alias(str(q)) for q in (0.25, 0.75)], _tukey
    )


def _tukey(q1, q3):
    return q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1)


def _around(reach):
    return lambda centre, spread: (centre - reach * spread, centre + reach * spread)


def iqr(table):
    return _flagged(*iqr_fences(table))


def zscore(table, reach=1.96):
    return _flagged(*_fences(table, lambda c: [c.mean().alias("m"), c.std()], _around(reach)))


def chebyshev(table):
    return zscore(table, 0.05**-0.5)


def mad(table):
    def spreads(column):
        return [column.median().alias("m"), (column - column.median()).abs().median()]

    return _flagged(*_fences(table, spreads, _around(3.5 * 1.4826)))


def adjusted_iqr(table):
    from statsmodels.stats.stattools import medcouple

    return iqr(table), [medcouple(column.drop_nulls().to_numpy()) for column in table]


def esd(table):
    """The textbook loop, which has to look at every value for each one that it removes."""
    for column in table:
        values = column.drop_nulls().to_numpy()
        for _ in range(min(max(len(values) // 10, 2), 1000)):
            values = np.delete(values, (np.abs(values - values.mean()) / values.std()).argmax())


def treated(table, treat):
    table, fences = iqr_fences(table)
    if treat == "drop":
        return table.filter(~_outside(table, fences))
    if treat == "flag":
        return table.with_columns(outlier=_outside(table, fences))
    if treat == "clip":
        return table.with_columns(pl.col(n).clip(*limits) for n, limits in fences.items())
    inside = [
        pl.when(pl.col(n).is_between(*limits)).then(pl.col(n)) for n, limits in fences.items()
    ]
    if treat == "blank":
        return table.with_columns(inside)
    return table.with_columns(
        c.fill_null(c.mean() if treat == "mean" else c.median()) for c in inside
    )


def smoothed(table, binning):
    def bins(column):
        if binning == "count":
            return column.qcut(10, allow_duplicates=True)
        return ((column - column.min()) / (column.max() - column.min()) * 10).floor().clip(0, 9)

    if binning in ("width", "count"):
        return table.select(pl.col(n).mean().over(bins(pl.col(n))) for n in table.columns)
    from sklearn.preprocessing import KBinsDiscretizer

    return KBinsDiscretizer(10, encode="ordinal", strategy="kmeans").fit_transform(filled(table))


def filled(table):
    """Standardised and without holes, which the peers below cannot take."""
    return table.select(((pl.all() - pl.all().mean()) / pl.all().std()).fill_null(0)).to_numpy(
        order="c"
    )


def neighbours(table, k=10):
    points = filled(table)
    if points.shape[1] > 20:
        import faiss

        return faiss.knn(points.astype(np.float32), points.astype(np.float32), k + 1)
    from pykdtree.kdtree import KDTree

    return KDTree(points).query(points, k=k + 1)


def lof(table):
    distances, near = (each[:, 1:] for each in neighbours(table, 20))
    density = 1 / (np.maximum(distances, distances[near, -1]).mean(axis=1) + 1e-10)
    return density[near].mean(axis=1) / density


def distance(table):
    return neighbours(table, max(1, len(table) // 1000))


def dbscan(table):
    if table.width > 20:
        from sklearn.cluster import DBSCAN

        return DBSCAN(eps=0.6, min_samples=5, n_jobs=-1).fit_predict(filled(table))
    from dbscan import DBSCAN

    return DBSCAN(filled(table), 0.6, 5)


def kmeans(table):
    from sklearn.cluster import KMeans

    return KMeans(8, random_state=0).fit_transform(filled(table)).min(axis=1)


def iforest(table):
    from coniferest.isoforest import IsolationForest

    points = filled(table)
    return IsolationForest(n_trees=100, n_jobs=-1).fit(points).score_samples(points)


def mahalanobis(table):
    from sklearn.covariance import MinCovDet

    points = filled(table)
    return MinCovDet(random_state=0).fit(points[:5000]).mahalanobis(points)


def least_squares(table):
    points = filled(table)
    residuals = points[:, 0] - points[:, 1:] @ np.linalg.lstsq(points[:, 1:], points[:, 0])[0]
    return np.abs(residuals) > 4 * residuals.std()


def robust_regression(table):
    import statsmodels.api as sm

    points = filled(table)
    return sm.RLM(points[:, 0], sm.add_constant(points[:, 1:])).fit().resid


def auto(table):
    from outliertree import OutlierTree

    return OutlierTree().fit(table.to_pandas(), outliers_print=None, return_outliers=True)
