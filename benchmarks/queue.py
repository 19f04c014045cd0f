"""How many anomalies an expert finds with the queue, and how quickly it answers.

    python -m benchmarks.queue FOLDER [--part held-out] [--peers] [--models]
    python -m benchmarks.queue --sales
    python -m benchmarks.queue --speed

FOLDER holds labelled sets, as for benchmarks.ranking, which also says which are held out. The
expert takes five rows at a time and answers truly. Yield is the anomalies found over the lesser of
100 and their number. The peers need coniferest.
"""

import argparse
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import polars as pl

import farout
from benchmarks.ranking import part
from benchmarks.timing import print_header, print_race, print_race_header, print_row, race

BATCH, ANSWERS, SHOWN = 5, 100, (5, 10, 20, 50, 100)


def asked(queue, truth, count=ANSWERS):
    """The rows that an expert who answers truly is shown."""
    while len(queue.answers) < count and (rows := queue.next(BATCH)):
        for row in rows:
            queue.answer(row, truth[row])
    return list(queue.answers)


def aad_forest(X):
    from coniferest.aadforest import AADForest

    return AADForest(random_seed=0).fit(X)


def aad_next(forest, X, rows, truth):
    if rows:  # Its labels are -1 for an anomaly and 1 for a normal row.
        forest.fit_known(X, X[rows], np.where(truth[rows], -1, 1))
    scores = forest.score_samples(X)
    scores[rows] = np.inf
    return np.argsort(scores)[:BATCH].tolist()


def asked_by_aad(X, truth):
    forest, rows = aad_forest(X), []
    while len(rows) < ANSWERS:
        rows += aad_next(forest, X, rows, truth)
    return rows


def yields(paths, peers):
    found = {}
    for path in paths:
        with np.load(path) as arrays:
            X, truth = arrays["X"].astype(float), arrays["y"].astype(bool)
        result = farout.scan(X)
        orders = {
            "scores": np.argsort(-result.scores, kind="stable")[:ANSWERS],
            "the queue, with no answers": result.queue().next(ANSWERS),
            "the queue": asked(result.queue(), truth),
        }
        if peers:
            orders["AADForest"] = asked_by_aad(X, truth)
        for name, rows in orders.items():
            shares = truth[rows].cumsum()[np.array(SHOWN) - 1] / min(ANSWERS, truth.sum())
            found.setdefault(name, []).append(shares)
    print_header(f"{len(paths)} sets, after", *(f"{count} answers" for count in SHOWN))
    for name, shares in found.items():
        print_row(name, *(f"{share:.3f}" for share in np.mean(shares, axis=0)))


def models(paths, answers=50):
    """Average precision on half of each set, after answers in the other half."""
    from sklearn.metrics import average_precision_score

    found = []
    for path in paths:
        with np.load(path) as arrays:
            X, truth = arrays["X"].astype(float), arrays["y"].astype(bool)
        seen, later = np.array_split(np.random.default_rng(0).permutation(len(truth)), 2)
        decisions = farout.Decisions()
        rows = asked(farout.scan(X[seen]).queue(decisions), truth[seen], answers)
        if truth[seen][rows].sum() > 1 and truth[later].any():
            scores = (
                farout.scan(X[later]).scores,
                farout.fit(X[seen], labels=decisions).score(X[later]),
            )
            found.append([average_precision_score(truth[later], each) for each in scores])
    print_header("sets with two confirmed rows", "a scan", "a model from the answers")
    print_row(len(found), *(f"{each:.3f}" for each in np.mean(found, axis=0)))


def sales(seed, rows=15_000, products=600):
    """Sales whose frauds are odd only for their product, beside harmless odd rows: bulk orders and
    dear deliveries. Also each row's truth, and its oddness by the true formula."""
    rng = np.random.default_rng(seed)
    product = rng.integers(products, size=rows)
    price = rng.lognormal(2, 1.2, products)[product]
    fraud = rng.random(rows) < 0.03
    off = rng.normal(0, 0.15, rows) + fraud * rng.choice([-1, 1], rows) * rng.uniform(
        0.5, 1.5, rows
    )
    quantity = np.ceil(rng.lognormal(3 + 3 * (rng.random(rows) < 0.01), 0.9))
    table = pl.DataFrame(
        {
            "product": [f"p{each}" for each in product],
            "seller": [f"v{each}" for each in rng.integers(200, size=rows)],
            "quantity": quantity,
            "value": (price * quantity * np.exp(off)).round(2),
            "delivery": rng.lognormal(2 + 3 * (rng.random(rows) < 0.01), 0.3).round(2),
        }
    )
    return table, fraud, np.abs(off)


def frauds(count=300):
    print_header("by", "formula", "scan", "queue", "then: formula", "scan", "model", "queue")
    for seed, by in zip(range(4), cycle([None, "product"])):
        table, fraud, oddness = sales(seed)
        result, decisions = farout.scan(table, by=by), farout.Decisions()
        queue = result.queue(decisions)
        rows = asked(queue, fraud, count)
        first = [np.argsort(-oddness), result.queue().next(count), rows]
        scores = farout.fit(table, labels=decisions, by=by).score(table)
        later = [np.argsort(-each) for each in (oddness, result.scores, scores)]
        later = [each[~np.isin(each, rows)] for each in later] + [queue.next(count)]
        print_row(by, *(fraud[each[:count]].sum() for each in first + later))


def speed(rows=100_000, columns=20):
    rng = np.random.default_rng(0)
    truth = rng.random(rows) < 0.01
    X = rng.normal(size=(rows, columns)) + 3 * np.outer(truth, np.arange(columns) < 3)
    queue, forest = farout.scan(X).queue(), aad_forest(X)
    answered = asked(queue, truth)

    def ours():
        queue.answer(answered[-1], None)
        queue.answer(answered[-1], truth[answered[-1]])
        return queue.next(BATCH)

    print_race_header()
    peer = partial(aad_next, forest, X, answered, truth)
    print_race(f"the next {BATCH} rows of {rows:,} x {columns}", *race(ours, peer))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--part", choices=["design", "held-out", "all"], default="design")
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--models", action="store_true", help="Fit models to the answers instead.")
    parser.add_argument("--sales", action="store_true", help="Frauds in generated sales.")
    parser.add_argument("--speed", action="store_true")
    arguments = parser.parse_args()
    if arguments.folder and arguments.models:
        models(part(arguments.folder, arguments.part))
    elif arguments.folder:
        yields(part(arguments.folder, arguments.part), arguments.peers)
    if arguments.sales:
        frauds()
    if arguments.speed:
        speed()


if __name__ == "__main__":
    main()
