"""Large files, by whole processes: python -m benchmarks.files [WORK]

`clean-csv`, `clean-digits` and `clean-parquet` each run one row of `clean`.
"""

import sys
from functools import partial

import numpy as np
import polars as pl

from benchmarks.speed import FAROUT
from benchmarks.tables import generated
from benchmarks.timing import Command, print_race, print_race_header, race, run_chosen

IQR = ("--method", "iqr", "--quartiles", "inclusive")
CLIP = """
import sys, polars as pl
source, out = sys.argv[1:]
text = source.endswith(".csv")
table = pl.read_csv(source) if text else pl.read_parquet(source)
q1, q3 = (pl.all().quantile(share, "linear") for share in (0.25, 0.75))
table = table.select(pl.all().clip(q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1)))
table.write_csv(out) if text else table.write_parquet(out)
"""
ROWS_IN_100_MB = 1_300_000
CLEANED = {
    "clean-csv": ("CSV, 4 decimals", "csv", 4),
    "clean-digits": ("CSV, every digit", "csv", None),
    "clean-parquet": ("Parquet", "parquet", None),
}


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


def rows_outside(table):
    q1, q3 = (pl.all().quantile(share, "linear") for share in (0.25, 0.75))
    inside = pl.all().is_between(q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1))
    return table.select(pl.any_horizontal(~inside).sum()).item()


def scan(folder, scale):
    """Against a bare Polars read of the tidy file."""
    print_race_header()
    tidy, messy = folder / "tidy.csv", folder / "messy.csv"
    for path in (tidy, messy):
        write(path, max(round(10 * scale), 1), path is messy)
    *ours, bare = race(
        *(Command(FAROUT, "scan", path, *IQR) for path in (tidy, messy)),
        Command(sys.executable, "-c", "import sys, polars; polars.read_csv(sys.argv[1])", tidy),
    )
    assert all("10 measures" in cost.answer for cost in ours)
    assert f" {rows_outside(pl.read_csv(tidy).drop('region')):,} rows need" in ours[0].answer
    for path, cost in zip((tidy, messy), ours, strict=True):
        print_race(f"scan, {path.stem}, {path.stat().st_size / 1e6:,.0f} MB", cost, bare)


def clean(folder, scale, kinds=CLEANED):
    """Against Polars reading, clipping and writing, with one row in a thousand out."""
    print_race_header()
    rows, rng = int(5_000_000 * scale), np.random.default_rng(0)
    cells = rng.uniform(0, 100, (10, rows))
    cells[rng.integers(0, 10, rows // 1000), rng.choice(rows, rows // 1000, replace=False)] += 1000
    table = pl.DataFrame({f"x{at}": values for at, values in enumerate(cells)})
    for name, suffix, places in kinds.values():
        source, ours, theirs = (folder / f"{stem}.{suffix}" for stem in ("in", "ours", "theirs"))
        given = table.select(pl.all().round(places)) if places else table
        getattr(given, f"write_{suffix}")(source)
        costs = race(
            Command(FAROUT, "clean", source, *IQR, "--treat", "clip", "-o", ours, fresh=ours),
            Command(sys.executable, "-c", CLIP, source, theirs, fresh=theirs),
        )
        found, expected = map(getattr(pl, f"read_{suffix}"), (ours, theirs))
        assert all(np.allclose(*pair, rtol=1e-12) for pair in zip(found, expected, strict=True))
        assert f"{rows // 1000:,} cells changed" in costs[0].answer
        print_race(f"clean, {rows:,} x 10, {name}", *costs)


if __name__ == "__main__":
    single = {name: partial(clean, kinds={name: kind}) for name, kind in CLEANED.items()}
    run_chosen({"clean": clean, "scan": scan}, __doc__, single)
