"""A measure in two units, and second populations that are true."""

import numpy as np
import polars as pl
import pytest

import farout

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
def test_one_site_in_another_unit_is_one_event_with_its_true_values(factors):
    result = farout.scan(divided(birds(), **factors))
    assert result.events.select("assessment", "cause", "rows").rows() == [("suspect", "scale", 50)]
    assert not any("second population" in note for note in result.notes)
    assert result.clean("correct").changes.is_empty()
    assert result.clean("correct", only="scale").data.equals(birds())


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
        divided(birds(), decimals=0, mass=10),
        divided(birds(), mass=1000).rename({"site": "mass unit"}),
    ],
    ids=["no known factor", "another kind", "a key and equal decimals", "a declared unit"],
)
def test_a_true_second_population_stays_a_note(table):
    result = farout.scan(table)
    assert "scale" not in result.findings["cause"]
    assert any("second population" in note for note in result.notes)
