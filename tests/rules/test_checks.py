import re
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import farout
from farout.report.terminal import as_text

START = datetime(2024, 3, 1, 8)
TRIPS = pl.DataFrame(
    {
        "trip": [f"T{n}" for n in range(8)],
        "pickup": [START + timedelta(days=n) for n in range(8)],
        "minutes": [9, 12, -3, 20, None, 400, 7, 15],
        "fare": [0.1, 7.5, 6.0, 12.0, 5.0, 30.0, 4.5, 9.0],
        "tip": [0.2, 0.0, 1.0, 2.5, None, 0.0, np.nan, 0.0],
        "total": [0.3, 7.5, 7.0, 14.5, 5.0, 31.0, 4.5, 9.0],
        "payment": ["card", "cash", "card", "cash", "cash", None, "cash", "Cash"],
    }
).with_columns(dropoff=pl.col("pickup") + pl.duration(minutes="minutes"))


def scanned(rules, table=TRIPS, **options):
    return farout.scan(table, "iqr", k=1000, rules=rules, **options)


def breaking(holds, where=None, table=TRIPS, **rules):
    check = {"holds": holds} | ({"where": where} if where else {})
    findings = scanned({"checks": [check], **rules}, table).findings
    return sorted(findings["row"][list(np.flatnonzero(findings["cause"] == "check"))])


@pytest.mark.parametrize(
    ("holds", "where", "rows"),
    [
        ("dropoff > pickup", None, [2]),
        ("tip = 0", "payment = 'cash'", [3]),
        ("TIP = 0", "lower(Payment) = 'cash'", [3]),
        ("dropoff - pickup < INTERVAL '3 hours'", None, [5]),
        ("pickup < '2024-03-07'", None, [6, 7]),
        ("pickup BETWEEN '2024-03-02' AND now()", None, [0]),
        ("extract(day FROM pickup) <> 2", None, [1]),
        ("payment IN ('cash', 'card')", None, [7]),
        ("payment LIKE 'ca%'", "fare > 8", [7]),
        ("payment <> 'select it from (with care)'", None, []),
        ("total = fare + tip", None, [5]),
        ("minutes / 2 <> 4.5", None, [0]),
        ("tip < 2", None, [3]),
        ("fare > 5", "tip > 0", [0]),
        ("tip IS NOT NULL", None, [4, 6]),
    ],
)
def test_a_check_finds_the_rows_that_break_it_and_no_blank_does(holds, where, rows):
    assert breaking(holds, where) == rows


def test_a_finding_names_its_check_and_quotes_the_cells():
    check = {"holds": "tip = 0", "where": "payment = 'cash'"}
    result = scanned({"checks": [check, check | {"name": "no {cash} tips"}]})
    assert result.findings["reason"].to_list() == [
        "The row breaks the check tip = 0 where payment = 'cash': tip is 2.5 and payment is cash.",
        'The row breaks the check "no {cash} tips": tip is 2.5 and payment is cash.',
    ]
    assert result.findings.select("key", "assessment", "grade").row(0) == ("T3", "wrong", "far")
    assert result.scores.argmax() == 3


def test_a_check_blames_no_cell_so_only_whole_rows_are_treated():
    result = scanned({"checks": [{"holds": "fare < 20"}]})
    for treat in ("correct", "blank", "median", "clip", "expected"):
        assert result.clean(treat).changes.height == 0
    assert "T5" not in result.clean("drop").data["trip"]
    assert result.clean("flag").data["outlier"].arg_true().to_list() == [5]


def test_a_code_for_missing_breaks_no_check():
    assert breaking("minutes < 60", columns={"minutes": {"missing": [400]}}) == []


@pytest.mark.parametrize(
    ("cells", "holds", "rows"),
    [
        (pl.Series(["31/01/2024", "01/02/2024", "15/12/2023"]), "x > '2024-01-01'", [2]),
        (pl.Series(["2024-Q1", "2024-Q2", "2023-Q4"]), "x LIKE '2024%'", [2]),
        (pl.Series([date(2024, 1, d) for d in (1, 2, 3)]), "x <> '2024-01-02'", [1]),
        (pl.Series(["ab", "ab", "cd"], dtype=pl.Categorical), "x LIKE 'a%'", [2]),
        (pl.Series([536365, 536366, 636367]), "x LIKE '5%'", [2]),
        (pl.Series([1, 200, 3], dtype=pl.UInt8), "x * x - 5 > 0", [0]),
        (pl.Series([0.3, 0.1, 0.4], dtype=pl.Float32), "x <= 0.3", [2]),
        (pl.Series([True, False, None]), "x", [1]),
        (pl.Series([None] * 3, dtype=pl.String), "x > 0", []),
        (pl.Series([None] * 3, dtype=pl.Float64), "x = 'cash'", []),
    ],
)
def test_a_column_is_read_as_it_is_meant(cells, holds, rows):
    assert breaking(holds, table=pl.DataFrame({"x": cells, "y": [1.5, 2.5, 3.5]})) == rows


def test_names_may_be_words_of_sql_or_have_spaces():
    table = pd.DataFrame({"start": [1, 5, 3], "end": [2, 4, 9], "net weight": [1.5, 2.5, -1.0]})
    assert breaking('end > start AND "Net Weight" > 0', table=table) == [1, 2]


@pytest.mark.parametrize("columns", [["trip", "pickup", "dropoff"], TRIPS.columns])
def test_checks_run_where_the_method_has_nothing_to_learn_from(columns, tmp_path):
    table = TRIPS.select(columns).head(3)
    result = farout.scan(table, rules={"checks": [{"holds": "dropoff > pickup"}]})
    assert result.flagged.tolist() == [False, False, True]
    assert result.scores.argmax() == 2
    assert "Only the rules" in " ".join(result.notes)
    assert "dropoff > pickup" in repr(result)
    assert result.clean("drop").data.height == 2
    assert result.clean("median").changes.is_empty()
    result.clean("drop").report(tmp_path / "report.html")


@pytest.mark.parametrize(
    "holds",
    [
        "fare IN (SELECT fare FROM read_csv('{file}'))",
        "EXISTS (FROM read_csv('{file}'))",
        "fare IN (with t as (select 1) select * from t)",
        "fare > (sElEcT 1)",
        "read_csv('{file}')",
        "fare > avg(fare)",
        "max(fare / tip) < 9",
        "fare > lag(fare) OVER (ORDER BY pickup)",
        "count(*) OVER (PARTITION BY trip) = 1",
        "fare > random()",
    ],
)
def test_a_condition_reads_its_own_row_and_nothing_else(holds, tmp_path):
    # Had the file been opened, the error would be that it is absent.
    with pytest.raises(farout.FormatError, match=r"checks\[0\]\.holds.*own row"):
        breaking(holds.format(file=tmp_path / "absent.csv"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('holds = "frae > 0"', r'checks\[1\]\.holds.*Did you mean "fare"'),
        ('holds = "fare > 0"\nwhere = \'payment = "voucher"\'', r"\[1\]\.where.*write 'voucher'"),
        ('holds = "fare >"', r"\[1\]\.holds.*not a SQL condition"),
        ('holds = "fare > 0; DROP TABLE x"', r"\[1\]\.holds.*not a SQL condition"),
        ('holds = "fare + tip"', r"\[1\]\.holds.*true or false"),
        ('holds = "0 < fare < 9"', r"\[1\]\.holds.*BETWEEN"),
        ('holds = "fare > 0 AND dropoff - pickup < 3600"', r"\[1\]\.holds.*INTERVAL"),
        ('holds = "pickup BETWEEN 2020 AND 2030"', r"\[1\]\.holds.*2024-01-31"),
        ('holds = "payment > 1"', r'\[1\]\.holds.*"payment" holds words'),
        ("holds = \"fare = 'x'\"", r'\[1\]\.holds.*"fare" holds numbers'),
        ("holds = \"'fare' = 'tip'\"", r"\[1\]\.holds.*must name a column"),
        ('holds = "payment = \'cash"', r"\[1\]\.holds.*never closed"),
        ('holds = "fare > 0 -- why"', r"\[1\]\.holds.*comments"),
        ('holds = "nothing(fare)"', r"\[1\]\.holds.*nothing"),
        (f'holds = "{" + ".join(["fare"] * 500)} > 0"', r"\[1\]\.holds.*at most 200"),
        ("holds = true", r"\[1\]\.holds.*Expected a SQL"),
        ('name = "x"', r"\[1\]\.holds.*Expected a SQL"),
        ('hold = "fare > 0"', r'\[1\]\.hold:.*"holds"'),
        ('holds = "fare > 0"\nunique = ["trip"]', r"\[1\]\.unique.*top of the rules"),
        ('holds = "fare > 0"\n[columns.tip]\nmax = 1\nwhere = "fare > 1"', r"tip\.where.*check"),
        ('holds = "fare > 0"\n[columns.tip]\nfine = [0, 1]\nwhere = "x"', r"columns\.tip\.where"),
    ],
    ids=lambda text: text[:40],
)
def test_a_mistake_is_reported_by_its_key(tmp_path, text, message):
    (tmp_path / "rules.toml").write_text(f'[[checks]]\nholds = "tip >= 0"\n[[checks]]\n{text}')
    with pytest.raises(farout.FormatError, match=message):
        scanned(tmp_path / "rules.toml")


def test_a_check_that_fails_on_a_cell_is_named():
    with pytest.raises(farout.InputError, match=r"checks\[0\]\.holds.*cannot be applied"):
        breaking("CAST(payment AS INT) > 0")


SALES = pl.DataFrame(
    {
        "invoice": [f"S{n}" for n in range(100, 130)] + ["C1", "C2", "S131", "C3", "C4"],
        "quantity": [*[3, 4, 5, 6, 7] * 6, -80, -999, -80, 6, 900],
    }
)
REFUND = "invoice LIKE 'C%'"


def causes(quantity, method="iqr"):
    findings = farout.scan(SALES, method, rules={"columns": {"quantity": quantity}}).findings
    return dict(findings.select("row", "cause").rows())


@pytest.mark.parametrize("method", ["iqr", "knn", "auto"])
def test_a_value_is_fine_only_where_the_condition_holds(method):
    found = causes({"fine": [-np.inf, 0], "where": REFUND, "min": 1, "missing": -999}, method)
    assert found.items() >= {31: "missing-code", 32: "impossible"}.items()
    assert 30 not in found
    assert 34 in found


def test_a_value_is_impossible_only_where_the_condition_holds():
    cases = [
        {"impossible": [1, np.inf], "where": REFUND},
        {"impossible": [500, 1000], "where": "invoice = 'C4'"},
        {"fine": [-1000, 0], "where": REFUND},
    ]
    assert causes(cases) == {32: None, 33: "impossible", 34: "impossible"}
    result = farout.scan(SALES, "zscore", rules={"columns": {"quantity": cases}})
    assert result.limits["mean"][0] == pytest.approx(SALES["quantity"].head(33).mean())
    assert result.findings["row"].is_unique().all()


def test_a_model_keeps_its_checks_whatever_types_a_batch_arrives_in(tmp_path):
    rules = {
        "checks": [{"holds": "quantity < 6", "where": "invoice <> 'C9'"}],
        "columns": {"quantity": {"fine": [-100, 0], "where": REFUND}},
    }
    farout.fit(SALES, "iqr", rules=rules).save(tmp_path / "model")
    model = farout.load(tmp_path / "model")
    mixed = pl.DataFrame({"invoice": ["C7", "7", "8", "C9"], "quantity": [-50, -50, 6, 6]})
    assert model.scan(mixed).flagged.tolist() == [False, True, True, False]
    assert model.score(mixed).tolist() == model.scan(mixed).scores.tolist()
    assert model.scan({"invoice": 8, "quantity": 6}).findings["cause"].to_list() == ["check"]
    assert not model.scan({"invoice": None, "quantity": 6}).flagged.any()
    assert not model.scan({"invoice": "8", "quantity": None}).flagged.any()
    with pytest.raises(farout.ColumnError, match="invoice"):
        model.scan(mixed.drop("invoice"))


def test_a_saved_condition_is_checked_like_a_written_one(tmp_path):
    model = farout.fit(SALES, "iqr", rules={"checks": [{"holds": "quantity < 6"}]})
    object.__setattr__(model.row_rules.checks[0].holds, "sql", "quantity IN (SELECT 1)")
    model.save(tmp_path / "model")
    with pytest.raises(farout.FormatError, match="subquery"):
        farout.load(tmp_path / "model")


def test_an_often_broken_check_takes_one_line_and_hides_no_other():
    checks = [{"holds": "quantity > 7"}, {"holds": "quantity < 900"}]
    text = as_text(farout.scan(SALES, "iqr", rules={"checks": checks}), width=1000)
    assert text.count("quantity > 7") == 1
    assert re.search(r"0 +34 +S100 .* 34 rows break the check", text)
    assert "quantity < 900: quantity is 900" in text
    assert "more event" not in text


def test_a_remainder_is_worked_out_in_decimals():
    prices = pl.DataFrame({"price": [0.15, 0.3, 1.1, 0.35, 0.37, 0.7]})
    assert breaking("price % 0.05 = 0", table=prices) == [4]


def test_a_flag_is_not_compared_with_a_word_nor_a_number_with_an_interval():
    table = pl.DataFrame({"paid": [True, True, False, True], "minutes": [1, 2, 3, 400]})
    assert breaking("paid = true", table=table) == breaking("paid = 'true'", table=table) == [2]
    assert breaking("paid = said", table=table.with_columns(said=pl.lit("true"))) == [2]
    for holds, advice in [
        ("paid = 'True'", "unquoted"),
        ("minutes < INTERVAL '3 hours'", "Compare"),
    ]:
        with pytest.raises(farout.FormatError, match=advice):
            breaking(holds, table=table)
