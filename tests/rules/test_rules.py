import numpy as np
import polars as pl
import pytest

import farout

TABLE = pl.DataFrame(
    {
        "age": [*range(20, 60, 2), -3, 104, *[-1] * 10],
        "pay": [*range(100, 131), 9000],
        "name": [f"n{n}" for n in range(32)],
    }
)


def found(rules, method="iqr", table=TABLE):
    findings = farout.scan(table, method, rules={"columns": rules}).findings
    return set(findings.select("column", "value", "cause").rows())


def test_codes_and_impossible_values_are_findings_that_no_statistic_sees():
    rules = {"columns": {"AGE": {"min": 0, "missing": [-1]}}}
    result = farout.scan(TABLE, "iqr", rules=rules)
    assert found(rules["columns"]) == {
        ("age", -3, "impossible"),
        ("age", -1, "missing-code"),
        ("age", 104, None),
        ("pay", 9000, None),
    }
    assert result.limits["median"][0] == 40
    assert result.clean("correct").data["age"].null_count() == 10
    assert result.clean("clip").data["age"][20] == 0
    assert result.scores[20] > result.scores[21] > result.scores[19]


def test_a_fine_range_is_never_raised():
    assert ("pay", 9000, None) in found({})
    assert ("pay", 9000, None) not in found({"pay": {"fine": [0, 10_000]}})
    assert ("pay", 9000, None) in found({"pay": {"fine": [[0, 10], [20, 30]]}})


def test_a_column_has_its_own_method_and_role():
    assert not {f for f in found({"pay": {"method": "iqr", "k": 5000}}) if f[0] == "pay"}
    assert not {f for f in found({"pay": {"role": "identifier"}}) if f[0] == "pay"}


def test_rules_hold_under_a_method_that_judges_rows():
    assert ("age", -3, "impossible") in found({"age": {"impossible": [-5, -2]}}, "knn")


def test_a_column_has_its_own_treatment():
    rules = {"columns": {"age": {"missing": -1, "treat": "keep"}, "pay": {"treat": "blank"}}}
    result = farout.scan(TABLE, "iqr", rules=rules)
    assert result.clean().changes.select("column", "action").rows() == [("pay", "blank")]
    assert result.clean("drop").data.height == 32


def test_a_model_carries_its_rules(tmp_path):
    farout.fit(TABLE, "iqr", rules={"columns": {"age": {"max": 45}}}).save(tmp_path / "m")
    new = pl.DataFrame({"age": [44, 46], "pay": [110, 110]})
    np.testing.assert_array_equal(farout.load(tmp_path / "m").scan(new).flagged, [False, True])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[columns.age]\nmni = 0", r'columns\.age\.mni.*"min"'),
        ("[columns.agee]\nmin = 0", r'columns\.agee.*"age"'),
        ('[columns.age]\nmin = "0"', r"columns\.age\.min.*number"),
        ("[columns.age]\nmin = 5\nmax = 1", r"columns\.age\.max"),
        ("[columns.age]\nfine = [1]", r"columns\.age\.fine"),
        ('[columns.age]\nmethod = "knn"', r"columns\.age\.method.*several columns"),
        ('[columns.age]\nmethod = "iqr"\nk = -1', r"columns\.age\.k"),
        ('[columns.age]\ntreat = "zap"', r"columns\.age\.treat"),
        ("[columns.name]\nmin = 0", r"columns\.name\.min.*numbers"),
        ("[age]\nmin = 0", "at age"),
        ("format = 2", "at format.*Upgrade"),
        ("[columns", "not TOML"),
    ],
)
def test_a_mistake_is_reported_by_key(tmp_path, text, message):
    (tmp_path / "rules.toml").write_text(text)
    with pytest.raises(farout.FormatError, match=message):
        farout.scan(TABLE, "iqr", rules=tmp_path / "rules.toml")


@pytest.mark.parametrize("method", ["iqr", "regression"])
def test_bounds_on_a_category_apply_to_its_numbers(method):
    months = np.arange(120) % 12 + 1
    noise = np.random.default_rng(0).normal(size=120)
    table = pl.DataFrame({"month": months, "sales": 3 * months + noise})
    assert found({"month": {"min": 1, "max": 11}}, method, table) == {("month", 12, "impossible")}


def test_a_single_precision_value_on_a_bound_is_inside():
    table = pl.DataFrame({"x": [0.1, 0.2, 0.3, 0.15, 99.9]}, {"x": pl.Float32})
    (finding,) = found({"x": {"min": 0.1, "max": 0.3, "missing": [99.9]}}, table=table)
    assert finding[2] == "missing-code"


@pytest.mark.parametrize("option", ["rules", "decisions"])
def test_rules_and_decisions_of_the_wrong_kind_are_typed_errors(option):
    with pytest.raises(farout.OptionError):
        farout.scan(TABLE, "iqr", **{option: [1]})


def test_a_ruled_out_value_is_expected_at_the_median():
    rules = {"columns": {"value": {"missing": [-999]}}}
    assert farout.scan([1, 2, 4, -999], "iqr", rules=rules).clean("expected").data == [1, 2, 4, 2]


def test_a_rule_costs_no_repair_and_no_expected_value():
    rng = np.random.default_rng(0)
    size = rng.uniform(10, 90, 200).round(1)
    mass = (size / 4 + rng.normal(0, 0.1, 200)).round(2)
    small, large = int(size.argmin()), int(size.argmax())
    table = pl.DataFrame({"size": size, "mass": mass})
    table[small, "mass"], table[large, "mass"] = -999, round(mass[large] * 1000)
    result = farout.scan(table, rules={"columns": {"mass": {"max": 70, "missing": [-999]}}})
    assert result.clean("correct").data["mass"][[small, large]].to_list() == [None, mass[large]]
    expected = result.clean("expected").data["mass"][[small, large]].to_numpy()
    assert expected == pytest.approx(size[[small, large]] / 4, abs=0.2)


def test_a_ruled_out_reading_is_expected_between_its_neighbours():
    walks = np.random.default_rng(0).normal(0, 1, (2, 100)).cumsum(axis=1)
    level = (walks + np.array([[50], [90]])).round(1)
    level[0, 39:43], level[1, -2:] = [44, 0, 0, 47], [88.8, 0]
    hours = np.datetime64("2024-01-01", "ms") + np.arange(100) * np.timedelta64(1, "h")
    table = pl.DataFrame({"at": np.tile(hours, 2), "tank": ["a"] * 100 + ["b"] * 100})
    table = table.with_columns(level=level.ravel()).sample(fraction=1, shuffle=True, seed=0)
    result = farout.scan(table, rules={"columns": {"level": {"missing": [0]}}})
    mended = result.clean("expected", only="missing-code").data.sort("tank", "at")
    assert mended["level"][[40, 41, 199]].to_list() == [45, 46, 88.8]


def test_a_ruled_out_cell_of_a_wide_table_is_expected_between_its_periods():
    table = pl.DataFrame({str(2000 + n): (100 + n) * np.arange(1, 9) ** 3 for n in range(12)})
    table[7, "2005"] = -1
    result = farout.scan(table, rules={"columns": {"2005": {"min": 0}}})
    assert result.clean("expected").changes["row", "new"].rows() == [(7, 105 * 8**3)]


def test_no_repair_is_worked_out_from_another_cell_that_a_rule_hides():
    parts = np.random.default_rng(0).normal([50, 20], 5, (300, 2)).round(2)
    table = pl.DataFrame(parts, ["a", "b"]).with_columns(c=parts.sum(axis=1).round(2))
    table[5, "a"], table[5, "c"] = -1, 7168
    result = farout.scan(table, rules={"columns": {"a": {"missing": [-1]}, "c": {"max": 200}}})
    assert result.clean("correct").changes["column", "new"].rows() == [("a", None)]
