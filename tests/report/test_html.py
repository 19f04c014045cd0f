import html
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sensors import changed, sensors

import farout
from farout.findings.found import Choice, Event, Found
from farout.methods.protocol import Question, Verdict
from farout.report.phrases import outcome_of
from farout.rules.rule import TREATMENTS


def written(result):
    result.report("report.html")
    return Path("report.html").read_text("utf-8")


def words(page):
    """What a reader with no script sees."""
    visible = re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", page, flags=re.S)
    return " ".join(html.unescape(visible).split())


def data(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def test_the_verdict_comes_first_and_findings_are_grouped_by_cause(folder):
    text = words(written(farout.scan("parcels.csv")))
    assert re.search(r"need a look.*Findings.*Columns.*Skipped and assumed.*Method auto", text)
    assert re.search(r"Code for missing 1 Where.*?and 3 more rows.*?width_cm -999", text)


def test_a_table_with_nothing_wrong_says_so(folder):
    text = words(written(farout.scan([1, 2, 3, 4, 5], "iqr", k=3)))
    assert "No row needs a look" in text
    assert "k 3" in text


def test_the_report_refers_to_nothing_outside(folder):
    page = written(farout.scan("parcels.csv", "iqr"))
    assert "default-src &#39;none&#39;" in page
    assert not re.search(r'\bsrc=|href="[^#]|url\(|@import', page)


def test_a_treatment_adds_the_statistics_before_and_after(folder):
    cleaned = farout.scan(pl.DataFrame({"x": [*range(1, 10), 955]}), "iqr").clean("drop")
    text = words(written(cleaned))
    assert "Column Count Mean Median Standard deviation x 10 → 9 100 → 5 5.5 → 5" in text


def test_questions_about_columns_are_asked(folder):
    result, text = farout.scan("parcels.csv", "iqr"), "Does 0 stand for missing in <surcharge>?"
    result.fitted = replace(result.fitted, questions=(Question("surcharge", 0, text),))
    assert text in words(written(result))


def test_similar_rows_are_the_nearest_normal_ones_by_the_other_cells(folder):
    size = np.random.default_rng(0).permutation(np.r_[0:100, 0:20])
    price = np.where(np.isin(size, [50, 51]), 9000 - size, 2 * size)
    page = written(farout.scan(pl.DataFrame({"size": size, "price": price}), "iqr"))
    worst = data(page)["details"][0]
    assert worst["cells"] == ["50", "8950"]
    assert worst["similar"][0] == ["49", "98"]
    assert {row[0] for row in worst["similar"][:3]} == {"48", "49", "52"}


def test_similar_rows_do_not_go_by_the_other_cells_of_the_event(folder, monkeypatch):
    table = pl.DataFrame(dict.fromkeys("abc", np.arange(100) ** 1.1))
    table[90, "a"] = table[90, "b"] = 5.0
    cells = {"row": np.array([90, 90]), "column": Choice("ab", np.arange(2)), "value": 5.0}
    found = Found(**cells, kind="value", score=1.0, far=True, reason=".", event=Event("both"))
    fitted = type(farout.scan(table, "iqr").fitted)
    monkeypatch.setattr(fitted, "judge", lambda *_: Verdict([found]))
    (detail,) = data(written(farout.scan(table, "iqr")))["details"]
    assert {round(float(row[0]) ** (1 / 1.1)) for row in detail["similar"]} == {88, 89, 91, 92}


def test_similar_rows_have_the_doubted_cell_and_share_the_group(folder):
    prices = [None] * 5 + [10, 11, 12, 13, 14, 15, 900]
    table = pl.DataFrame({"shop": ["a"] * 12 + ["b"] * 12, "price": prices + [800, 850, 899] * 4})
    (detail,) = data(written(farout.scan(table, "iqr", by="shop", columns="price")))["details"]
    assert len(detail["similar"]) == 4
    assert all(shop == "a" and price for shop, price in detail["similar"])


def test_long_cells_in_many_columns_stay_under_five_megabytes(folder):
    rng = np.random.default_rng(0)
    numbers = {f"{at}{'<' * 200}": rng.standard_cauchy(400) for at in range(2000)}
    texts = {f"text {at}": [f"{row}" + "😀" * 300 for row in range(400)] for at in range(20)}
    result = farout.scan(pl.DataFrame(texts | numbers), "iqr")
    page = written(result)
    assert Path("report.html").stat().st_size < 5_000_000
    shown = len(data(page)["details"])
    assert shown > 10
    assert f"leaves out {len(result.found) - shown:,}" in words(page)
    assert "Left out: 1,870 more columns" in words(page)


def test_a_streamed_table_gives_the_report_of_one_in_memory(folder, monkeypatch):
    values = np.random.default_rng(0).standard_cauchy((30_000, 2)).round(3)
    pl.DataFrame(values, ["a", "b"]).write_csv("long.csv")
    whole = written(farout.scan("long.csv", "iqr"))
    monkeypatch.setenv("FAROUT_MEMORY", "0.1")
    streamed = farout.scan("long.csv", "iqr")
    assert not streamed.prepared.data.held
    assert data(written(streamed)) == data(whole)


def test_a_report_is_never_written_over_a_table(folder):
    result = farout.scan("parcels.csv", "iqr")
    Path("link.html").symlink_to("parcels.csv")
    with pytest.raises(farout.OutputError, match="input"):
        result.report("link.html")
    with pytest.raises(farout.OptionError, match=r"\.html"):
        result.report("other.csv")


def cards(page):
    return [json.loads(html.unescape(e)) for e in re.findall(r"data-finding='(.*?)'>", page)]


@pytest.mark.parametrize(
    "options",
    [
        *(f"--treat {each}" for each in TREATMENTS),
        "--treat correct --only swap,sign",
        "--decisions kept",
        "--decisions kept --treat median --rules rules.toml",
        "--method iqr --k 1 --by depot --treat clip --grade far",
    ],
)
def test_every_card_of_a_cleaning_agrees_with_the_written_file(run, options):
    farout.Decisions("kept").add(
        [
            farout.Decision({"parcel_id": "P0058"}, "weight_kg", "set", 6.5),
            farout.Decision({"parcel_id": "P0132"}, "length_cm", "keep"),
            farout.Decision({"parcel_id": "P0003"}, "base_fee", "blank"),
            farout.Decision({"parcel_id": "P0004"}, None, "drop"),
        ]
    )
    Path("rules.toml").write_text('columns.width_cm.treat = "drop"')
    run(f"clean parcels.csv {options} -o out.csv --report report.html --findings found.csv")
    page = Path("report.html").read_text("utf-8")
    assert "Written to out.csv" in words(page)
    before = pl.read_csv("parcels.csv").to_dicts()
    after = {row["parcel_id"]: row for row in pl.read_csv("out.csv").to_dicts()}
    findings = pl.read_csv("found.csv")
    explained = set()
    for card in cards(page):
        own = findings.filter(row=card["row"], column=card["column"] or "")["event"]
        cells = findings.filter(pl.col("event").is_in(own.implode()))["row", "column"].rows()
        cells = cells or [(card["row"], card["column"])]
        explained |= set(cells)
        fates = [fate(before[row], after, column) for row, column in cells]
        outcome = card["outcome"] or {"action": None}
        if len(cells) > 1:
            counts = [fates.count(each) for each in ("set", "blank")]
            counts += [card["rows"] * (set(fates) == {each}) for each in ("drop", "flag")]
            assert outcome.get("text", "").split(";")[0] == outcome_of(counts)
        else:
            assert [outcome["action"]] == fates
        if outcome["action"] == "set":
            assert after[before[card["row"]]["parcel_id"]][card["column"]] == float(
                outcome["value"]
            )
    assert len(cards(page)) >= 6
    for row, old in enumerate(before):
        changed = {(row, name) for name in old if fate(old, after, name) in ("set", "blank")}
        assert changed <= explained
        assert old["parcel_id"] in after or row in dict(explained)


def fate(old, after, column):
    if (new := after.get(old["parcel_id"])) is None:
        return "drop"
    if column is not None and new[column] != old[column]:
        return "blank" if new[column] is None else "set"
    return "flag" if new.get("outlier") else None


def test_a_report_says_would_until_the_table_is_written(run, monkeypatch):
    run("clean parcels.csv --treat drop --dry-run --report report.html")
    text = words(Path("report.html").read_text("utf-8"))
    assert re.search(r"No table has been written\. With drop , \d+ rows would be dropped", text)

    def full(*_, **__):
        raise farout.OutputError("No space left.")

    monkeypatch.setattr("farout.tables.writing.treated.write_treated", full)
    run("clean parcels.csv --treat drop -o out.csv --report failed.html", 2)
    assert not Path("failed.html").exists()
    run("clean parcels.csv --treat drop -o out.csv --report report.txt", 2)


def test_findings_are_led_by_the_surest_with_what_each_means(folder):
    table = {"a": [*range(20), 900], "b": [*range(20), -1]}
    text = words(written(farout.scan(table, "iqr", rules={"columns": {"b": {"min": 0}}})))
    assert re.search(r"Wrong 1 More than rarity.*--treat blank.*Extreme 1 Stands out", text)
    assert "A position counts the table's rows from 0" in text


def test_a_small_group_in_a_large_table_is_shown_by_its_own_rows(folder):
    groups = np.arange(60_000) // 20
    values = groups * 100.0 + np.arange(60_000) % 20
    values[[45, 30_005]] += 5000
    page = data(written(farout.scan(pl.DataFrame({"g": groups, "x": values}), "iqr", by="g")))
    for detail in page["details"]:
        behind, group = page["backdrop"][detail["plot"]["behind"]], detail["cells"][0]
        own = [int(group) * 100 + at for at in range(20) if at != 5]
        assert (sorted(behind["columns"][0]["values"]), behind["sampled"]) == (own, False)
        assert [row[0] for row in detail["similar"]] == [group] * 4
    assert len(page["details"]) == 2


def test_a_column_with_many_findings_does_not_crowd_out_the_others(folder):
    usual = np.arange(4000.0) % 10
    table = {"wild": np.r_[usual, 1e6 + np.arange(600)], "mild": np.r_[usual, usual[:599], 30]}
    assert {card["column"] for card in cards(written(farout.scan(table, "iqr")))} == set(table)


def test_the_sheet_is_named(run):
    pl.read_csv("parcels.csv").to_pandas().to_excel("book.xlsx", sheet_name="Feb", index=False)
    run("scan book.xlsx --sheet Feb --method iqr --report report.html")
    assert 'book.xlsx, sheet "Feb"' in words(Path("report.html").read_text("utf-8"))


def test_dropping_rows_shows_the_columns_that_were_not_judged_too(folder):
    result = farout.scan(
        {"x": [*range(1, 10), 955], "y": [1.5] * 5 + [2, 3, 4, 5, 6]}, "iqr", columns="x"
    )
    assert "y 10 → 9" in words(written(result.clean("drop")))
    assert result.clean("blank").statistics["column"].to_list() == ["x"]


@pytest.mark.parametrize(
    "ending", ["", ", all things considered and to the best of your knowledge" * 2]
)
def test_long_names_that_start_alike_can_be_told_apart(folder, ending):
    stem = "How satisfied were you with the following part of your most recent delivery from us: "
    table = {f"{stem}{part}{ending}": [*range(20), 900] for part in ("price", "speed")}
    price, speed = (card["column"] for card in cards(written(farout.scan(table, "iqr"))))
    assert ("price" in price, "speed" in speed, len(price) <= 72) == (True, True, True)


def test_a_row_shows_the_columns_that_its_reason_names(folder):
    rng = np.random.default_rng(0)
    table = {f"c{at}": rng.uniform(1, 9, 200).round(2) for at in range(40)}
    table["total"] = (table["c35"] + table["c36"] + table["c38"]).round(2)
    table["total"][7] += 6
    page = written(farout.scan(table, columns=["c35", "c36", "c38", "total"]))
    assert set(data(page)["details"][0]["names"][:4]) == {"c35", "c36", "c38", "total"}


def test_many_like_questions_are_asked_as_one(folder):
    result = farout.scan({f"c{at}": range(9) for at in range(15)}, "iqr")
    asked = tuple(Question(name, 0, "Is 0 missing?") for name in result.roles.names)
    result.fitted = replace(result.fitted, questions=asked)
    text = words(written(result))
    assert (text.count("?"), "c0, c1" in text, "c13 and c14" in text) == (1, True, True)


def test_a_notebook_shows_what_a_cleaning_does():
    text = words(farout.scan([*range(1, 10), 955], "iqr").clean("median")._repr_html_())
    assert re.search(r"1 cell would be changed.*955 changed to 5 .*100 → 5", text)


def test_shifts_lead_and_keys_name_the_rows(folder):
    table = pl.read_csv("parcels.csv")
    result = farout.fit(table, "iqr").scan(table.with_columns(base_fee=pl.col("base_fee") * 0))
    reason, key = result.shifts["reason"][0], result.findings["key"][0]
    for text in (words(written(result)), words(result._repr_html_())):
        assert text.index(reason) < text.index(key)
        assert "A position counts" in text


def test_a_scan_by_checks_alone_has_a_report(folder):
    rules = {"checks": [{"holds": "start < stop", "name": "in order"}], "unique": ["id"]}
    table = {"id": ["a", "b", "b"], "start": ["k", "m", "z"], "stop": ["l", "n", "c"]}
    text = words(written(farout.scan(table, rules=rules)))
    assert re.search(r"Breaks a check 1.*checks .*in order.* unique id", text)
    assert "Repeated key" in text


@pytest.mark.parametrize("memory", ["1024", "0.01"], ids=["held", "streamed"])
def test_a_row_shows_its_time_with_the_offset_that_was_written(folder, monkeypatch, memory):
    monkeypatch.setenv("FAROUT_MEMORY", memory)
    times = [f"2024-06-{1 + at % 28:02}T{at % 24:02}:00:00+02:00" for at in range(2000)]
    pl.DataFrame({"at": times, "x": [900, *(at % 7 for at in range(1999))]}).write_csv("t.csv")
    result = farout.scan("t.csv", "iqr")
    assert result.table.source.held == (memory == "1024")
    (detail,) = data(written(result))["details"]
    assert all(row[0].endswith("+02:00") for row in [detail["cells"], *detail["similar"]])


def test_similar_rows_are_from_the_same_series_and_a_numbered_key_is_named(folder):
    table = changed(sensors(3), 200, lambda v: v + 50).with_row_index("no")
    page = data(written(farout.scan(table)))
    detail, sensor = page["details"][0], table["sensor"][200]
    assert {row[detail["names"].index("sensor")] for row in detail["similar"]} == {sensor}
    keyed = {"order_id": [*range(101, 121), 777], "x": [*range(20), 900]}
    assert "order_id 777" in words(written(farout.scan(keyed, "iqr")))
