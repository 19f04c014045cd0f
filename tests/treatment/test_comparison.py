import numpy as np
import polars as pl
import pytest

import farout


@pytest.mark.parametrize("treat", ["clip", "median", "mean", "blank", "drop", "flag"])
@pytest.mark.parametrize("rows", [400, 401])
def test_statistics_are_those_of_the_two_tables(treat, rows):
    rng = np.random.default_rng(rows)
    columns = {name: rng.normal(size=rows) for name in ("mild", "huge", "endless", "offset")}
    columns["huge"][:2] = 1e18, -1e12
    columns["endless"][:3] = np.inf, np.nan, 9
    columns["mild"][:3] = 7, 8, -9
    columns["offset"] = 1e6 + columns["mild"]
    columns["whole"] = np.append(rng.integers(0, 50, rows - 1), 400)
    columns["untouched"] = rng.uniform(size=rows)
    table = pl.DataFrame(columns)
    cleaned = farout.scan(table, "iqr").clean(treat)
    for when, frame in (("before", table), ("after", cleaned.data[:, : table.width])):
        finite = [each.filter(each.is_finite()).to_numpy() for each in frame]
        expected = [[len(v), v.mean(), np.median(v), v.std(ddof=1)] for v in finite]
        found = cleaned.statistics.select(f"^.*_{when}$")
        np.testing.assert_allclose(found, expected, rtol=1e-9)
