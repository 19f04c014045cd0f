import html
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import farout
from farout.methods.protocol import Question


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
    assert re.search(r"Code for missing 4 Where.*?line 21.*?P0020.*?width_cm -999", text)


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
