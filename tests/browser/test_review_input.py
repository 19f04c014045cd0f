"""Off the straight path, the review page loses no input and decides nothing unseen."""

import tomllib
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest
from browsing import click, exported, pick, press, settled, stored

import farout
from farout.methods.protocol import Question

EXAMPLES = Path(__file__).parents[2] / "examples"
USUAL = [20.5 + at % 7 for at in range(40)]
SALES = pl.DataFrame({"id": [f"S{at}" for at in range(44)], "amount": [*USUAL, 900, 800, 700, 600]})


@pytest.fixture(scope="module")
def parcels():
    return farout.scan(EXAMPLES / "parcels.csv")


def test_a_typed_value_turns_accept_into_save(review, parcels, expect):
    page = review(parcels)
    pick(page, "line 59")
    page.fill("#value", "6.5")
    expect(page.locator("#primary")).to_contain_text("Save 6.5")
    expect(page.locator("#pending")).to_contain_text("Not saved yet")
    page.click("#primary")
    settled(page)
    assert stored() == [("weight_kg", "set", 6.5, "")]


def test_values_and_notes_are_saved_in_any_order_and_notes_outlast_decisions(
    review, parcels, expect
):
    page = review(parcels)
    pick(page, "line 59")
    page.fill("#value", "6.5")
    page.click("#note")
    press(page, "in grams\n")
    assert stored() == [("weight_kg", "set", 6.5, "in grams")]
    pick(page, "line 59")
    page.fill("#note", "weighed again")
    expect(page.locator("#said")).to_be_empty()
    click(page, "Save note")
    assert stored() == [("weight_kg", "set", 6.5, "weighed again")]
    press(page, "b")
    assert stored() == [("weight_kg", "blank", None, "weighed again")]


def test_leaving_a_finding_saves_its_value_and_holds_its_note(review, parcels, expect):
    page = review(parcels)
    pick(page, "line 59")
    page.fill("#value", "six")
    pick(page, "line 133")
    expect(page.locator("#trouble")).to_contain_text("not a plain number")
    expect(page.locator(".change")).to_have_text("6270")
    page.fill("#value", "6")
    pick(page, "line 133")
    page.fill("#note", "ask the depot")
    pick(page, "line 204")
    expect(page.locator("#note")).to_have_value("")
    pick(page, "line 133")
    click(page, "Keep")
    assert stored() == [("weight_kg", "set", 6, ""), ("length_cm", "keep", None, "ask the depot")]


def test_a_swap_is_decided_together(review, parcels, expect):
    def cells():
        return exported(page).select("length_cm", "height_cm").row(288)

    page = review(parcels)
    pick(page, "line 290", "length_cm")
    expect(page.locator("#pair")).to_contain_text("decided together")
    press(page, "e34.1\n")
    expect(page.locator("#said")).to_contain_text("height_cm with it")
    pick(page, "line 290")
    press(page, "a")
    assert cells() == (33.5, 14.7)
    pick(page, "line 290")
    page.fill("#value", "34.1")
    page.fill("#other", "15")
    click(page, "Save 34.1")
    assert cells() == (34.1, 15)
    pick(page, "line 290", "height_cm")
    press(page, "r")
    assert (cells(), stored()) == ((14.7, 33.5), [])


def test_a_double_click_or_keys_at_a_silent_server_drop_one_row(review, expect):
    page = review(farout.scan(SALES, "iqr"))
    page.get_by_role("button", name="Drop row").dblclick(delay=120)
    settled(page)
    assert len(stored()) == 1
    page.server.suspend()
    page.keyboard.type("ddd")
    expect(page.locator("#trouble")).to_contain_text("not answering")
    page.server.resume()
    expect(page.locator("#progress")).to_have_text("2 of 4 decided")
    settled(page)
    assert [d.row["amount"] for d in farout.Decisions("kept")] == ["900", "800"]


@pytest.mark.parametrize("typed", ["e25\n", "e25"])
def test_dropping_all_spares_a_row_with_a_typed_value(review, expect, typed):
    page = review(farout.scan(SALES.with_columns(tax=pl.col("amount") / 10), "iqr"))
    pick(page, "position 40", "amount")
    press(page, typed)
    click(page, "Decide all")
    click(page, "Drop rows")
    expect(page.locator("#said")).to_contain_text("Left 1")
    assert exported(page, "table.clean.csv")[40:].rows() == [("S40", 25, 90)]


def test_a_bulk_decision_that_cannot_be_written_changes_nothing(review, expect, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    page = review(farout.scan(SALES, "iqr"))
    press(page, "k")
    monkeypatch.setattr("os.fsync", full)
    press(page, "m", "d")
    expect(page.locator("#trouble")).to_contain_text("No space")
    expect(page.locator("#progress")).to_have_text("1 of 4 decided")
    assert len(stored()) == 1


def test_all_that_the_export_does_is_listed_and_can_be_withdrawn(review, expect):
    gone = farout.Decision({"id": "S99"}, "amount", "set", 3, "from the invoice")
    farout.Decisions("kept").add([farout.Decision({"id": "S3"}, None, "drop"), gone])
    page = review(farout.scan(SALES, "iqr", rules={"columns": {"amount": {"treat": "drop"}}}))
    expect(page.locator("#list .fate")).to_have_text(
        ["by rule: row dropped"] * 4 + ["✓ row dropped"]
    )
    expect(page.locator("#stale-notice")).to_be_in_viewport()
    expect(page.locator("#stale-notice")).to_contain_text("changed to 3, in the row with id S99")
    press(page, "x")
    expect(page.locator("#preview")).to_contain_text("5 rows dropped")
    page.keyboard.press("Escape")
    for control in ("#show-unraised", "#decision button", "#show-ruled", "#open-stale"):
        page.click(control)
        settled(page)
    click(page, "Withdraw")
    press(page, "m", "k")
    assert exported(page, "table.clean.csv").equals(SALES)
    assert [action for _, action, _, _ in stored()] == ["keep"] * 4


def test_decisions_still_show_once_a_day_past_twelve_is_appended(review, expect):
    dated = SALES.with_columns(day=pl.format("0{}/03/2026", pl.int_range(44) % 9 + 1))
    dated.write_csv("t.csv")
    press(review(farout.scan("t.csv", "iqr")), "k", "d")
    pl.concat([dated, dated[0].with_columns(day=pl.lit("25/03/2026"))]).write_csv("t.csv")
    expect(review(farout.scan("t.csv", "iqr")).locator("#progress")).to_have_text("2 of 4 decided")


def test_a_value_typed_over_a_formula_is_exported_as_values_only(review, expect):
    from xlsxwriter import Workbook

    with Workbook("book.xlsx") as book:
        book.add_worksheet("Jan").write(0, 0, "nothing")
        sheet = book.add_worksheet("Feb")
        sheet.write_column(0, 0, ["amount", *USUAL])
        sheet.write_formula(41, 0, "=30*30", None, 900)
    page = review(farout.scan("book.xlsx", "iqr", sheet="Feb"))
    expect(page.locator("h1")).to_have_text('book.xlsx, sheet "Feb"')
    press(page, "e30\n", "x", "s")
    expect(page.locator("#refusal")).to_contain_text("holds a formula")
    assert "--values-only" not in page.inner_text("body")
    click(page, "Save values only")
    assert openpyxl.load_workbook("book.clean.xlsx").active["A42"].value == 30


def test_an_empty_list_still_says_what_was_saved(review, expect):
    page = review(farout.scan(SALES[:40], "iqr"))
    press(page, "x", "s")
    expect(page.locator("#said")).to_be_visible()
    expect(page.locator("#said")).to_contain_text("table.clean.csv")


def test_a_download_can_be_undone(review, folder):
    SALES.write_csv("sales.txt", separator="\t")
    page, downloads = review(farout.scan("sales.txt", "iqr")), []
    page.on("download", lambda each: downloads.append(each))
    with page.expect_download(lambda _: len(downloads) == 2):
        press(page, "d", "x", "d")
    for each in downloads:
        each.save_as(folder / "downloads" / each.suggested_filename)
    farout.undo("downloads/sales.clean.txt", "restored.txt")
    assert Path("restored.txt").read_bytes() == Path("sales.txt").read_bytes()


def test_after_back_the_filters_agree_with_the_list(review, parcels, expect):
    page = review(parcels)
    page.select_option("#grade", "out")
    page.select_option("#state", "decided")
    expect(page.locator("#list li")).to_have_count(0)
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("#progress:not(:empty)")
    settled(page)
    assert bool(page.input_value("#state")) == (page.locator("#list li").count() == 0)


def test_fine_values_become_a_rule_that_undo_takes_out(review, expect):
    Path("rules.toml").write_text(
        before := "# Ask Sales first.\n[columns.Amount]\nmin = 0  # ever\n"
    )
    page = review(farout.scan(SALES, "iqr", rules="rules.toml"))
    press(page, "m", "f")
    expect(page.locator("#ranges [name=high]")).to_have_value("900")
    page.fill("#ranges [name=high]", "850")
    click(page, "Save the rule")
    expect(page.locator("#list .found")).to_have_text(["900"])
    assert Path("rules.toml").read_text().startswith(before)
    next_month = SALES.with_columns(pl.col("amount").replace({900: 95, 800: 5000}))
    assert farout.scan(next_month, "iqr", rules="rules.toml").findings["value"].to_list() == [5000]
    press(page, "u")
    expect(page.locator("#list li")).to_have_count(4)
    assert Path("rules.toml").read_text() == before


def test_questions_are_answered_as_rules(review, expect, monkeypatch):
    def asking(method, data):
        zeros = (data.draw(60).matrix == 0).any(axis=0)
        asked = [Question(n, 0.0, f"Is 0 missing in {n}?") for n in compress("ab", zeros)]
        return replace(fit(method, data), questions=tuple(asked))

    values, fit = np.r_[np.zeros(30), np.arange(30.0)], farout.IQR.fit
    monkeypatch.setattr(farout.IQR, "fit", asking)
    page = review(farout.scan({"a": values, "b": values}, "iqr", k=9))
    press(page, "q")
    page.locator("#asked li").nth(0).get_by_label("Yes").check()
    page.locator("#asked li").nth(1).get_by_label("No").check()
    click(page, "Save the answers")
    expect(page.locator("#progress")).to_have_text("0 of 1 decided")
    expect(page.locator("#questions-notice")).to_be_hidden()
    assert tomllib.loads(Path("rules.toml").read_text())["columns"] == {
        "a": {"missing": [0]},
        "b": {"fine": [[0, 0]]},
    }
