"""A finding that stands for a run of rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pytest
from distributed import Client

import farout
from farout.findings.found import Found
from farout.methods.protocol import Fitted, Method, Verdict
from farout.review.desk import Desk
from farout.review.listing import Filter

ROWS, RUN = 3_000, [1_500, 7, 1_501, 2_999]
TABLE = pl.DataFrame({"x": np.arange(ROWS) % 97 + 0.5, "id": np.arange(ROWS)})


def stuck():
    """The classes are local, so that they reach a Dask worker by value."""

    @dataclass(frozen=True, kw_only=True, eq=False)
    class FittedStuck(Fitted):
        def judge(self, batch):
            rows = np.flatnonzero(batch.positions == RUN[0])
            found = Found(
                row=rows,
                kind="value",
                score=3.0,
                far=False,
                reason="{column} is {{stuck}}.",
                column="x",
                value=batch.column(0)[rows],
                expected=1.0,
                high=1.0,
                suggestion=1.0,
                run=[np.array(RUN)] * len(rows),
            )
            return Verdict([found])

        def score(self, batch):
            return np.zeros(len(batch))

        def check(self, layout):
            pass

    @dataclass(frozen=True)
    class Stuck(Method):
        name = "stuck"

        def fit(self, data):
            return FittedStuck()

    return Stuck()


def changed(cleaned):
    return cleaned.changes.select("row", "action").rows()


@pytest.fixture(params=["memory", "streamed", "dask"])
def anywhere(request, tmp_path, monkeypatch):
    if request.param == "memory":
        yield farout.scan(TABLE, stuck())
        return
    for at, part in enumerate(TABLE.iter_slices(1_000)):
        part.write_parquet(tmp_path / f"{at}.parquet")
    monkeypatch.setenv("FAROUT_MEMORY", "0.01")
    if request.param == "streamed":
        yield farout.scan(tmp_path, stuck())
        return
    settings = {"host": "127.0.0.1", "dashboard_address": None, "set_as_default": False}
    with Client(n_workers=1, threads_per_worker=1, **settings) as client:
        yield farout.scan(tmp_path, stuck(), client=client)


def test_flag_blank_and_drop_act_on_the_whole_run(anywhere):
    assert anywhere.data.held == (len(anywhere.found.pieces) == 1)
    assert np.flatnonzero(anywhere.flagged).tolist() == RUN[:1]
    for treat in ("blank", "drop"):
        cleaned = anywhere.clean(treat)
        assert changed(cleaned) == [(row, treat) for row in sorted(RUN)]
        assert cleaned.left.is_empty()
    marked = anywhere.clean("flag").data.filter("outlier")["id", "outlier_score", "outlier_reason"]
    assert marked.rows() == [(row, 3, "x is {stuck}.") for row in sorted(RUN)]


@pytest.mark.parametrize("treat", ["correct", "expected", "clip", "median", "mean"])
def test_other_treatments_leave_a_run(treat):
    cleaned = farout.scan(TABLE, stuck()).clean(treat)
    assert (changed(cleaned), cleaned.left["row"].to_list()) == ([], RUN[:1])


def test_a_rule_treats_a_run_and_a_grade_spares_it():
    result = farout.scan(TABLE, stuck(), rules={"columns": {"x": {"treat": "blank"}}})
    assert changed(result.clean()) == [(row, "blank") for row in sorted(RUN)]
    assert changed(result.clean(grade="far")) == []


@pytest.mark.parametrize(
    ("decision", "treat", "action", "rows"),
    [
        ((1_500, "x", "blank"), "drop", "blank", RUN),
        ((1_500, "x", "drop"), None, "drop", RUN),
        ((1_500, "x", "keep"), "drop", None, []),
        ((1_500, "x", "set", 2), "blank", "set", [1_500]),
        ((1_500, None, "drop"), None, "drop", [1_500]),
        ((7, "x", "keep"), "blank", "blank", [1_500, 1_501, 2_999]),
        ((7, "id", "keep"), "drop", "drop", [1_500, 1_501, 2_999]),
        ((7, None, "keep"), "drop", "drop", [1_500, 1_501, 2_999]),
    ],
)
def test_a_decision_on_the_finding_covers_its_run(decision, treat, action, rows):
    result, decisions = farout.scan(TABLE, stuck()), farout.Decisions()
    decisions.decide(result, *decision)
    assert changed(result.clean(treat, decisions=decisions)) == [(r, action) for r in sorted(rows)]


def test_dropping_in_review_drops_the_run():
    result, decisions = farout.scan(TABLE, stuck()), farout.Decisions()
    Desk(result, decisions).decide(Filter(), 0, "drop")
    assert changed(result.clean(decisions=decisions)) == [(row, "drop") for row in sorted(RUN)]
