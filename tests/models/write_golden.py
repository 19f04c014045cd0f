"""Write the golden models of the current format, with the scores and findings that they must give.

    PYTHONPATH=tests python -m models.write_golden

Run it once for each new format. The files of a released format are never written again.
"""

from pathlib import Path

import numpy as np
import polars as pl
from models.generated import readings, with_cell

import farout
from farout.catalogue import METHODS
from farout.models.saved import FORMAT

GOLDEN = Path(__file__).parent / "golden"
PINNED = "row column kind assessment grade expected low high cause suggestion".split()


def models():
    table = readings(60)
    marked = pl.int_range(60) < 10
    labelled = table.with_columns(wait=pl.col("wait") + 30 * marked, fault=marked)
    rules = {"columns": {"wait": {"missing": [-1], "method": "mad"}}}
    yield from ((name, farout.fit(table, name)) for name in METHODS)
    yield "normal", farout.fit(table, normal=True, false_alarm_rate=0.05)
    yield "labels", farout.fit(labelled, labels="fault")
    yield "groups-and-rules", farout.fit(table, normal=True, by="night", rules=rules)


def main():
    folder = GOLDEN / f"format-{FORMAT}"
    folder.mkdir(parents=True, exist_ok=True)
    new = readings(12, seed=1)
    for row, column, value in [
        (1, "heat", 900),
        (2, "load", None),
        (3, "site", "west"),
        (4, "wait", 35),
    ]:
        new = with_cell(new, row, column, value)
    new.write_csv(folder / "rows.csv")
    expected, findings = [], []
    for name, model in models():
        model.save(folder / f"{name}.farout")
        verdicts = model.verdicts(folder / "rows.csv").select("score", "p_value", "flagged")
        assert np.isfinite(verdicts["score"].to_numpy()).all()
        expected.append(verdicts.select(pl.lit(name).alias("model"), pl.all()))
        found = model.scan(folder / "rows.csv").findings
        findings.append(found.select(pl.lit(name).alias("model"), *PINNED))
    pl.concat(findings).write_csv(folder / "findings.csv")
    pl.concat(expected).write_csv(folder / "expected.csv")


if __name__ == "__main__":
    main()
