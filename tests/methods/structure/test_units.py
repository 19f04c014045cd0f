"""A measure in two units, and second populations that are true."""

import numpy as np
import polars as pl
import pytest

import farout
from farout.review.desk import Desk
from farout.review.listing import Filter

OFF = list(range(100, 150))


def birds(rows=500):
    rng = np.random.default_rng(0)
    size = rng.normal(size=rows)
    return pl.DataFrame(
        {
            "site": np.repeat([*"abcdefghij"], rows // 10),
            "mass": np.rint(4000 * np.exp(0.15 * size + rng.normal(0, 0.05, rows))),
            "wing_mm": np.rint(200 + 12 * size + rng.normal(0, 5, rows)),
            "bill": (44 + 3 * size + rng.normal(0, 2, rows)).round(1),
        }
    )


def divided(table, rows=OFF, decimals=3, **factors):
    own = pl.int_range(pl.len()).is_in(rows)
    return table.with_columns(
        pl.when(own).then((pl.col(name) / factor).round(decimals)).otherwise(name)
        for name, factor in factors.items()
    )


@pytest.mark.parametrize(
    "factors", [{"mass": 1000}, {"bill": 0.1}, {"wing_mm": 25.4}, {"mass": 1000, "wing_mm": 10}]
)
def test_a_measure_in_another_unit_is_one_event_with_its_true_values(factors):
    rows = OFF if len(factors) == 1 and max(factors.values()) > 20 else list(range(0, 500, 10))
    result = farout.scan(divided(birds(), rows, **factors))
    events = result.events.select("assessment", "cause", "rows").rows()
    assert events == [("suspect", "scale", 50)] * len(factors)
    assert not any("second population" in note for note in result.notes)
    assert result.clean("correct").changes.is_empty()
    assert result.clean("correct", only="scale").data.equals(birds())


def test_a_stray_value_beside_them_is_not_rescaled():
    table = divided(birds(), mass=1000)
    table[3, "mass"] = 40.71
    result = farout.scan(table)
    assert result.flagged[3]
    assert result.clean("correct", only="scale").changes["row"].to_list() == OFF


def test_review_rescales_an_event_that_has_no_suggestion(tmp_path):
    result = farout.scan(divided(birds(), list(range(200)), mass=1000))
    desk = Desk(result, farout.Decisions(tmp_path / "d.jsonl"))
    assert desk.view(Filter())["rescalings"] == ["Scale up the 200 smaller"]
    desk.decide(Filter(), 0, "choose", "0")
    assert result.clean(decisions=tmp_path / "d.jsonl").data.equals(birds())


def test_values_that_lost_digits_are_not_rewritten():
    result = farout.scan(divided(birds(), decimals=2, mass=1000))
    assert np.flatnonzero(result.flagged).tolist() == OFF
    assert result.clean("correct", only="scale").changes.is_empty()


@pytest.mark.parametrize("treatment", ["drop", "blank", "expected"])
def test_where_both_units_are_common_no_treatment_chooses(treatment):
    result = farout.scan(divided(birds(), list(range(200)), mass=1000))
    assert result.flagged.sum() == 200
    assert result.clean(treatment).changes.is_empty()


@pytest.mark.parametrize(
    "table",
    [
        divided(birds(), mass=37),
        divided(birds(), mass=1000, wing_mm=6),
        divided(birds(), decimals=0, mass=100),
        divided(birds(), decimals=1, mass=10),
        divided(birds(), mass=1000).rename({"site": "mass unit"}),
    ],
    ids=["no known factor", "another kind", "equal decimals", "rats and mice", "a declared unit"],
)
@pytest.mark.parametrize("columns", [None, ["mass", "wing_mm", "bill"]])
def test_a_true_second_population_stays_a_note(table, columns):
    result = farout.scan(table, columns=columns)
    assert "scale" not in result.findings["cause"]
    assert any("second population" in note for note in result.notes)


@pytest.mark.parametrize("years", [[2011], [2019]])
def test_years_that_every_series_reports_in_thousands(years):
    rng = np.random.default_rng(0)
    walks = rng.normal(0.02, 0.03, (60, 30)).cumsum(axis=1) + rng.uniform(9, 18, (60, 1))
    table = pl.DataFrame(
        {
            "country": np.repeat([f"c{at}" for at in range(60)], 30),
            "year": np.tile(np.arange(1990, 2020), 60),
            "people": np.rint(np.exp(walks)).ravel(),
        }
    )
    rows = np.flatnonzero(table["year"].is_in(years)).tolist()
    result = farout.scan(divided(table, rows, people=1000))
    assert sorted(result.findings.filter(cause="scale")["row"]) == rows
    assert result.clean("correct", only="scale").data.equals(table)


def test_counts_that_truly_collapse_in_every_series_are_in_no_other_unit():
    rng = np.random.default_rng(1)
    month = np.tile(np.arange(36), 40)
    usual = np.repeat(rng.uniform(2e4, 9e5, 40), 36) * np.exp(0.3 * np.sin(month / 5))
    table = pl.DataFrame(
        {
            "airport": np.repeat([f"a{at}" for at in range(40)], 36),
            "month": (np.datetime64("2018-01") + month).astype("datetime64[D]"),
            "passengers": rng.poisson(usual * np.where(month == 27, 0.01, 1)),
        }
    )
    assert "scale" not in farout.scan(table).findings["cause"]
