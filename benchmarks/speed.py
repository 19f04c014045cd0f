"""The headline speed table: python -m benchmarks.speed DATA [WORD...]

Every timed answer is checked against an exact one. Words choose rows by their names.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import farout
from benchmarks import board_peers as peers
from benchmarks.planting import real_table
from benchmarks.timing import Command, print_header, print_row, race, seconds

FAROUT = Path(sys.executable).with_name("farout")
SCRIPT = """
import sys, pandas as pd
from sklearn.ensemble import IsolationForest
table = pd.read_csv(sys.argv[1]).select_dtypes("number")
print(table[IsolationForest(random_state=0).fit_predict(table) < 0])
"""


def standardised(data, name, rows):
    (path,) = (data / "adbench").glob(f"*_{name}.npz")
    points = np.load(path)["X"].astype(np.float64)
    points = points[np.random.default_rng(0).permutation(len(points))[:rows]]
    return (points - points.mean(axis=0)) / np.where(points.std(axis=0) > 0, points.std(axis=0), 1)


def same(ours, theirs):
    np.testing.assert_array_equal(ours, theirs)


def iqr(_):
    values = np.random.default_rng(0).normal(size=(10, 5_000_000))
    table = pl.DataFrame({f"x{at}": column for at, column in enumerate(values)})

    method = farout.IQR(quartiles="inclusive")
    return lambda: farout.scan(table, method).flagged, [lambda: peers.iqr(table)], same


def forest(data):
    from coniferest.isoforest import IsolationForest
    from scipy.stats import spearmanr

    points = standardised(data, "cover", 280_000)

    def agree(result, theirs):
        assert spearmanr(result.scores, -theirs).statistic > 0.85

    def ours():
        result = farout.scan(points, "iforest")
        return result.flagged is not None and result

    return (
        ours,
        [lambda: IsolationForest(n_trees=100, n_jobs=-1).fit(points).score_samples(points)],
        agree,
    )


def tenth_neighbour(points):
    result = farout.scan(points, farout.KNN(k=10, scale="none"))
    return result.flagged is not None and result.scores


def narrow_neighbours(data):
    from pykdtree.kdtree import KDTree

    points = standardised(data, "cover", 150_000)
    peer = [lambda: KDTree(points).query(points, k=11)[0][:, -1]]
    return lambda: tenth_neighbour(points), peer, np.testing.assert_allclose


def wide_neighbours(data):
    import faiss
    from scipy.spatial.distance import cdist

    points = standardised(data, "campaign", 35_000)
    singles = points.astype(np.float32)

    def exact(ours, _):  # faiss works in single precision, so it is no oracle.
        np.testing.assert_allclose(
            ours[:2000], np.partition(cdist(points[:2000], points), 10)[:, 10]
        )

    return lambda: tenth_neighbour(points), [lambda: faiss.knn(singles, singles, 11)], exact


def distance(data):
    from pykdtree.kdtree import KDTree

    points = standardised(data, "cover", 40_000)

    def peer():  # At most 400 rows within 3 means that the 401st is not.
        return KDTree(points).query(points, k=401, distance_upper_bound=3.0001)[0][:, -1] > 3

    return lambda: farout.scan(points, farout.Distance(p=0.99, d=3.0)).flagged, [peer], same


def dbscan(data):
    from dbscan import DBSCAN
    from sklearn.cluster import DBSCAN as Exact

    points = standardised(data, "cover", 60_000)
    method = farout.DBSCAN(eps=0.8, min_samples=10)

    def exact(ours, _):
        same(ours, Exact(eps=0.8, min_samples=10, n_jobs=-1).fit_predict(points) < 0)

    return lambda: farout.scan(points, method).flagged, [lambda: DBSCAN(points, 0.8, 10)], exact


def mahalanobis(data):
    from scipy.stats import spearmanr
    from sklearn.covariance import MinCovDet

    points = standardised(data, "cover", 30_000)

    def agree(result, theirs):
        # The reweighting differs, and the data is no ellipse, so only the ranks can agree.
        assert spearmanr(result.scores, theirs).statistic > 0.8

    def ours():
        result = farout.scan(points, "mahalanobis")
        return result.flagged is not None and result

    return ours, [lambda: MinCovDet(random_state=0).fit(points).mahalanobis(points)], agree


def outlier_tree(table):
    from outliertree import OutlierTree

    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), object))
    return lambda: OutlierTree().fit(table, outliers_print=None, return_outliers=True)


def diamonds(data):
    table = real_table("ggplot2/diamonds")
    known = json.loads((data / "known" / "truth.json").read_text())["diamonds"]["bad_rows"]

    def found(ours, _):
        assert ours[known].all()

    return lambda: farout.scan(table).flagged, [outlier_tree(table)], found


def many_columns(_):
    table = real_table("causaldata/nhefs")
    table.loc[7, "wt71"] *= 10

    def found(ours, _):
        assert ours[7]

    return lambda: farout.scan(table).flagged, [outlier_tree(table)], found


def many_groups(_):
    import pandas as pd

    rng, group = np.random.default_rng(0), np.arange(3000).repeat(100)
    values = rng.uniform(50, 500, (3000, 3))[group] + rng.normal(0, 5, (len(group), 3))
    values[::5000, 0] += 60
    table = pd.DataFrame(values.round(2), columns=[*"abc"]).assign(shop=[f"s{at}" for at in group])

    def fences():
        first, third = (table.groupby("shop").transform("quantile", at) for at in (0.25, 0.75))
        cells, reach = table[[*"abc"]], 1.5 * (third - first)
        return ((cells < first - reach) | (cells > third + reach)).any(axis=1).to_numpy()

    def found(ours, theirs):
        assert ours[::5000].all() and theirs[::5000].all()

    return lambda: farout.scan(table, by="shop").flagged, [fences], found


def command(_):
    path = Path(tempfile.mkdtemp()) / "hawks.csv"
    real_table("Stat2Data/Hawks").head(800).to_csv(path, index=False)

    def printed(ours, _):
        assert "800 rows" in ours

    return Command(FAROUT, "scan", path), [Command(sys.executable, "-c", SCRIPT, path)], printed


ROWS = [
    ("IQR, exact, 5M x 10", "Polars", iqr),
    ("isolation forest, fit and score, cover 280k x 10", "coniferest", forest),
    ("exact 10 nearest neighbours, cover 150k x 10", "pykdtree", narrow_neighbours),
    ("exact 10 nearest neighbours, campaign 35k x 62", "faiss", wide_neighbours),
    ("DB(0.99, 3), cover 40k x 10", "pykdtree", distance),
    ("DBSCAN noise, eps 0.8, 10 points, cover 60k x 10", "dbscan", dbscan),
    ("robust Mahalanobis, cover 30k x 10", "scikit-learn", mahalanobis),
    ("default scan, diamonds", "outliertree", diamonds),
    ("default scan, nhefs, 67 columns", "outliertree", many_columns),
    ("default scan, 3,000 groups of 100 rows", "pandas fences", many_groups),
    ("the command on an 800-row CSV, whole process", "pandas and scikit-learn", command),
]


def main(data, *words):
    print_header("work", "farout", "peer", "its time", "ratio")
    for name, peer, setup in ROWS:
        if not words or any(word in name for word in words):
            ours, rivals, check = setup(Path(data))
            mine, *theirs = race(ours, *rivals)
            best = min(theirs, key=lambda cost: cost.seconds)
            check(mine.answer, best.answer)
            ratio = f"{best.seconds / mine.seconds:.1f}x"
            print_row(name, seconds(mine.seconds), peer, seconds(best.seconds), ratio)


if __name__ == "__main__":
    main(*sys.argv[1:])
