"""Each pair of time, groups, rules, decisions, models and streaming, on one table.

Most faults lie where two of them meet.
"""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from sensors import changed, sensors

import farout

FEATURES = ("time", "by", "rules", "decisions", "model", "streaming")
WILD, KEPT, IMPOSSIBLE = 150, 310, [40, 350]


def readings(seed):
    table = sensors(2, 200, seed)
    return table.with_columns(load=np.random.default_rng(seed).normal(80, 3, 400).round(2))


TABLE = changed(
    changed(readings(0), [WILD, KEPT], lambda v: v + 300), IMPOSSIBLE, np.negative, "load"
)


PAIRS = list(combinations(FEATURES, 2))
CASES = [
    *(("auto", pair) for pair in PAIRS),
    *(("hampel", pair) for pair in PAIRS if "time" in pair),
    *((method, FEATURES) for method in ("auto", "hampel", "iqr", "mahalanobis")),
]


@pytest.mark.parametrize(("method", "features"), CASES, ids=lambda each: "".join(each))
def test_features_work_together(method, features, folder, monkeypatch):
    options, later = {"time": False}, {}
    if "time" in features and method in ("auto", "hampel"):
        options = {"time": "at", "series": "sensor"}
    if "by" in features:
        options["by"] = "sensor"
    if "rules" in features:
        options["rules"] = {"columns": {"load": {"min": 0}}}
    if "decisions" in features:
        named = {"temp": TABLE["temp"][KEPT]}
        later["decisions"] = farout.Decisions()
        later["decisions"].add([farout.Decision(named, each, "keep") for each in ("temp", None)])
    table = TABLE
    if "streaming" in features:
        (table := folder / "parts").mkdir()
        for at, part in enumerate(TABLE.iter_slices(140)):
            part.write_parquet(table / f"{at}.parquet")
        monkeypatch.setenv("FAROUT_MEMORY", "0.02")
    if "model" in features:
        farout.fit(readings(0), method, **options).save("model")
        result = farout.load("model").scan(table, **later)
    else:
        result = farout.scan(table, method, **options, **later)

    findings, events = result.findings, result.events
    assert result.data.held == ("streaming" not in features)
    assert result.flagged[WILD] and result.flagged[KEPT] == ("decisions" not in features)
    assert set(findings["row"]) == set(np.flatnonzero(result.flagged))
    assert not findings.drop_nulls("column")["row", "column"].is_duplicated().any()
    assert findings["event"].unique(maintain_order=True).equals(events["event"])
    assert np.isfinite(result.scores).all() and "a look" in repr(result)
    if "rules" in features:
        assert events.filter(cause="impossible")["rows"].to_list() == [2]
    dropped = np.flatnonzero(~result.clean("drop").kept)
    assert WILD in dropped and result.flagged[dropped].all()
    assert isinstance(result.clean("expected").data, pl.DataFrame)
