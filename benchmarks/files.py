"""Reading large CSV files, tidy and messy: python -m benchmarks.files"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.speed import FAROUT
from benchmarks.tables import generated
from benchmarks.timing import Command, print_header, print_row, race, seconds

ROWS_IN_100_MB = 1_300_000


def sales(seed):
    rng = np.random.default_rng(seed)
    return (
        generated(ROWS_IN_100_MB, 8, seed)
        .select(pl.all().round(4))
        .with_columns(
            region=pl.Series(["north", "south", "east", "west"]).gather(
                rng.integers(0, 4, ROWS_IN_100_MB)
            ),
            units=rng.poisson(30, ROWS_IN_100_MB),
            price=rng.lognormal(7, 0.5, ROWS_IN_100_MB).round(2),
        )
    )


def write(path, hundreds, messy):
    """A messy file has a title, semicolons, decimal commas, NA, a currency and CRLF."""
    with path.open("wb") as file:
        file.write(b"Sales by region\r\n\r\n" * messy)
        for seed in range(hundreds):
            table, style = sales(seed), {}
            if messy:
                price = (
                    pl.col("price")
                    .cast(pl.Decimal(12, 2))
                    .cast(pl.String)
                    .str.replace(".", ",", literal=True)
                )
                table = table.with_columns(
                    price.str.replace(r"(\d)(\d{3}),", "$1.$2,") + " €",
                    pl.when(pl.col("units") != 20).then("x0").alias("x0"),
                )
                style = {
                    "separator": ";",
                    "decimal_comma": True,
                    "null_value": "NA",
                    "line_terminator": "\r\n",
                }
            table.write_csv(file, include_header=not seed, **style)


def main():
    print_header(
        "file",
        "farout scan --method iqr",
        "peak MB",
        "bare Polars read",
        "peak MB",
        "time against it",
    )
    with tempfile.TemporaryDirectory() as folder:
        tidy, messy = Path(folder) / "tidy.csv", Path(folder) / "messy.csv"
        for hundreds in (1, 10):
            write(tidy, hundreds, False)
            write(messy, hundreds, True)
            *ours, bare = race(
                *(Command(FAROUT, "scan", path, "--method", "iqr") for path in (tidy, messy)),
                Command(
                    sys.executable, "-c", "import sys, polars; polars.read_csv(sys.argv[1])", tidy
                ),
            )
            assert len({cost.answer.count("10 measures") for cost in ours} | {1}) == 1
            for path, cost in zip((tidy, messy), ours, strict=True):
                print_row(
                    f"{path.stem}, {path.stat().st_size / 1e6:,.0f} MB",
                    seconds(cost.seconds),
                    f"{cost.megabytes:,.0f}",
                    seconds(bare.seconds),
                    f"{bare.megabytes:,.0f}",
                    f"{cost.seconds / bare.seconds:.2f}x",
                )


if __name__ == "__main__":
    main()
