import gzip

import numpy as np
import polars as pl
import pytest

from farout.tables.files.options import Reading
from farout.tables.files.unsafe import UnsafeEditError
from farout.tables.opening import open_path
from farout.tables.writing.undo import undo


@pytest.fixture
def cleaned(tmp_path, treat):
    """The bytes that a text becomes, having checked that undoing gives it back."""

    def cleaned(text, *changes, **named):
        original = text.encode() if isinstance(text, str) else text
        (tmp_path / "in.csv").write_bytes(original)
        out = treat(tmp_path / "in.csv", tmp_path / "out.csv", *changes, **named).path
        assert undo(out, tmp_path / "back.csv").read_bytes() == original
        return out.read_bytes()

    return cleaned


def test_only_the_edited_cells_change(cleaned):
    text = 'id,note,x\r\n007,"a, ""b""\nc", 1.5 \n\n008,d,"2.5"\r\n009,,+3.50'
    expected = b'id,note,x\r\n007,"a, ""b""\nc", 9.5 \n\n008,d,"8.5"\r\n009,,+3.50'
    assert cleaned(text, {"x": {0: 9.5, 1: 8.5}}) == expected


def test_a_new_value_is_spelled_like_its_column_and_never_rounded(cleaned):
    text = "Umsatz 2024\n\nOrt;Betrag\nKöln;1.234,50 €\nBonn;12,00 €\nUlm;7,25 €\nHof;8,00 €\n"
    expected = text.replace("12,00", "98.765,40").replace("7,25", "0,125")
    edits = {"Betrag": {1: 98765.4, 2: 0.125}}
    assert cleaned(text.encode("cp1252"), edits) == expected.encode("cp1252")


def test_a_value_that_holds_the_separator_gets_quotes(cleaned):
    text = 'a,x\np,"1,200.50"\nq,3.25\n'
    assert cleaned(text, {"x": {1: 4000.0}}) == b'a,x\np,"1,200.50"\nq,"4,000.00"\n'


def test_blanking_the_only_cell_keeps_the_row(cleaned, tmp_path):
    assert cleaned("x\n1\n2\n3\n", {"x": {1: None}}) == b'x\n1\n""\n3\n'
    assert open_path(tmp_path / "out.csv", Reading()).rows == 3


def test_blanking_the_last_value_of_a_row_keeps_the_row(cleaned, tmp_path):
    assert cleaned("x,y\n1,2\n,3\n4,5\n", {"y": {0: None, 1: None}}) == b"x,y\n1,\n,NA\n4,5\n"
    assert open_path(tmp_path / "out.csv", Reading()).rows == 3


def test_between_spaces_an_empty_cell_is_quoted(cleaned):
    text, spaces = "x   y  z\n1   2  3\n4   5  6\n", Reading(separator=" ")
    expected = b'x   y  z why\n1   ""  3 ""\n4   5  6 "too far"\n'
    assert (
        cleaned(text, {"y": {0: None}}, added={"why": [None, "too far"]}, reading=spaces)
        == expected
    )


def test_an_encoding_is_kept_unless_writing_would_change_untouched_bytes(cleaned):
    japanese = Reading(encoding="cp932")
    text = "名前,x\n東京,1\n".encode("cp932")
    assert cleaned(text, {"x": {0: 2}}, reading=japanese) == text.replace(b"1\n", b"2\n")
    with pytest.raises(UnsafeEditError, match="other bytes"):
        cleaned(text + b"\x87\x90,3\n", reading=japanese)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_in_many_parts_is_written_as_it_would_be_whole(
    cleaned, monkeypatch, tmp_path, encoding
):
    rows = "".join(f'"é\n{row}",{row}.5\r\n' for row in range(200_000))
    original = f"Title\r\n\r\na,x\r\n{rows}".encode(encoding)
    changes = ({"x": {0: 1.25, 199_999: None}}, range(5, 199_000, 999), {"n": range(200_000)})
    whole, log = cleaned(original, *changes), (tmp_path / "out.csv.changes.jsonl").read_bytes()
    monkeypatch.setenv("FAROUT_MEMORY", "8")
    assert len(open_path(tmp_path / "in.csv", Reading()).parts) > 2
    assert cleaned(original, *changes) == whole
    logs = log, (tmp_path / "out.csv.changes.jsonl").read_bytes()
    before, after = ([line for line in each.splitlines() if b'"row"' in line] for each in logs)
    assert before == after


def test_in_one_column_a_label_is_quoted_against_any_separator(cleaned):
    assert cleaned("x\n1,5\n2,5\n", {"x": pl.Series(["[1, 2)", "high"])}) == b'x\n"[1, 2)"\nhigh\n'
    assert cleaned("x\n1,5\n2,5\n", {"x": {0: 3.5}}) == b"x\n3,5\n2,5\n"


def test_dropping_takes_whole_records_and_leaves_blank_lines(cleaned):
    assert cleaned('a,x\n"p\nq",1\n\nr,2\ns,3', drop=[0, 2]) == b"a,x\n\nr,2\n"


def test_added_columns_line_up_in_short_and_long_rows(cleaned):
    text = "a;x\r\np;1,5\r\nq\r\nr;2,5;extra\r\ns;3,5\r\nt;4,5"
    added = {"score": [0.5, None, 2.0, 1.0, 1.0], "why;": ["=x", None, "a;b", None, None]}
    expected = (
        b'a;x;score;"why;"\r\np;1,5;0,5;\'=x\r\nq;;;\r\nr;2,5;2;"a;b";extra\r\ns;3,5;1;\r\nt;4,5;1;'
    )
    assert cleaned(text, added=added) == expected


def test_labels_leave_missing_and_unreadable_cells_as_they_are(cleaned):
    text = "a,x\n" + "p,1\n" * 30 + "q,NA\nr,oops\n"
    labels = pl.Series(["[0, 2)"] * 30 + [None, None])
    assert cleaned(text, {"x": labels}) == text.replace("p,1", 'p,"[0, 2)"').encode()


def test_a_label_that_the_encoding_lacks_is_refused(cleaned):
    with pytest.raises(UnsafeEditError, match="≤"):
        cleaned(b"a,x\n\xe9,1\n", {"x": pl.Series(["≤ 1"])}, reading=Reading(encoding="cp1252"))


def test_a_totals_row_stays_and_is_called_stale(tmp_path, treat):
    (table := tmp_path / "in.csv").write_text("a,x\np,1\nq,2\nr,4\ns,8\nTotal,15\n")
    written = treat(table, tmp_path / "out.csv", drop=[3])
    assert written.path.read_text() == "a,x\np,1\nq,2\nr,4\nTotal,15\n"
    assert "totals row" in written.notes[0]
    flagged = treat(table, tmp_path / "out.csv", added={"odd": [False] * 4})
    assert flagged.path.read_text().endswith("s,8,false\nTotal,15,\n")
    assert not flagged.notes


def respelled(random):
    """A function that writes rows of (name, amount in cents, count) in one random dialect."""
    separator, line_end = random.choice([",", ";", "\t", "|"]), random.choice(["\n", "\r\n", "\r"])
    decimal = "," if separator != "," and random.random() < 0.5 else "."
    thousands = random.choice(["", "." if decimal == "," else ","])
    pattern, quote_all = random.choice(["{}", "{} €", "${}"]), random.random() < 0.3
    encoding = random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    title = random.choice(["", f"Größen für März{line_end}{line_end}"])

    def cell(text):
        needed = quote_all or any(mark in text for mark in (separator, '"', "\n"))
        return '"' + text.replace('"', '""') + '"' if needed else text

    def amount(cents):
        return pattern.format(
            f"{cents // 100:,}".replace(",", thousands) + f"{decimal}{cents % 100:02}"
        )

    def write(rows):
        cells = [("name", "amount", "count"), *((a, amount(b), str(c)) for a, b, c in rows)]
        lines = [separator.join(map(cell, row)) + line_end for row in cells]
        return (title + "".join(lines)).encode(encoding)

    return write


@pytest.mark.parametrize("seed", range(60))
def test_a_random_table_in_a_random_dialect_is_cleaned_in_kind_and_undone(tmp_path, treat, seed):
    random = np.random.default_rng(seed)
    names = ["Müller", "a b", 'say "hi"', "two\nlines", "x;y,z", "Größe"]
    rows = [
        [
            str(random.choice(names)),
            int(random.integers(100_000, 900_000)),
            int(random.integers(99)),
        ]
        for _ in range(random.integers(8, 40))
    ]
    write = respelled(random)
    original, ending = write(rows), random.choice([".csv", ".csv.gz"])
    pack, unpack = (gzip.compress, gzip.decompress) if "gz" in ending else (bytes, bytes)
    (table := tmp_path / f"in{ending}").write_bytes(pack(original))
    first, second, third, *dropped = random.permutation(len(rows))[: random.integers(3, 7)].tolist()
    rows[first][1], rows[second][1], rows[third][2] = 123_456_789, 100_050, 7
    edits = {"amount": {first: 1234567.89, second: 1000.5}, "count": {third: 7}}
    out = treat(table, tmp_path / f"out{ending}", edits, dropped).path
    assert unpack(out.read_bytes()) == write([r for at, r in enumerate(rows) if at not in dropped])
    assert unpack(undo(out, tmp_path / f"back{ending}").read_bytes()) == original
