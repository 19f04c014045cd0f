"""Everything, through every interface, on awkward shapes: python -m benchmarks.board [WORD...]

Words choose the rows whose work, input or interface holds all of them. Each job runs at the largest
size that its peer can finish in seconds. No default was tuned on these generated tables.
"""

import sys
import tempfile
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np

import farout
from benchmarks import board_peers as peers
from benchmarks.speed import FAROUT
from benchmarks.tables import shaped
from benchmarks.timing import Command, print_header, print_row, race, seconds

AWKWARD = ("100 rows", "1,000 columns", "sorted", "heavy ties", "30% missing")
LONG, FOLDER = 10_000_000, Path(tempfile.mkdtemp())
POLARS_SCRIPT = """
import sys, polars as pl
from benchmarks import board_peers as peers
table = getattr(pl, "read_" + sys.argv[2])(sys.argv[1])
if len(sys.argv) > 3:
    getattr(peers.treated(table, "clip"), "write_" + sys.argv[2])(sys.argv[3])
else:
    print(table.filter(peers.iqr(table)))
"""

# Name, method, peer's name, peer, and thousands of rows in the awkward shapes and the long one.
TREE = "pykdtree, faiss"
SCANS = [
    ("iqr", farout.IQR(), "Polars", peers.iqr, 2000, 10_000),
    ("zscore", farout.ZScore(), "Polars", peers.zscore, 2000, 10_000),
    ("chebyshev", farout.Chebyshev(), "Polars", peers.chebyshev, 2000, 10_000),
    ("mad", farout.MAD(), "Polars", peers.mad, 2000, 10_000),
    ("adjusted-iqr", farout.AdjustedIQR(), "statsmodels", peers.adjusted_iqr, 5, 10),
    ("esd", farout.ESD(), "NumPy", peers.esd, 50, 100),
    (
        "least squares",
        farout.Regression("x0", robust=False),
        "NumPy",
        peers.least_squares,
        2000,
        10_000,
    ),
    ("regression", farout.Regression("x0"), "statsmodels", peers.robust_regression, 100, 500),
    ("distance", farout.Distance(0.999, 1.0, "robust"), TREE, peers.distance, 50, 100),
    ("dbscan", farout.DBSCAN(0.6, 5, "robust"), "dbscan, scikit-learn", peers.dbscan, 100, 300),
    ("knn", farout.KNN(10), TREE, peers.neighbours, 100, 300),
    ("lof", farout.LOF(20), TREE, peers.lof, 100, 200),
    ("kmeans", farout.KMeans(8), "scikit-learn", peers.kmeans, 200, 2000),
    ("iforest", farout.IsolationForest(), "coniferest", peers.iforest, 200, 1000),
    ("mahalanobis", farout.Mahalanobis(), "scikit-learn", peers.mahalanobis, 200, 10_000),
    ("auto", farout.Auto(), "outliertree", peers.auto, 50, 200),
]
SCANS = [(*job, 1000 * rows, 1000 * long) for *job, rows, long in SCANS]
# Peers that would take many minutes on 1,000 columns.
TOO_WIDE = {"adjusted-iqr", "regression", "mahalanobis", "auto"}

table_of = cache(shaped)


def named(shape, rows):
    return shape if shape in AWKWARD[:2] else f"{shape}, {rows:,} rows".removeprefix("long, ")


def scans():
    for name, method, peer_name, peer, rows, long in SCANS:
        shapes = [("long", long), *((shape, rows) for shape in AWKWARD)]
        if peer_name == "Polars":
            shapes.append(("100,000 groups", rows))
        for shape, size in shapes:
            alone = shape == "1,000 columns" and name in TOO_WIDE

            def works(method=method, peer=None if alone else peer, shape=shape, size=size):
                table = table_of(shape, size)
                by = "group" if "group" in table.columns else None
                return lambda: farout.scan(table, method, by=by).flagged, peer and partial(
                    peer, table
                )

            yield f"scan {name}", named(shape, size), "Polars", peer_name, works


def interfaces():
    import polars as pl

    kinds = {"pandas": pl.DataFrame.to_pandas, "NumPy": partial(pl.DataFrame.to_numpy, order="c")}
    for name, method, peer_name, peer, rows, _ in SCANS:
        for kind, shape in ((k, s) for k in kinds for s in ("100 rows", "long")):
            if name in ("iqr", "iforest", "auto"):

                def works(method=method, peer=peer, kind=kind, shape=shape, rows=rows):
                    table = kinds[kind](table_of(shape, rows))
                    return lambda: farout.scan(table, method).flagged, lambda: peer(
                        pl.DataFrame(table)
                    )

                yield f"scan {name}", named(shape, rows), kind, peer_name, works


def treatments():
    for treat in ("correct", "expected", "clip", "median", "mean", "blank", "drop", "flag"):
        shapes = [("long", LONG), ("100 rows", 0)]
        for shape, rows in shapes + [("1,000 columns", 0)] * (treat == "clip"):

            def works(treat=treat, shape=shape, rows=rows):
                table = table_of(shape, rows)
                peer = None if treat == "correct" else partial(peers.treated, table, treat)
                return lambda: farout.scan(table, "iqr").clean(treat).data, peer

            yield f"iqr, then {treat}", named(shape, rows), "Polars", "Polars", works


def smoothing():
    for binning in ("width", "count", "hierarchical", "optimal"):
        by_polars = binning in ("width", "count")
        for shape in ("long", *AWKWARD):
            rows = (LONG if by_polars else 1_000_000) if shape == "long" else 200_000

            def works(binning=binning, shape=shape, rows=rows):
                table = table_of(shape, rows)
                return lambda: farout.smooth(table, binning=binning).data, partial(
                    peers.smoothed, table, binning
                )

            yield (
                f"smooth {binning}",
                named(shape, rows),
                "Polars",
                "Polars" if by_polars else "scikit-learn",
                works,
            )


def models():
    from sklearn.ensemble import ExtraTreesClassifier, IsolationForest
    from sklearn.model_selection import cross_val_predict

    from farout.sklearn import OutlierDetector

    for rows in (100, 100_000):
        points = cache(lambda rows=rows: table_of("long", rows).to_numpy(order="c"))
        labels = cache(
            lambda points=points: (points()[:, 0] > np.quantile(points()[:, 0], 0.95)) * 1
        )

        def fitted(points=points):
            return farout.fit(points()), IsolationForest().fit(points())

        def scoring(count, points=points, fitted=fitted):
            ours, theirs = fitted()
            return lambda: ours.score(points()[:count]), lambda: theirs.score_samples(
                points()[:count]
            )

        def fitting(points=points, **options):
            return lambda: farout.fit(points(), **options), lambda: IsolationForest(
                contamination=0.001
            ).fit(points())

        def learning(points=points, labels=labels):
            def peer():  # farout reports cross-validated figures, so the peer makes them too.
                trees = ExtraTreesClassifier(n_jobs=-1)
                return cross_val_predict(trees, points(), labels()), trees.fit(points(), labels())

            return lambda: farout.fit(points(), labels=labels()), peer

        def adapting(points=points):
            return lambda: OutlierDetector().fit_predict(
                points()
            ), lambda: IsolationForest().fit_predict(points())

        size = f"{rows:,} rows"
        yield "fit", size, "NumPy", "scikit-learn", fitting
        yield "fit, normal rows", size, "NumPy", "scikit-learn", partial(fitting, normal=True)
        yield "fit, labels", size, "NumPy", "scikit-learn", learning
        yield "score", size, "NumPy", "scikit-learn", partial(scoring, rows)
        yield "fit_predict", size, "scikit-learn", "scikit-learn", adapting
    yield "score", "1 row", "NumPy", "scikit-learn", partial(scoring, 1)


def reports():
    for shape, rows in (("100 rows", 0), ("long", LONG), ("1,000 columns", 0)):

        def works(shape=shape, rows=rows):
            result = farout.scan(table_of(shape, rows), "iqr")
            return lambda: result.report(FOLDER / "report.html"), None

        yield "report", named(shape, rows), "Polars", "", works


def commands():
    for suffix, kind, long in (
        ("csv", "csv", LONG),
        ("parquet", "parquet", LONG),
        ("xlsx", "excel", 50_000),
    ):
        for rows in (100, long):
            for verb in ("scan", "clean"):

                def works(suffix=suffix, kind=kind, rows=rows, verb=verb):
                    path, out = FOLDER / f"{rows}.{suffix}", FOLDER / f"out.{suffix}"
                    if not path.exists():
                        getattr(table_of("long", rows), f"write_{kind}")(path)
                    treat = ["--treat", "clip", "-o", out] * (verb == "clean")
                    peer = [path, kind] + [FOLDER / f"peer.{suffix}"] * (verb == "clean")
                    return (
                        Command(FAROUT, verb, path, "--method", "iqr", *treat),
                        Command(sys.executable, "-c", POLARS_SCRIPT, *peer),
                    )

                yield f"{verb} iqr", f"{rows:,} rows", f"command, {suffix}", "Polars", works


def main(*words):
    warnings.simplefilter("ignore")  # The peers'.
    print_header("work", "input", "through", "farout", "MB", "peer", "its time", "MB", "ratio")
    for suite in (scans, interfaces, treatments, smoothing, models, reports, commands):
        for *names, peer_name, works in suite():
            if all(word in " ".join(names) for word in words):
                mine, *peer = race(*filter(None, works()))
                theirs = ["none", "", "", ""]
                for each in peer:
                    ratio = f"{float(f'{each.seconds / mine.seconds:.2g}'):g}x"
                    theirs = [peer_name, seconds(each.seconds), f"{each.megabytes:.0f}", ratio]
                print_row(*names, seconds(mine.seconds), f"{mine.megabytes:.0f}", *theirs)
        table_of.cache_clear()


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    finally:
        import shutil

        shutil.rmtree(FOLDER)
