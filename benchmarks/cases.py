"""Whether the default scan gives the right answer on tables that restate public complaints.

Run `python -m benchmarks.cases FOLDER [NAME ...]`. In each table the bad cells should be doubted,
at most two other rows listed, and no false value written by `correct`. Some cases ask for more.
"""

import argparse
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import polars as pl

import farout
from benchmarks.corrections import is_value, offers

OTHER_ROWS = 2
Faults = Iterator[str]
Truth = dict[tuple[int, str], float]


def doubts(result: farout.Result) -> pl.DataFrame:
    return result.findings.filter(pl.col("assessment") != "extreme")


def found(result: farout.Result, rows: Iterable[int], truth: Truth | None = None) -> Faults:
    """`truth` holds the only values that `correct` may write."""
    rows, findings = set(rows), result.findings
    if missed := sorted(rows - set(doubts(result)["row"])):
        yield f"{len(missed)} of {len(rows)} rows are not doubted: {missed[:6]}"
    if len(others := sorted(set(findings["row"]) - rows)) > OTHER_ROWS:
        yield f"{len(others)} other rows are listed: {others[:6]}"
    yield from no_false_values(result, truth or {})


def no_false_values(result: farout.Result, truth: Truth) -> Faults:
    changes = result.clean("correct").changes.select("row", "column", "new").drop_nulls()
    for row, column, new in changes.iter_rows():
        if not is_value(float(new), truth.get((row, column), float("nan"))):
            yield f"correct writes {new} in row {row}, {column}"


def repaired(result: farout.Result, truth: Truth, alternatives: bool = False) -> Faults:
    offered = {
        (each["row"], each["column"]): offers(each) if alternatives else [each["suggestion"]]
        for each in doubts(result).iter_rows(named=True)
    }
    missed = [at for at, v in truth.items() if not any(is_value(o, v) for o in offered.get(at, []))]
    if missed:
        yield f"{len(missed)} of {len(truth)} true values are not offered: {missed[:3]}"


def one_event(result: farout.Result, rows: Iterable[int]) -> Faults:
    findings = doubts(result).filter(pl.col("row").is_in(list(rows)))
    count = findings["event"].n_unique() if "event" in findings.columns else len(findings)
    if count != 1:
        yield f"{count} events, not one"


def meter_small_dip(result: farout.Result, table: pl.DataFrame) -> Faults:
    yield from found(result, [140, 388, 602])


def uint32_in_daily_counter(result: farout.Result, table: pl.DataFrame) -> Faults:
    yield from found(result, [104, 333, 526, 650])


def wide_counts_typo(result: farout.Result, table: pl.DataFrame) -> Faults:
    truth = {(7, "1/25/21"): 30.0}
    yield from found(result, [7], truth)
    yield from repaired(result, truth, alternatives=True)
    if any(" = " in note for note in result.notes) or "formula" in result.findings["cause"]:
        yield "a formula between days"


def part_exceeds_whole(result: farout.Result, table: pl.DataFrame) -> Faults:
    yield from found(result, range(12))
    yield from one_event(result, range(12))


def votes_off_by_a_few(result: farout.Result, table: pl.DataFrame) -> Faults:
    yield from found(result, [18, 100, 174, 281])


def total_row_is_wrong(result: farout.Result, table: pl.DataFrame) -> Faults:
    truth = {(40, "Boyd"): 5082.0, (40, "Cruz"): 1042.0, (40, "Dunn"): 503.0}
    yield from found(result, [40], truth)
    yield from repaired(result, truth)
    if len(result.findings.filter(row=40, column="Ames")):
        yield "the total of Ames is listed"


def match_minutes(result: farout.Result, table: pl.DataFrame) -> Faults:
    yield from found(result, [300, 900])


def salt_divided_by_1000(result: farout.Result, table: pl.DataFrame) -> Faults:
    bad = table.with_row_index().filter(pl.col("salt_100g") < 0.005)
    truth = {(row, "salt_100g"): 1000 * v for row, v in bad["index", "salt_100g"].iter_rows()}
    yield from found(result, bad["index"], truth)
    yield from repaired(result, truth)


def pence_to_pounds_run(result: farout.Result, table: pl.DataFrame) -> Faults:
    rows, prices = range(len(table) - 3, len(table)), ("Open", "High", "Low", "Close")
    truth = {(row, name): 100 * table[row, name] for row in rows for name in prices}
    yield from found(result, rows, truth)
    yield from repaired(result, truth)
    yield from one_event(result, rows)


def probe_reads_85(result: farout.Result, table: pl.DataFrame) -> Faults:
    rows = [90, 260, 415, *range(600, 660)]
    yield from found(result, rows)
    if moved := sorted(set(result.clean("expected").changes["row"]) - set(rows)):
        yield f"expected moves sound readings: {moved[:6]}"


def noise_dies_away(result: farout.Result, table: pl.DataFrame) -> Faults:
    rows = result.findings["row"]
    if not rows.is_between(490, 510).any():
        yield "no event starts near row 500"
    if (early := rows.filter(rows < 490).n_unique()) > OTHER_ROWS:
        yield f"{early} earlier rows are listed"
    yield from no_false_values(result, {})


def month_end_is_normal(result: farout.Result, table: pl.DataFrame) -> Faults:
    yield from found(result, [409])


CASES: list[Callable[[farout.Result, pl.DataFrame], Faults]] = [
    *(meter_small_dip, uint32_in_daily_counter, wide_counts_typo, part_exceeds_whole),
    *(votes_off_by_a_few, total_row_is_wrong, match_minutes, salt_divided_by_1000),
    *(pence_to_pounds_run, probe_reads_85, noise_dies_away, month_end_is_normal),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="only the cases whose names hold one of these")
    arguments = parser.parse_args()
    right = []
    for check in CASES:
        name = check.__name__.replace("_", "-")
        if any(part in name for part in arguments.names or [name]):
            path = arguments.folder / f"{name}.csv"
            faults = list(check(farout.scan(path), pl.read_csv(path)))
            print(f"{name}: {'; '.join(faults[:4]) or 'right'}", flush=True)
            right.append(not faults)
    print(f"{sum(right)} of {len(right)} right")


if __name__ == "__main__":
    main()
