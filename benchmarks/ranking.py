"""How well anomalies are ranked in each setting, beside the peers, and how fast a model scores.

    python -m benchmarks.ranking FOLDER [--part held-out] [--setting normal] [--only farout]
    python -m benchmarks.ranking FOLDER --speed

FOLDER holds labelled sets as .npz files with arrays X and y, 1 meaning anomaly, as ADBench's do
(Han et al., NeurIPS 2022). Needs scikit-learn and catboost. Try designs on the default part, and
run the held-out one only to report a finished design.
"""

import argparse
import timeit
import zlib
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import sem
from sklearn.ensemble import ExtraTreesClassifier, IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

import farout

MOST_ROWS, LEAST_ANOMALIES, KNOWN_ANOMALIES = 10_000, 20, 5
SPEED_ROWS = 50_000


def part(folder, name):
    """A folder's sets. The third whose names hash lowest is held out: no design is tried on it."""
    paths = sorted(folder.glob("*.npz"), key=lambda path: zlib.crc32(path.stem.encode()))
    third = round(len(paths) / 3)
    return {"held-out": paths[:third], "design": paths[third:], "all": paths}[name]


def cut(path, seed):
    """A set shuffled and cut to MOST_ROWS, with its share of anomalies, and standardised."""
    with np.load(path) as arrays:
        X, y = arrays["X"].astype(float), arrays["y"].astype(int)
    rng = np.random.default_rng(seed)
    anomalies, others = (rng.permutation(np.flatnonzero(y == label)) for label in (1, 0))
    if len(y) > MOST_ROWS:
        anomalies = anomalies[: max(round(MOST_ROWS * y.mean()), LEAST_ANOMALIES)]
        others = others[: MOST_ROWS - len(anomalies)]
    rows = rng.permutation(np.concatenate([anomalies, others]))
    return StandardScaler().fit_transform(X[rows]), y[rows]


def task(setting, X, y, seed):
    """The training rows, their labels, the rows to score, and the truth about those."""
    if setting == "unsupervised":
        return X, None, X, y
    train, test, labels, truth = train_test_split(
        X, y, test_size=0.5, stratify=y, random_state=seed
    )
    if setting == "normal":
        return train[labels == 0], None, test, truth
    if setting == "five":
        known = np.flatnonzero(labels)[:KNOWN_ANOMALIES]
        labels = np.full(len(train), np.nan)
        labels[known] = 1
    return train, labels, test, truth


def iforest(train, _, test):
    return -IsolationForest(random_state=0).fit(train).score_samples(test)


def knn(k, train, _, test):
    scale = StandardScaler().fit(train).transform
    index = NearestNeighbors(n_neighbors=k).fit(scale(train))
    return index.kneighbors(None if test is train else scale(test))[0][:, -1]


def catboost(train, labels, test):
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(verbose=False, allow_writing_files=False)
    return model.fit(train, labels == 1).predict_proba(test)[:, 1]


def extra_trees(train, labels, test):
    return ExtraTreesClassifier(random_state=0).fit(train, labels == 1).predict_proba(test)[:, 1]


def with_labels(train, labels, test):
    return farout.fit(train, labels=labels).score(test)


DETECTORS = {
    "unsupervised": {
        "farout": lambda train, _, test: farout.scan(test).scores,
        "IForest": iforest,
        "kNN-50": partial(knn, 50),
    },
    "normal": {
        "farout": lambda train, _, test: farout.fit(train, normal=True).score(test),
        "IForest": iforest,
        "kNN-5": partial(knn, 5),
    },
    "five": {"farout": with_labels, "CatBoost": catboost, "ExtraTrees": extra_trees},
    "labels": {"farout": with_labels, "CatBoost": catboost, "ExtraTrees": extra_trees},
}


def rank(paths, setting, name, repeats, each):
    """Print the means, and return each set's ROC-AUC and average precision."""
    measured = defaultdict(list)
    for path in paths:
        for seed in range(repeats):
            train, labels, test, truth = task(setting, *cut(path, seed), seed)
            scores = DETECTORS[setting][name](train, labels, test)
            measured[path].append(
                [roc_auc_score(truth, scores), average_precision_score(truth, scores)]
            )
        if each:
            print("  {:24} {:.3f} / {:.3f}".format(path.stem, *np.mean(measured[path], axis=0)))
    means = np.mean([*measured.values()], axis=0)
    splits = ", ".join("{:.3f} / {:.3f}".format(*split) for split in means)
    print(
        "{:13} {:11} {:.3f} / {:.3f}".format(setting, name, *means.mean(axis=0)),
        f"({splits})",
        flush=True,
    )
    return np.mean([*measured.values()], axis=1)


def lead(ours, peers):
    """farout's lead over the best peer in each measure, with its standard error across sets."""
    for at, measure in enumerate(["ROC-AUC", "average precision"]):
        gains = ours[:, at] - max((peer[:, at] for peer in peers), key=np.mean)
        print(f"  lead in {measure}: {gains.mean():+.3f}, standard error {sem(gains):.3f}")


def speed(path):
    """Microseconds to score one row alone, and for each row of a batch."""
    X, y = cut(path, 0)
    batch = np.resize(X, (SPEED_ROWS, X.shape[1]))
    scorers = {
        "IForest": IsolationForest(random_state=0).fit(X).score_samples,
        "unsupervised": farout.fit(X).score,
        "normal": farout.fit(X[y == 0], normal=True).score,
        "labels": farout.fit(X, labels=y).score,
    }
    for name, score in scorers.items():
        alone = min(timeit.repeat(partial(score, X[:1]), number=20, repeat=5)) / 20
        together = min(timeit.repeat(partial(score, batch), number=1, repeat=3)) / SPEED_ROWS
        print(f"{path.stem:24} {name:13} {alone * 1e6:8.0f} alone {together * 1e6:7.2f} in a batch")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=["design", "held-out", "all"], default="design")
    parser.add_argument("--sets", default="*", help="A pattern that the sets' names must match.")
    parser.add_argument("--setting", action="append", choices=DETECTORS)
    parser.add_argument("--only", action="append", metavar="DETECTOR")
    parser.add_argument(
        "--repeats", type=int, default=3, help="Seeded cuts and splits of each set."
    )
    parser.add_argument("--each", action="store_true", help="Print every set's figures.")
    parser.add_argument("--speed", action="store_true", help="Time scoring instead.")
    arguments = parser.parse_args()
    paths = part(arguments.folder, arguments.part)
    paths = sorted(path for path in paths if path.match(f"{arguments.sets}.npz"))
    if not paths:
        parser.error(f"There are no .npz sets in {arguments.folder}.")
    if arguments.speed:
        for path in paths:
            speed(path)
        return
    print(f"Mean ROC-AUC / average precision over {len(paths)} sets (and for each repeat)")
    for setting in arguments.setting or DETECTORS:
        measured = {
            name: rank(paths, setting, name, arguments.repeats, arguments.each)
            for name in DETECTORS[setting]
            if name in (arguments.only or [name])
        }
        if "farout" in measured and len(measured) > 1 and len(paths) > 1:
            lead(measured.pop("farout"), measured.values())


if __name__ == "__main__":
    main()
