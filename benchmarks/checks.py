"""What ten checks add to a scan of 10 million rows, against the same expressions in Polars.

Run `python -m benchmarks.checks`. Both sides give the positions of the rows that break each check.
farout's side is all the work that the checks add: reading them, running them and making findings.
"""

import argparse
import time

import numpy as np
import polars as pl

from benchmarks.timing import race
from farout.engine.table import Table
from farout.rules.reading import rules_for

CHECKS = [
    {"holds": "dropoff > pickup"},
    {"holds": "tip = 0", "where": "payment = 'cash'"},
    {"holds": "fare > 0"},
    {"holds": "total >= fare"},
    {"holds": "abs(total - fare - tip) < 0.01"},
    {"holds": "passengers BETWEEN 1 AND 6"},
    {"holds": "payment IN ('cash', 'card')"},
    {"holds": "dropoff - pickup < INTERVAL '3 hours'"},
    {"holds": "fare / distance < 100", "where": "distance > 1"},
    {"holds": "zone LIKE 'Z%'"},
]


def trips(rows):
    """About one row in 10,000 breaks each check."""
    rng = np.random.default_rng(0)

    def mostly(usual, broken):
        return pl.when(pl.Series(rng.random(rows) < 1e-4)).then(broken).otherwise(usual)

    return (
        pl.DataFrame(
            {
                "pickup": pl.Series(rng.integers(1.7e15, 1.73e15, rows)).cast(pl.Datetime("us")),
                "minutes": rng.integers(2, 60, rows),
                "distance": rng.lognormal(0.6, 0.8, rows).round(2),
                "passengers": rng.integers(1, 7, rows),
                "payment": pl.Series(["cash", "card"]).gather(rng.integers(0, 2, rows)),
                "zone": pl.Series([f"Z{n}" for n in range(200)]).gather(rng.integers(0, 200, rows)),
            }
        )
        .with_columns(fare=(3 + 2.5 * pl.col("distance")).round(2))
        .with_columns(tip=mostly((pl.col("fare") // 5) * (pl.col("payment") == "card"), 1.0))
        .with_columns(
            total=mostly(pl.col("fare") + pl.col("tip"), 0.0),
            fare=mostly(mostly(pl.col("fare"), -1.0), 900.0),
            dropoff=pl.col("pickup") + pl.duration(minutes=mostly(mostly("minutes", -5), 400)),
            passengers=mostly("passengers", 0),
            payment=mostly("payment", pl.lit("app")),
            zone=mostly("zone", pl.lit("?")),
        )
        .rechunk()
    )


def by_polars(frame, engine):
    broken = [
        ~pl.sql_expr(each["holds"]) & pl.sql_expr(each["where"])
        if "where" in each
        else ~pl.sql_expr(each["holds"])
        for each in CHECKS
    ]
    marks = frame.lazy().select(each.alias(str(at)) for at, each in enumerate(broken))
    return [each.arg_true().to_numpy() for each in marks.collect(engine=engine)]


def by_farout(table):
    _, rules = rules_for({"checks": CHECKS}, table)
    (ruling,), (part,) = rules.rulings(table), table.source.parts
    return [each.row for each in ruling(part)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    frame = trips(parser.parse_args().rows)
    table = Table.open(frame)
    table.layout  # noqa: B018 - a scan without checks works out the roles too
    sides = {
        "farout": lambda: by_farout(table),
        "Polars, in memory": lambda: by_polars(frame, "in-memory"),
        "Polars, streaming": lambda: by_polars(frame, "streaming"),
    }
    costs = race(*sides.values())
    for name, work, cost in zip(sides, sides.values(), costs, strict=True):
        assert all(map(np.array_equal, cost.answer, costs[0].answer))
        started = time.process_time()
        work()
        print(f"{name}: {cost.seconds:.3f} s; {time.process_time() - started:.3f} s of CPU")
    ratio = costs[0].seconds / min(each.seconds for each in costs[1:])
    print(f"{sum(map(len, costs[0].answer)):,} findings; {ratio:.2f} times the faster Polars")


if __name__ == "__main__":
    main()
