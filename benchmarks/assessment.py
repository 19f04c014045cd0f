"""Fits the weights of the default scan's two probabilities, and checks their calibration.

Run `python -m benchmarks.assessment DATA`, where DATA holds corrections/. It scans real tables as
published, with a lone planted error and with many, and the tables that their owners corrected. A
finding in a row with no known error counts as a true value, except in the corrected tables, where
it is left out. The weights that it prints belong in `methods/auto/diagnosis/assessing.py`, and the
counts of slips are behind the priors in `causes.py` and `keystrokes.py`.
"""

import argparse
import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import farout
from benchmarks import corrections, errors, series
from benchmarks.planting import measures, plant, real_table
from benchmarks.untouched import published_tables
from farout.methods.auto.causes import CODE, SLIPS
from farout.methods.auto.diagnosis import assessing
from farout.methods.auto.diagnosis.keystrokes import edits

# The published tables that are fitted to, and after them those that check the fit.
FITTED, CHECKED, MOST_ROWS = 160, 60, 6000
BANDS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1)


def signs_of(
    table, truth: dict[tuple[int, str], float], place: str = "row", **options
) -> pd.DataFrame:
    """The signs behind each finding, whether its row has an error, and whether it was undone."""
    seen, decide = [], assessing.probabilities

    def noting(signs):
        odd = signs.odd
        table = {**signs.of_error, **signs.of_repair, "value": odd.value, "meant": signs.meant}
        # Codes, and values with nothing but rarity against them, are assessed without these.
        seen.append(pd.DataFrame(table)[signs.more_than_rare & (odd.diagnosis != CODE)])
        return decide(signs)

    with mock.patch.object(assessing, "probabilities", noting):
        found = farout.scan(table, **options).findings
    if not seen:
        return pd.DataFrame()
    found = pd.DataFrame({name: found[name].to_list() for name in (place, "column", "value")})
    # Signs are matched to findings by their values, so a value that recurs counts once.
    both = found.drop_duplicates("value").merge(pd.concat(seen).drop_duplicates("value"))
    true = [truth.get(cell, np.nan) for cell in zip(both[place], both["column"], strict=True)]
    return both.assign(
        error=both[place].isin([row for row, _ in truth]),
        exact=np.isclose(both["meant"], true, rtol=1e-9, atol=0),
    )


def examples(folder: Path, part: str) -> Iterator[pd.DataFrame]:
    design = part == "design"
    start, stop = (0, FITTED) if design else (FITTED, FITTED + CHECKED)
    published = [table for _, table in islice(published_tables(), start, stop)]
    named = errors.TUNED_ON + errors.SECOND_DOZEN if design else errors.HELD_OUT
    for seed, table in enumerate([*published, *map(real_table, named)]):
        table = table.head(MOST_ROWS)
        if len(measures(table)) > 1 and len(table) >= 100:
            for lone in (True, False):
                planted = plant(table, seed, lone)
                # Published series have many spikes of their own, which no one has labelled.
                yield signs_of(planted.table, planted.truth, time=False)
    for panel in series.TUNED_ON if design else series.LATER:
        planted = series.plant_spikes(panel, 0)
        yield signs_of(planted.table, planted.truth)
    for case in corrections.cases(folder):
        if case.part == part:
            truth = {(cell.line, cell.column): cell.right for cell in case.cells}
            try:
                signs = signs_of(case.path, truth, "line")
            except farout.InputError:
                continue
            yield signs[signs["error"]] if len(signs) else signs


def gathered(folder: Path, part: str) -> pd.DataFrame:
    """Each scan's findings weigh as the root of their number, lest a few tables decide."""
    scans = (each for each in examples(folder, part) if len(each))
    return pd.concat([each.assign(weight=len(each) ** -0.5) for each in scans], ignore_index=True)


def fitted(signs: pd.DataFrame, names: list[str], outcome: str) -> dict[str, float]:
    fit = LogisticRegression(max_iter=1000)
    fit.fit(signs[names].astype(float), signs[outcome], signs["weight"])
    weights = np.append(fit.intercept_, fit.coef_).round(2).tolist()
    return dict(zip(["constant", *names], weights, strict=True))


def calibration(signs: pd.DataFrame, weights: dict[str, float], outcome: str) -> pd.DataFrame:
    """By bands of the probability: its mean, and the share of findings in which it came true."""
    odds = signs.assign(constant=1)[[*weights]].astype(float) @ np.array([*weights.values()])
    table = pd.DataFrame({"said": 1 / (1 + np.exp(-odds)), "was": signs[outcome], "findings": 1})
    bands = pd.cut(table["said"], BANDS)
    sums = table.mul(signs["weight"], axis=0).groupby(bands, observed=True).sum()
    return sums.div(sums["findings"], axis=0).assign(findings=bands.value_counts()).round(3)


def kind_of(cell: corrections.Cell) -> str:
    for slip in SLIPS:
        if slip.cause != "unit" and math.isclose(cell.wrong * slip.factor, cell.right):
            return slip.name
    originals, chances = edits(np.array([cell.wrong]), 0.0)
    if cell.right not in originals[chances > 0]:
        return "zero" if cell.wrong == 0 else "other"
    wrong, right = (f"{abs(value):.0f}" for value in (cell.wrong, cell.right))
    if len(wrong) != len(right):
        return "digit added or doubled" if len(wrong) > len(right) else "digit dropped"
    same = sorted(f"{cell.wrong}") == sorted(f"{cell.right}")
    return "digits exchanged" if same else "digit changed"


def kinds_of_error(folder: Path) -> pd.Series:
    """Their shares in the design cases, in which each case counts once."""
    counts: Counter[str] = Counter()
    for case in corrections.cases(folder):
        for cell in case.cells * (case.part == "design"):
            counts[kind_of(cell)] += 1 / len(case.cells)
    return (pd.Series(counts) / counts.total()).sort_values(ascending=False).round(3)


def report(design: pd.DataFrame, held_out: pd.DataFrame) -> None:
    for outcome, current in (
        ("error", assessing.ERROR_WEIGHTS),
        ("exact", assessing.EXACT_WEIGHTS),
    ):
        if outcome == "exact":
            design, held_out = (t[t["error"] & t["meant"].notna()] for t in (design, held_out))
        print(f"\nWeights for {outcome}, from {len(design):,} findings")
        print(fitted(design, [*current][1:], outcome))
        print(f"The weights in use, on held-out tables\n{calibration(held_out, current, outcome)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data folder")
    folder = parser.parse_args().data / "corrections"
    print(f"Kinds of error\n{kinds_of_error(folder).to_string()}")
    report(gathered(folder, "design"), gathered(folder, "held-out"))


if __name__ == "__main__":
    main()
