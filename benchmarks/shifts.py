"""How often a model reports a shift between random halves of one real table, and what it catches.

Run `python -m benchmarks.shifts`. The tables are those of `benchmarks.untouched`. The tests for
shifts were developed on tables after the first 300.
"""

import argparse
from collections import Counter, defaultdict
from itertools import islice

import numpy as np
import pandas as pd

import farout
from benchmarks.untouched import published_tables

SIZES = {"30 to 199": 200, "200 to 1,999": 2000, "2,000 or more": np.inf}
DAMAGE = {
    "blank": lambda cells: cells * np.nan,
    "all zero": lambda cells: cells * 0,
    "times 100": lambda cells: cells * 100,
    "miles to kilometres": lambda cells: cells * 1.609344,
    "up by a standard deviation": lambda cells: cells + cells.std(),
}


def halves(table, rng):
    shuffled = table.iloc[rng.permutation(len(table))].reset_index(drop=True)
    return shuffled[: len(table) // 2], shuffled[len(table) // 2 :].reset_index(drop=True)


def caught(model, batch, rng):
    """For each kind of damage to one measure, or to the rows, whether a shift names it."""
    measures = [name for name in model.layout.measures if batch[name].nunique() >= 10]
    numeric = [name for name in measures if pd.api.types.is_numeric_dtype(batch[name])]
    for column in rng.choice(numeric, 1) if numeric else ():
        for damage, change in DAMAGE.items():
            shifts = model.scan(batch.assign(**{column: change(batch[column])})).shifts
            yield damage, column in set(shifts["column"])
    twice = pd.concat([batch, batch], ignore_index=True)
    yield "loaded twice", "repeated" in set(model.scan(twice).shifts["kind"])


def measure(tables, method, normal, damaged, seed=0):
    rng, outcomes, kinds = np.random.default_rng(seed), defaultdict(list), Counter()
    for name, table in tables:
        fitted, batch = halves(table, rng)
        try:
            model = farout.fit(fitted, method, normal=normal)
        except farout.InputError:  # All its numbers are flags, codes or years.
            continue
        size = next(label for label, most in SIZES.items() if len(table) < most)
        shifts = model.scan(batch).shifts
        kinds.update(set(shifts["kind"]))
        for reason in shifts["reason"]:
            print(f"{name}, {len(table):,} rows: {reason}")
        outcomes["false shift", size].append(len(shifts) > 0)
        for damage, found in caught(model, batch, rng) if damaged else ():
            outcomes[damage, size].append(found)
    print(f"\n| tables with | {' | '.join(f'{size} rows' for size in SIZES)} | all |")
    for what in dict.fromkeys(what for what, _ in outcomes):
        cells = [outcomes.get((what, size), []) for size in SIZES]
        cells.append([each for cell in cells for each in cell])
        print(f"| {what} | {' | '.join(f'{sum(each)} of {len(each)}' for each in cells)} |")
    print(f"False shifts by kind: {dict(kinds)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skip", type=int, default=0, help="tables to pass over first")
    parser.add_argument("--tables", type=int, default=300)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--normal", action="store_true")
    parser.add_argument("--damaged", action="store_true", help="also damage each second half")
    given = parser.parse_args()
    tables = islice(published_tables(), given.skip, given.skip + given.tables)
    measure(tables, given.method, given.normal, given.damaged)


if __name__ == "__main__":
    main()
