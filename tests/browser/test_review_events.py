"""Events, rules and the queue on the review page."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from browsing import click, exported, pick, press, reviewing, settled, stored
from sensors import changed, sensors
from two_units import PENCE, POUNDS, in_two_units

import farout
from farout.findings.found import Found
from farout.methods.protocol import Verdict

USUAL = [20.5 + at % 7 for at in range(40)]
SALES = pl.DataFrame({"id": [f"S{at}" for at in range(44)], "amount": [*USUAL, 900, 800, 700, 600]})
CODED = {"columns": {"amount": {"missing": [-1]}}}
OUTAGE = pl.DataFrame({"amount": [*USUAL, -1, -1, -1], "tax": [*USUAL, 900, 22, 23]})


@pytest.mark.parametrize("detour", ["dialog", "same line", "other line", "search"])
def test_a_note_waits_for_its_decision_whatever_comes_between(review, detour):
    page = review(farout.scan(SALES, "iqr"))
    page.fill("#note", "asked")
    if detour == "dialog":
        click(page, "Decide all")
        page.keyboard.press("Escape")
    elif detour == "other line":
        pick(page, "position 42")
    elif detour == "search":
        for words in ("no such words", ""):
            page.fill("#search", words)
            settled(page)
    pick(page, "position 40")
    click(page, "Keep")
    assert stored() == [("amount", "keep", None, "asked")]


def test_notes_go_with_a_decision_on_all_or_on_their_row(review):
    page = review(farout.scan(SALES.with_columns(tax=pl.col("amount") / 10), "iqr"))
    for place, note in (("40", "first"), ("41", "second"), ("42", "third")):
        pick(page, f"position {place}", "tax")
        page.fill("#note", note)
    pick(page, "position 40", "amount")
    click(page, "Drop row")
    pick(page, "position 42", "tax")
    press(page, "m", "k")
    notes = {(d.row["id"], d.column): d.note for d in farout.Decisions("kept") if d.note}
    assert notes == {("S40", None): "first", ("S41", "tax"): "second", ("S42", "tax"): "third"}


def test_a_fine_range_takes_in_no_error_and_no_ordinary_value(review, expect):
    table = pl.DataFrame({"amount": [*USUAL, 600, 650, 700, 800, 900]})
    rules = {"columns": {"amount": {"missing": [700]}}}
    page = review(farout.scan(table, "iqr", rules=rules))
    press(page, "m", "f")
    ends = page.locator("#ranges .ends input").evaluate_all("e => e.map(each => +each.value)")
    assert ends[0] > max(USUAL) and ends[1:] == [650, 800, 900]
    expect(page.locator("#ranges-left")).to_contain_text("1 other finding")
    click(page, "Save the rule")
    expect(page.locator("#list .found")).to_have_text(["700"])


def test_a_value_that_is_ordinary_in_another_group_gets_no_range(review, expect):
    table = {"shop": ["a"] * 41 + ["b"] * 40, "amount": [*USUAL, 230, *(10 * v for v in USUAL)]}
    page = review(farout.scan(table, "iqr", by="shop"))
    press(page, "m", "f")
    expect(page.locator("#trouble")).to_contain_text("ordinary values")


def test_decide_all_is_refused_after_another_tab_saves_a_rule(review, visit, expect):
    page = review(farout.scan(SALES, "iqr"))
    page.fill("#search", "S40")
    settled(page)
    click(page, "Decide all")
    other = visit(page.server.url)
    other.fill("#search", "S43")
    click(other, "Decide all")
    press(other, "f", "s")
    expect(page.locator("#progress")).to_have_text("0 of 3 decided")
    press(page, "b")
    expect(page.locator("#trouble")).to_contain_text("nothing was done")
    assert not stored()


def test_a_value_typed_in_a_dropped_event_brings_back_one_row_and_says_so(review, expect):
    page = review(farout.scan(OUTAGE, "iqr", rules=CODED))
    click(page, "Drop 3 rows")
    pick(page, "tax")
    press(page, "e21\n")
    expect(page.locator("#said")).to_contain_text("brings back 1 row")
    expect(page.locator("#partly-notice")).to_be_visible()
    assert exported(page, "table.clean.csv")[40:].rows() == [(-1, 21)]


def test_an_event_opens_row_by_row_and_the_rest_is_decided_as_one(review, expect):
    page = review(farout.scan(OUTAGE, "iqr", rules=CODED))
    press(page, "o")
    expect(page.locator("#list li")).to_have_count(3)
    press(page, "e25\n", "w")
    expect(page.locator("#decision")).to_contain_text("2 of its 3 findings are undecided")
    press(page, "b")
    assert exported(page, "table.clean.csv")["amount"][40:].to_list() == [25, None, None]


def test_a_double_click_undoes_one_step_which_can_be_redone(review, expect):
    page = review(farout.scan(SALES, "iqr"))
    press(page, "k", "b")
    page.get_by_role("button", name="Undo").dblclick(delay=150)
    settled(page)
    assert len(stored()) == 1
    press(page, "y")
    assert [action for _, action, _, _ in stored()] == ["keep", "blank"]
    expect(page.locator("#redo")).to_be_disabled()


def test_the_export_follows_a_new_rules_file_that_is_edited_by_hand(folder, visit, run, expect):
    SALES.write_csv("t.csv")
    with reviewing("t.csv", "--method", "iqr", "--rules", "new.toml") as url:
        page = visit(url)
        expect(page.locator("#progress")).to_have_text("0 of 4 decided")
        Path("new.toml").write_text('[columns.amount]\ntreat = "blank"\nfine = [550, 750]  # Ann\n')
        expect(page.locator("#progress")).to_have_text("0 of 2 decided")
        run("clean t.csv --method iqr --rules new.toml -o out.csv")
        assert exported(page, "t.clean.csv").equals(pl.read_csv("out.csv"))
        press(page, "l")
        expect(page.locator("#rule-list")).to_contain_text("amount: 550 to 750 is fine")
        page.locator("#rule-list li", has_text="is fine").get_by_role("button").click()
        expect(page.locator("#progress")).to_have_text("0 of 4 decided")
    assert Path("new.toml").read_text() == '[columns.amount]\ntreat = "blank"\n'


def test_search_finds_cells_as_the_file_spells_them_in_any_order(review, expect):
    rows = [
        f"{at % 9 + 13}.03.2026;S{at};{value:.2f}"
        for at, value in enumerate(SALES["amount"] + 0.45)
    ]
    Path("t.csv").write_text(
        "\n".join(["day;id;amount", *(re.sub(r"\.(\d\d)$", r",\1", r) for r in rows)])
    )
    page = review(farout.scan("t.csv", "iqr"))
    for search in ("800,45", "18.03.2026", "amount S41", "line 43"):
        page.fill("#search", search)
        settled(page)
        expect(page.locator("#list .found")).to_have_text(["800.45"])


def test_a_decision_that_is_not_applied_names_the_cell_that_changed(review, expect):
    stuck = changed(sensors(1, 60), slice(10, 20), lambda values: values[0])
    decisions = farout.Decisions("kept")
    for row in range(10, 20):
        decisions.decide(farout.scan(stuck, "iqr"), row, "temp", "blank")
    page = review(farout.scan(changed(stuck, 15, lambda _: 7.5), "iqr"))
    expect(page.locator("#stale-notice")).to_contain_text(
        f"temp was {stuck['temp'][10]:g} and is now 7.5"
    )


def test_an_alternative_takes_one_key(review, monkeypatch, expect):
    result = farout.scan(SALES, "iqr")
    cell = {"row": np.array([40]), "column": "amount", "value": 900.0, "kind": "value"}
    found = Found(**cell, score=1.0, far=True, reason=".", alternatives=np.array([[90, 20.0]]))
    monkeypatch.setattr(type(result.fitted), "judge", lambda *_: Verdict([found]))
    page = review(farout.scan(SALES, "iqr"))
    expect(page.locator(".alternative:visible span")).to_have_text(["90", "20"])
    press(page, "2")
    assert stored() == [("amount", "set", 20, "")]


def test_a_table_with_no_findings_is_reviewed_by_score(review, expect):
    result = farout.scan(SALES, "iqr", k=1e6)
    page = review(result)
    press(page, "g")
    expect(page.locator(".card .about")).to_contain_text("S40")
    press(page, "c")
    expect(page.locator(".card .why")).to_be_visible()
    press(page, "m", "d")
    assert stored() == [(None, "confirm", None, "")]


def test_the_list_the_file_and_the_export_agree_after_a_random_walk(serve, visit, folder):
    """Two tabs and restarts. Each input that the page confirms is checked against the file."""
    rng = np.random.default_rng(0)
    table = pl.concat([OUTAGE, pl.DataFrame({"amount": [900.0, 800, 22], "tax": [700.0, 21, 600]})])
    result = farout.scan(table.with_row_index("id"), "iqr", rules=CODED, columns=["amount", "tax"])
    confirmed = 0
    for step in range(24):
        if step % 8 == 0:
            for tab in tabs if step else ():  # noqa: F821
                tab.close()
            url = serve(result).url
            tabs = [visit(url), visit(url)]
        page = tabs[rng.integers(2)]
        page.wait_for_selector("#list li")
        page.locator("#list li").nth(rng.integers(page.locator("#list li").count())).click()
        settled(page)
        key, note = str(rng.choice([*"kcbdrueeyow", "mk"])), f"note {step}"
        if noted := key in "kcbde" and (key != "e" or page.is_visible("#value")):
            page.fill("#note", note)
            page.locator("#note").blur()
        elif key == "e":
            continue
        page.evaluate("tell('')")
        press(page, *([f"e{step}\n"] if key == "e" else key))
        if noted and page.inner_text("#said").endswith("Saved."):
            action = {"k": "keep", "c": "confirm", "b": "blank", "d": "drop", "e": "set"}[key]
            assert (action, step if key == "e" else None, note) in [each[1:] for each in stored()]
            confirmed += 1
    assert confirmed >= 5
    page = visit(url)
    page.wait_for_selector("#list li")
    promised = {row["id"]: row for row in table.with_row_index("id").to_dicts()}
    for event in range(page.locator("#list li").count()):
        for line in page.evaluate("event => answerTo('/view', { filter: { event } })", event)[
            "lines"
        ]:
            if outcome := line["outcome"]:
                promised[line["row"]][line["column"]] = float(outcome["value"] or "nan")
                promised[line["row"]]["gone"] = outcome["action"] == "drop"
    kept = pl.DataFrame([row for row in promised.values() if not row.pop("gone", False)])
    assert exported(page, "table.clean.csv").equals(kept.fill_nan(None))


def test_an_event_in_two_units_is_brought_to_either_with_one_key(review, expect):
    in_two_units().write_csv("t.csv")
    page = review(farout.scan("t.csv"))
    page.set_viewport_size({"width": 380, "height": 700})
    buttons = page.locator(".alternative:visible")
    expect(buttons.locator("span")).to_have_text(
        ["Scale up the 18 smaller", "Scale down the 12 larger"]
    )
    assert buttons.evaluate_all("all => all.every(e => e.scrollWidth <= e.clientWidth)")
    press(page, "1")
    expect(page.locator("#said")).to_contain_text("Changed 18 values, and kept the rest")
    expect(buttons).to_have_count(0)
    assert exported(page, "t.clean.csv")["price"].to_list() == PENCE
    press(page, "u", "2")
    assert exported(page, "t.clean.csv")["price"].to_list() == POUNDS
