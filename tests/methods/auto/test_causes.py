"""Causes are named, and undone, only on clear evidence."""

import numpy as np
import polars as pl
import pytest

import farout


def people(rows=400):
    rng = np.random.default_rng(0)
    height = rng.normal(170, 9, rows)
    return {
        "height_cm": height.round(1),
        "weight_kg": (height - 100 + rng.normal(0, 4, rows)).round(1),
        "arm": (0.44 * height + rng.normal(0, 1, rows)).round(2),
    }


def findings(table):
    return farout.scan(pl.DataFrame(table)).findings


@pytest.mark.parametrize(
    ("factor", "cause"),
    [(10, "decimal-slip"), (0.1, "decimal-slip"), (1000, "decimal-slip"), (-1, "sign")],
)
def test_a_slip_is_undone_to_the_very_value(factor, cause):
    table = people()
    table["arm"][5] = true = 75.63
    table["arm"][5] *= factor
    found = findings(table).select("row", "column", "cause", "suggestion").rows()
    assert found == [(5, "arm", cause, true)]


def test_a_swap_gives_each_cell_the_value_of_the_other():
    table = people()
    height, weight = table["height_cm"][8], table["weight_kg"][8]
    table["height_cm"][8], table["weight_kg"][8] = weight, height
    found = sorted(findings(table).select("column", "cause", "suggestion").rows())
    assert found == [("height_cm", "swap", height), ("weight_kg", "swap", weight)]


def test_inches_among_centimetres_are_converted():
    table = people()
    table["height_cm"][2] = inches = round(table["height_cm"][2] / 2.54, 1)
    assert findings(table).select("cause", "suggestion").rows() == [
        ("unit", round(inches * 2.54, 1))
    ]


def test_a_copy_of_the_next_cell_is_named_but_not_guessed_at():
    table = people()
    table["weight_kg"][3] = table["height_cm"][3]
    found = findings(table).select("column", "cause", "suggestion").rows()
    assert found == [("weight_kg", "copy", None)]


def test_no_slip_is_named_where_any_far_value_would_fit_once_divided():
    values = np.random.default_rng(1).normal(size=1000)
    values[0] = 8.7
    assert findings({"v": values}).select("row", "cause", "suggestion").rows() == [(0, None, None)]


@pytest.mark.parametrize("code", [-999, 9999, -1, 0])
@pytest.mark.parametrize("count", [1, 120])
def test_a_missing_code_is_named_however_much_of_the_column_it_fills(code, count):
    table = people()
    table["height_cm"][:count] = code
    found = findings(table)
    assert sorted(found["row"]) == list(range(count))
    assert found.select("column", "cause", "suggestion").unique().rows() == [
        ("height_cm", "missing-code", None)
    ]


def test_a_code_inside_a_long_tail_shows_by_its_frequency():
    values = np.random.default_rng(2).lognormal(7, 1, 1000).round()
    values[:200] = 9999
    assert sorted(findings({"v": values}).filter(cause="missing-code")["row"]) == list(range(200))


def test_price_points_are_not_codes():
    prices = np.random.default_rng(3).choice([99, 199, 249, 299, 399, 499, 599, 799, 999], 1000)
    assert findings({"price": prices}).is_empty()


def test_a_formula_recovers_a_coded_cell():
    rng = np.random.default_rng(4)
    a, b = rng.gamma(5, 10, (2, 300)).round(2)
    total = (a + b).round(2)
    true = a[:20].tolist()
    a[:20] = -999
    assert findings({"a": a, "b": b, "total": total}).sort("row")["suggestion"].to_list() == true


def test_zeros_that_could_be_real_are_asked_about_and_counts_are_left_alone():
    rng = np.random.default_rng(5)
    garage = np.where(rng.random(800) < 0.1, 0, rng.gamma(8, 60, 800).round())
    result = farout.scan(pl.DataFrame({"garage": garage, "children": rng.poisson(0.5, 800)}))
    assert not result.flagged.any()
    assert [(each.column, each.value) for each in result.questions] == [("garage", 0)]


def test_braces_in_a_name_stay_text_in_a_reason():
    table = dict(zip(["{value}", "b", "c"], people().values(), strict=True))
    table["c"][0] *= 10
    assert "{value}" in findings(table)["reason"][0]


def test_zeros_that_a_flag_accounts_for_are_not_codes():
    rng = np.random.default_rng(6)
    closed = rng.random(500) < 0.15
    sales = np.where(closed, 0, rng.normal(5000, 400, 500).round())
    assert findings({"closed": closed, "sales": sales}).is_empty()
    assert not farout.scan({"closed": closed, "sales": sales}).questions
    unexplained = farout.scan({"sales": sales})
    assert not unexplained.flagged.any()
    assert [each.column for each in unexplained.questions] == ["sales"]


def test_a_scale_that_runs_through_zero_has_no_codes():
    rng = np.random.default_rng(7)
    years = np.minimum(rng.gamma(4, 5, 4000).round() - 3, 45)
    school = np.maximum(18 - rng.gamma(3, 1.7, 4000).round(), 0)
    school[:12] = 0
    assert findings({"years": years, "school": school}).filter(cause="missing-code").is_empty()


def test_a_sum_that_lacks_a_rare_part_is_not_corrected():
    rng = np.random.default_rng(8)
    ground, upper = rng.gamma(20, 50, (2, 1000)).round()
    upper[:500] = 0
    total = ground + upper
    total[:15] += rng.integers(800, 1100, 15)
    found = findings({"ground": ground, "upper": upper, "total": total})
    assert sorted(found["row"]) == list(range(15))
    assert found["suggestion"].is_null().all()


def test_a_value_that_lost_its_decimal_point_gets_it_back():
    east = np.random.default_rng(0).normal(172, 2, 300).round(6)
    table = pl.DataFrame({"east": np.where(np.arange(300) == 4, round(east[4] * 1e6), east)})
    (finding,) = farout.scan(table).findings.to_dicts()
    assert (finding["cause"], finding["suggestion"]) == ("decimal-slip", east[4])
