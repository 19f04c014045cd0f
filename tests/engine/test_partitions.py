"""One table gives one answer: in memory, streamed, or on a cluster, however it is split."""

import gc
import json
import os
import signal
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal

import farout
from farout.catalogue import METHODS
from farout.engine import bundles, quantiles
from farout.engine.cluster import OnCluster
from farout.findings import store

ROWS = 3_000
SPLITS = {"even": [1_000, 2_000], "ragged": [1, 1, 40, 2_999]}


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(ROWS, 1)) + 0.3 * rng.standard_t(5, (ROWS, 3))
    values[rng.integers(0, ROWS, 20), rng.integers(0, 3, 20)] += rng.uniform(-80, 80, 20)
    values[rng.integers(0, ROWS, 20), 0] = np.nan
    frame = pl.DataFrame(values.round(3), ["a", "b", "c"], nan_to_null=True)
    return frame.with_columns(g=rng.choice(["p", "q", "r"], ROWS, p=[0.8, 0.1, 0.1]))


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        LocalCluster(host="127.0.0.1", **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
        gc.collect()  # Closes the clients that commands made, while their scheduler still answers.


@pytest.fixture
def streaming(monkeypatch):
    """Call it to stream from then on, with the limits that a huge table would meet."""

    def start(megabytes="0.08"):
        monkeypatch.setenv("FAROUT_MEMORY", megabytes)
        monkeypatch.setattr(quantiles, "SORTED_ROWS", 0)
        monkeypatch.setattr(bundles, "BUNDLE_CELLS", 3_000)
        monkeypatch.setattr(store, "MERGED_FINDINGS", 30)
        monkeypatch.setattr(store, "ROW_GROUP", 16)

    return start


def written(table, folder, cuts, suffix="parquet"):
    folder.mkdir()
    for at, (start, stop) in enumerate(zip([0, *cuts], [*cuts, len(table)], strict=True)):
        getattr(table[start:stop], f"write_{suffix}")(folder / f"part-{at}.{suffix}")
    return folder


def assert_same(result, expected):
    assert not result.prepared.data.held
    assert len(expected.findings)
    fields = ["row", "column", "value", "kind", "grade", "expected", "low", "high"]
    got, wanted = (
        pl.DataFrame(r.findings)[fields].sort("row", "column") for r in (result, expected)
    )
    assert_frame_equal(got, wanted, rel_tol=1e-9)
    assert_frame_equal(result.limit_table, expected.limit_table, rel_tol=1e-9)
    np.testing.assert_array_equal(result.flagged, expected.flagged)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("split", "by"), [("even", None), ("ragged", "g")])
def test_streaming_gives_the_answer_in_memory(table, tmp_path, streaming, method, split, by):
    expected = farout.scan(table, method, by=by)
    scores = expected.scores
    streaming()
    result = farout.scan(written(table, tmp_path / "t", SPLITS[split]), method, by=by)
    assert_same(result, expected)
    if method != "distance":  # Which stops counting once a row is settled.
        np.testing.assert_allclose(result.scores, scores, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize(
    ("method", "by"),
    [("iqr", "g"), ("mad", None), ("auto", None), ("auto", "g"), ("distance", None)],
)
def test_a_cluster_gives_the_answer_in_memory(table, tmp_path, client, method, by):
    folder = written(table, tmp_path / "t", SPLITS["ragged"], "csv")
    assert_same(
        farout.scan(folder, method, by=by, client=client), farout.scan(table, method, by=by)
    )


@pytest.mark.parametrize("how", ["streamed", "cluster"])
def test_rules_keys_and_shifts_are_those_in_memory(table, tmp_path, streaming, client, how):
    table = table.head(120).with_columns(id=pl.format("n{}", pl.int_range(120) % 115))
    rules = {
        "unique": "id",
        "checks": [{"holds": "a + b < 1", "where": "g <> 'p'"}],
        "columns": {"c": {"fine": [-99, 0], "impossible": [1, 99], "where": "g = 'p'"}},
    }
    model = farout.fit(table.with_columns(pl.col("b") + 9), "iqr", rules=rules)
    expected = [farout.scan(table, "iqr", rules=rules, keep="g"), model.scan(table, keep="g")]
    assert {"check", "duplicate", "impossible"} < set(expected[0].findings["cause"])
    assert "b" in expected[1].shifts["column"]
    if how == "streamed":
        streaming("0.01")
    options = {"keep": "g", "client": None if how == "streamed" else client}
    parts = written(table, tmp_path / "t", [1, 1, 60])
    results = [farout.scan(parts, "iqr", rules=rules, **options), model.scan(parts, **options)]
    for result, wanted in zip(results, expected, strict=True):
        assert_same(result, wanted)
        fields = ["row", "key", "g", "reason"]
        assert pl.DataFrame(result.findings)[fields].equals(wanted.findings[fields])
        assert result.shift_table.equals(wanted.shift_table)
        np.testing.assert_allclose(result.scores, wanted.scores)


@pytest.mark.parametrize("on_cluster", [False, True])
def test_a_dask_frame_comes_back_as_one(table, client, on_cluster):
    import dask.dataframe as dd

    frame = table.to_pandas()
    split = dd.from_pandas(frame, npartitions=4)
    result = farout.scan(split, "iqr", by="g", client=client if on_cluster else None)
    expected = farout.scan(frame, "iqr", by="g")
    assert_same(result, expected)
    cleaned = result.clean("median").data
    assert isinstance(cleaned, dd.DataFrame)
    np.testing.assert_array_equal(
        cleaned.compute()[["a", "b"]], expected.clean("median").data[["a", "b"]]
    )


def test_spilled_findings_come_out_in_rank_order(table, run, folder, streaming):
    table = table.with_columns(pl.col("b").round())  # Tied scores have to be merged too.
    expected = farout.scan(table, "zscore").findings
    written(table, folder / "t", SPLITS["even"], "csv")
    streaming()
    listed = json.loads(run("scan t --method zscore --json --findings f.parquet").stdout)[
        "findings"
    ]
    assert [each["row"] for each in listed] == expected["row"].to_list()
    assert pl.read_parquet("f.parquet")["row"].equals(expected["row"])
    for each in listed[:20]:
        line = (folder / "t" / each["file"]).read_text().splitlines()[each["line"] - 1]
        assert each["value"] in [float(cell or "nan") for cell in line.split(",")[:3]]


@pytest.mark.parametrize("on_cluster", [False, True])
def test_parts_are_cleaned_reported_and_undone(table, run, folder, streaming, client, on_cluster):
    expected = farout.scan(table, "iqr").clean("median").data
    written(table, folder / "t", SPLITS["even"], "csv")
    streaming()
    where = f"--cluster {client.scheduler.address}" * on_cluster
    run(f"clean t -o out --method iqr --treat median --report r.html {where}")
    assert_frame_equal(pl.read_csv("out/part-*.csv"), expected)
    assert "3,000" in Path("r.html").read_text()
    run("undo out -o back")
    for part in (folder / "t").iterdir():
        assert (folder / "back" / part.name).read_bytes() == part.read_bytes()


def dying_once(marker, work, item):
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return work(item)
    return os.kill(os.getpid(), signal.SIGKILL)


def test_the_answer_survives_a_killed_worker(table, tmp_path, client, monkeypatch):
    import sys

    import cloudpickle

    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    mapper, marker = OnCluster.__call__, tmp_path / "killed"

    def killing(self, work, items, label=None):
        return mapper(
            self, partial(dying_once, marker, work) if label == "Judging" else work, items, label
        )

    monkeypatch.setattr(OnCluster, "__call__", killing)
    result = farout.scan(written(table, tmp_path / "t", SPLITS["even"]), "iqr", client=client)
    assert marker.exists()
    assert_same(result, farout.scan(table, "iqr"))
