"""Dask's `_meta` is only a guess at what the partitions hold."""

import dask.dataframe as dd
import pandas as pd

import farout

TABLE = pd.DataFrame({"id": range(12), "x": [10, 11, 12] * 4})


def test_fractions_that_dask_took_for_integers_are_kept():
    def spoiled(part):
        return part.assign(x=part.x.where(part.id != 9, 900.5))

    table = dd.from_pandas(TABLE, npartitions=2).map_partitions(spoiled, meta=TABLE[:0])
    assert farout.scan(table, "iqr").findings["value"].tolist() == [900.5]


def test_a_left_merge_may_leave_blanks():
    right = pd.DataFrame({"id": range(9), "y": [1, 2, 400, 1, 2, 1, 2, 1, 2], "ok": True})
    result = farout.scan(dd.from_pandas(TABLE, npartitions=3).merge(right, how="left"), "iqr")
    assert result.findings["value"].tolist() == [400]
    assert result.clean("mean").data.compute()["y"].tolist()[1:4] == [2, 1.5, 1]
