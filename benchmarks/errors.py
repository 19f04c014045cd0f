"""How well the default scan finds errors: planted ones, none at all, and documented ones.

Run `python -m benchmarks.errors DATA`, where DATA holds known/truth.json.
"""

import argparse
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import farout
from benchmarks.clean_tables import clean_table
from benchmarks.error_peers import PEERS
from benchmarks.known_tables import known_errors, known_tables, mean_shift
from benchmarks.planting import doubted, f1, plant, real_table, repair_counts

# The method's constants were tuned on these tables, among others.
TUNED_ON = (
    "AER/CASchools",
    "dslabs/olive",
    "Ecdat/Produc",
    "ISLR/Credit",
    "modeldata/concrete",
    "modeldata/mlc_churn",
    "mosaicData/SaratogaHouses",
    "openintro/fastfood",
    "Stat2Data/Hawks",
    "ggplot2/txhousing",
    "AER/CreditCard",
    "openintro/satgpa",
)
# These were drawn at random, one a package, from the tables with 400 to 10,000 rows, at most 25
# columns and at least five measures. Their results were watched while the method was changed.
SECOND_DOZEN = (
    "fpp2/departures",
    "plm/EmplUK",
    "wooldridge/attend",
    "nlme/Remifentanil",
    "Stat2Data/Goldenrod",
    "boot/neuro",
    "texmex/winter",
    "stevedata/ESS10NO",
    "Ecdat/Irates",
    "tidyr/world_bank_pop",
    "pscl/UKHouseOfCommons",
    "causaldata/black_politicians",
)
# Drawn by the same rule, and never planted in while the method was changed.
HELD_OUT = (
    "Stat2Data/Pines",
    "Ecdat/VietNamH",
    "ISLR/Carseats",
    "mstate/ebmt4",
    "stevedata/commodity_prices",
    "AER/Medicaid1986",
    "openintro/bdims",
    "wooldridge/twoyear",
    "survival/flchain",
    "robustbase/radarImage",
    "sandwich/InstInnovation",
    "datasets/quakes",
)
SEEDS, LONE_SEEDS = range(100, 105), range(100, 120)
# Rows, whether a column has two humps, and how many such tables are made.
CLEAN = ((100, False, 200), (2_000, True, 100), (200_000, True, 10))

Flagger = Callable[[pd.DataFrame], np.ndarray]


def planted_errors(names: Sequence[str], peers: dict[str, Flagger]) -> None:
    scores, counts = {}, Counter()
    for name in names:
        table, runs = real_table(name), []
        before = _doubted(table)
        for seed in SEEDS:
            planted = plant(table, seed)
            result = farout.scan(planted.table)
            counts.update(repair_counts(planted, result))
            flagged = doubted(result)
            damaged = np.isin(np.arange(len(table)), list(planted.kinds))
            runs.append(
                {
                    "farout": f1(planted, flagged),
                    **{peer: f1(planted, flag(planted.table)) for peer, flag in peers.items()},
                    "recall": flagged[damaged].mean(),
                    "flagged before planting": before.sum(),
                    "farout without those": f1(planted, flagged & (damaged | ~before)),
                }
            )
        scores[name] = pd.DataFrame(runs).mean()
    table = pd.DataFrame(scores).T
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string())
    for words, part, whole in (
        ("Planted cells whose true value is suggested", "suggested", "planted"),
        ("The same, or among the alternatives", "offered", "planted"),
        ("Planted cells that correct restores", "restored", "planted"),
        ("Corrections that give the true value", "restored", "changed"),
    ):
        print(f"{words}: {counts[part] / counts[whole]:.1%} of {counts[whole]:,}")


def lone_errors(names: Sequence[str]) -> None:
    found, restored = [], []
    for table in map(real_table, names):
        for seed in LONE_SEEDS:
            planted = plant(table, seed, lone=True)
            result = farout.scan(planted.table)
            counts = repair_counts(planted, result)
            found.append(doubted(result)[list(planted.kinds)].all())
            restored.append(counts["restored"] == counts["planted"])
    print(f"A lone error is doubted in {np.mean(found):.1%}, restored in {np.mean(restored):.0%}")


def false_alarms(peers: dict[str, Flagger]) -> None:
    means = {}
    for rows, humps, tables in CLEAN:
        flaggers = {"doubted": _doubted, "listed": _flagged, **(peers if rows == 2_000 else {})}
        made = (clean_table(rows, seed, humps) for seed in range(1000, 1000 + tables))
        runs = [{name: flag(table).sum() for name, flag in flaggers.items()} for table in made]
        means[f"{tables} tables of {rows:,} rows"] = pd.DataFrame(runs).mean()
    print(pd.DataFrame(means).T.round(2).to_string(na_rep=""))


def documented_errors(folder: Path, peers: dict[str, Flagger]) -> None:
    tables = {name: (table, truth) for name, table, truth in known_tables(folder)}
    print(pd.DataFrame({name: known_errors(*each) for name, each in tables.items()}).T.to_string())
    diamonds, truth = tables["diamonds"]
    print(
        f"Dropping the flagged diamonds moves the mean price by {mean_shift(diamonds, 'price'):.2%}"
    )
    for name, flag in peers.items():
        flagged = flag(diamonds)
        print(f"{name} flags {flagged.sum():,} diamonds, {flagged[truth['bad_rows']].sum()} known")


def _doubted(table: pd.DataFrame) -> np.ndarray:
    return doubted(farout.scan(table))


def _flagged(table: pd.DataFrame) -> np.ndarray:
    return farout.scan(table).flagged


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS, help="default: all")
    arguments = parser.parse_args()
    peers = {name: PEERS[name] for name in arguments.peers}
    warnings.filterwarnings("ignore", module="sklearn|outliertree|pyod")
    print("Row F1 on planted errors, in tables used for tuning")
    planted_errors(TUNED_ON, peers)
    lone_errors(TUNED_ON)
    print("\nRow F1 on planted errors, in the second dozen")
    planted_errors(SECOND_DOZEN, peers)
    print("\nRow F1 on planted errors, in held-out tables")
    planted_errors(HELD_OUT, peers)
    lone_errors(HELD_OUT)
    print("\nRows flagged in clean generated tables")
    false_alarms(peers)
    print("\nDocumented errors")
    documented_errors(arguments.data, peers)


if __name__ == "__main__":
    main()
