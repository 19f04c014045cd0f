import re
import sqlite3
from contextlib import closing
from pathlib import Path

import marked_up
import polars as pl
import pytest
from browsing import press, reviewing, settled

import farout

# By the IQR these rank in this order, on lines 42 to 47.
OUTLIERS = [6000, 5000, 4000, 3000, 2000, 1000]
IQR = ("sales.csv", "--method", "iqr", "--decisions", "kept.jsonl")


@pytest.fixture
def sales(folder):
    amounts = [20 + at % 7 for at in range(40)] + OUTLIERS
    pl.DataFrame({"id": [f"S{at}" for at in range(46)], "amount": amounts}).write_csv("sales.csv")


def on_disk():
    return {d.row["amount"]: (d.action, d.value, d.note) for d in farout.Decisions("kept.jsonl")}


def opened(visit, url):
    page = visit(url)
    page.wait_for_selector(".card")
    return page


def test_a_review_by_keyboard_survives_a_kill_and_exports_what_clean_writes(
    sales, visit, expect, run
):
    with reviewing(*IQR) as url:
        page = opened(visit, url)
        press(page, "nA real bulk order\nk", "e60.5\n", "b", "d", "k", "u")
        expect(page.locator("#said")).to_contain_text("Undone for amount, line 46")
        expect(page.locator("#progress")).to_have_text("4 of 6 decided")
    assert on_disk() == {
        "6000": ("keep", None, "A real bulk order"),
        "5000": ("set", 60.5, ""),
        "4000": ("blank", None, ""),
        "3000": ("drop", None, ""),
    }
    page.keyboard.press("k")
    expect(page.locator("#trouble")).to_contain_text("not answering")
    expect(page.locator("#progress")).to_have_text("4 of 6 decided")
    page.close()

    with reviewing(*IQR) as url:
        page = opened(visit, url)
        expect(page.locator("#progress")).to_have_text("4 of 6 decided")
        expect(page.locator(".change")).to_have_text("2000")
        page.keyboard.press("PageUp")
        expect(page.locator("#decision")).to_contain_text("kept. Note: A real bulk order")
        with page.expect_download(lambda each: each.suggested_filename.endswith("csv")) as table:
            press(page, "x", "d")
        assert table.value.suggested_filename == "sales.clean.csv"
        downloaded = table.value.path().read_bytes()
        press(page, "x", "s")
        expect(page.locator("#said")).to_contain_text("Wrote")
    run("clean sales.csv --method iqr --decisions kept.jsonl -o replayed.csv")
    assert downloaded == Path("replayed.csv").read_bytes() == Path("sales.clean.csv").read_bytes()
    assert downloaded.endswith(b"S40,6000\nS41,60.5\nS42,\nS44,2000\nS45,1000\n")
    run("undo sales.clean.csv -o restored.csv")
    assert Path("restored.csv").read_bytes() == Path("sales.csv").read_bytes()


def test_the_decisions_on_a_database_are_exported_as_a_script(sales, visit, expect, run):
    def amounts():
        return [each for _, each in shop.execute("SELECT * FROM sales")]

    with closing(sqlite3.connect("shop.db")) as shop:
        shop.execute("CREATE TABLE sales (id TEXT PRIMARY KEY, amount REAL)")
        shop.executemany("INSERT INTO sales VALUES (?, ?)", pl.read_csv("sales.csv").rows())
        shop.commit()
        before = amounts()
        with reviewing("shop.db", "--method", "iqr") as url:
            page = opened(visit, url)
            press(page, "b", "x", "q")
            expect(page.locator("#said")).to_contain_text("shop.db.sales.clean.sql")
            with page.expect_download(lambda each: each.suggested_filename.endswith("sql")) as sql:
                press(page, "x", "l")
            script = sql.value.path().read_text()
        assert (script, amounts()) == (Path("shop.db.sales.clean.sql").read_text(), before)
        shop.executescript(script)
        assert amounts() == (blanked := [None if each == 6000 else each for each in before])
        run("undo shop.db --log shop.db.sales.clean.sql.changes.jsonl")
        assert amounts() == before
        run("clean shop.db --method iqr --decisions shop.db.sales.decisions --update --log log")
        assert amounts() == blanked


def test_two_tabs_see_each_others_decisions(sales, visit, expect):
    with reviewing(*IQR) as url:
        first, second = opened(visit, url), opened(visit, url)
        first.keyboard.press("k")
        expect(second.locator("#decision")).to_contain_text("kept")
        expect(second.locator(".change")).to_have_text("6000")
        second.keyboard.press("ArrowDown")
        settled(second)
        second.keyboard.type("e1,5\n")
        expect(second.locator("#trouble")).to_contain_text("not a plain number")
        expect(second.locator("#value")).to_have_value("1,5")
        second.locator("#value").fill("15")
        second.keyboard.press("Enter")
        expect(first.locator("#decision")).to_contain_text("changed to 15")
        press(first, "m", "b")
        expect(second.locator("#done")).to_contain_text("Every finding is decided")
        assert [action for action, _, _ in on_disk().values()] == ["keep", "set", *["blank"] * 4]
        second.get_by_role("button", name="Undo").click()
        expect(first.locator("#progress")).to_have_text("2 of 6 decided")
    assert len(on_disk()) == 2


def test_suggestions_are_accepted_by_cause_on_a_narrow_screen(folder, visit, expect):
    with reviewing("parcels.csv") as url:
        page = opened(visit, url)
        page.set_viewport_size({"width": 380, "height": 700})
        page.select_option("#topic", label="Code for missing (1)")
        expect(page.locator("#list li")).to_have_count(1)
        page.click("#open-bulk")
        page.get_by_role("button", name="Accept suggestions").click()
        expect(page.locator("#progress")).to_have_text(re.compile("^1 of"))
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert [d.action for d in farout.Decisions("parcels.csv.decisions")] == ["blank"] * 4


def test_markup_shows_as_text_in_the_page(folder, visit, expect):
    with reviewing(marked_up.write(folder), "--method", "iqr", "--by", "kind") as url:
        page = opened(visit, url)
        page.keyboard.type(f"n{marked_up.NOTE}\nk")
        expect(page.locator("#decision")).to_contain_text(marked_up.NOTE)
        expect(page.locator("h1")).to_have_text(marked_up.FILE)
        expect(page.locator(".card h2")).to_have_text(marked_up.COLUMN)
        expect(page.locator(".plot")).to_contain_text(marked_up.COLUMN)
        expect(page.locator("#column")).to_contain_text(marked_up.COLUMN)
        expect(page.locator(".own td").first).to_have_text(marked_up.CELL)
        assert page.locator("img, i, u, #bold").count() == 0
