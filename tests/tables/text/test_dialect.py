import gzip
import json
import math

import pytest

from farout.errors import InputError, OptionError
from farout.tables.files.options import Reading

TIDY = "name,size,count\nant,1.5,3\nbee,2.25,40\ncod,10.0,5\n"
COLUMNS = {"name": ["ant", "bee", "cod"], "size": [1.5, 2.25, 10.0], "count": [3, 40, 5]}

RESPELLED = {
    "semicolons": TIDY.replace(",", ";"),
    "tabs": TIDY.replace(",", "\t"),
    "pipes": TIDY.replace(",", "|"),
    "aligned with spaces": "  name  size count\n  ant   1.5   3\n  bee  2.25  40 \n  cod 10.0 5\n",
    "sep line": "sep=:\n" + TIDY.replace(",", ":"),
    "decimal commas": TIDY.replace(",", ";").replace(".", ","),
    "spaces around cells": TIDY.replace(",", " , "),
    "all quoted": '"' + TIDY.replace(",", '","').replace("\n", '"\n"')[:-1],
    "quoted after a space": '"' + TIDY.replace(",", '", "').replace("\n", '"\n"')[:-1],
    "crlf": TIDY.replace("\n", "\r\n"),
    "cr": TIDY.replace("\n", "\r"),
    "doubled cr": TIDY.replace("\n", "\r\r\n"),
    "mixed line ends": TIDY.replace("\n", "\r\n", 2),
    "no last line end": TIDY[:-1],
    "blank lines": "\n" + TIDY.replace("\n", "\n\n") + "  \n",
    "rows of separators": TIDY.replace("\nbee", "\n,,\nbee") + ",,\n , , \n",
    "separator at each end": "," + TIDY.replace("\n", ",\n,")[:-1],
    "separator after the rows only": TIDY.replace("\n", ",\n").replace("count,", "count"),
    "empty column": TIDY.replace(",", ",,"),
}


@pytest.mark.parametrize("form", RESPELLED)
def test_a_respelled_file_reads_as_the_tidy_one(read, form):
    table = read(RESPELLED[form])
    assert table.columns == COLUMNS
    assert table.frame["count"].dtype.is_integer()
    assert table.notes == ""


@pytest.mark.parametrize("gzipped", [False, True])
@pytest.mark.parametrize(
    ("encoding", "mark"),
    [("utf-8", ""), ("cp1252", ""), *((e, "\ufeff") for e in ("utf-8", "utf-16-le", "utf-16-be"))],
)
@pytest.mark.parametrize("word", ["café", "½", "°C", "£", "São Paulo", "µg ± €", "Größe"])
def test_short_files_decode_as_excel_saves_them(read, word, encoding, mark, gzipped):
    # A code page is told by its letters, so it needs a few rows. Unicode needs none.
    shops = ["Quay", "Mill", "Park", "Dock"] * 3 * (encoding == "cp1252")
    rows = "".join(f"{name},1\r\n" for name in [word, *shops])
    data = f"{mark}{word},n\r\n{rows}".encode(encoding)
    table = read(gzip.compress(data) if gzipped else data)
    assert table.columns == {word: [word, *shops], "n": [1] * (1 + len(shops))}
    [file] = table.source.files
    text = file.above + b"".join(part.raw() for part in file.parts) + file.below
    assert file.bom + text.decode().encode(file.encoding) == data
    assert file.gzipped == gzipped


def test_a_null_byte_in_a_cell_does_not_hide_the_table(read):
    assert read("name,x\nthe first,1\nb\0,2\n").columns["x"] == [1, 2]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", "Łódź Kraków Gdańsk Poznań"),
        ("cp1250", "Plzeň Budějovice Ústí Třebíč"),
        ("cp1251", "Омск Москва Казань Пермь"),
        ("cp1252", "España Málaga Córdoba León"),
        ("cp1252", "Tromsø Århus Malmö Zürich"),
        ("cp932", "東京 大阪 名古屋 さいたま"),
        ("gb18030", "北京 上海 广州 深圳"),
    ],
)
def test_a_code_page_is_detected_and_said(read, encoding, words):
    names = words.split() * 30
    data = ("city,n\n" + "".join(f"{name},{at}.5\n" for at, name in enumerate(names))).encode(
        encoding
    )
    table = read(data)
    assert table.columns["city"] == names
    assert encoding in table.notes
    assert read(data, encoding=encoding).notes == ""


@pytest.mark.parametrize(
    ("start", "row"), [(b"city,n\n", b"%s,%d\n"), (b"", b'{"city": "%s", "n": %d}\n')]
)
def test_a_stray_byte_in_utf8_spoils_only_itself_and_is_written_back(
    read, treat, tmp_path, start, row
):
    data = start + row % ("Zürich”".encode(), 1) * 3 + row % (b"caf\xe9", 2)
    table = read(data, encoding="utf-8")
    assert table.columns == {"city": ["Zürich”"] * 3 + ["caf\ufffd"], "n": [1, 1, 1, 2]}
    assert "not UTF-8" in table.notes
    treat(table.source, tmp_path / "out.csv", {"n": {3: 5}})
    assert (tmp_path / "out.csv").read_bytes() == data.replace(b"2", b"5")


@pytest.mark.parametrize(
    "names",
    [
        "Zürich Genève Łódź".encode() + b" caf\xe9",
        "Orléans Besançon Nîmes Sète".encode("cp1252"),
        "Tromsø Århus Västerås Køge".encode("cp1252"),
        "Łódź Kraków Gdańsk".encode("cp1250"),
        "Омск Москва Казань".encode("cp1251"),
        "男 女".encode("cp932"),
    ],
)
def test_numbers_and_bytes_survive_whichever_code_page_is_guessed(read, treat, tmp_path, names):
    *usual, last = names.split()
    rows = [b"%s;%d,5\n" % (name, at) for at, name in enumerate([*usual * 100, last])]
    table = read(data := b"city;n\n" + b"".join(rows))
    assert table.columns["n"] == [at + 0.5 for at in range(len(rows))]
    assert "give the --encoding" in table.notes
    treat(table.source, tmp_path / "out.csv", {"n": {0: 7.5}})
    assert (tmp_path / "out.csv").read_bytes() == data.replace(b";0,5", b";7,5")


@pytest.mark.parametrize(
    "spelling", ["{} €", "{}\u00a0€", "£{}", "{} zł", "{} лв.", "{}円", "{} °C", "{} µg/m³"]
)
def test_a_stray_byte_hides_no_amount_that_has_a_sign(read, treat, tmp_path, spelling):
    amounts = [at + 0.25 for at in range(1, 40)]
    rows = "".join(f"Zürich;{spelling.format(each)}\n" for each in amounts).encode()
    table = read(data := b"city;n\n" + rows.replace("ü".encode(), b"\xfc", 1))
    assert table.columns["n"] == amounts
    treat(table.source, tmp_path / "out.csv", {"n": {38: 7.75}})
    assert (tmp_path / "out.csv").read_bytes() == data.replace(b"39.25", b"7.75")


@pytest.mark.parametrize("spelling", ["{} sq ft", "{} m/s2", "{}″", "{} ★", "MX${}", "NT$ {}"])
def test_any_short_unit_or_dollar_leaves_a_number(read, spelling):
    table = read("n\n" + "".join(spelling.format(each) + "\n" for each in (1.5, 20.25, 300.5)))
    assert table.columns["n"] == [1.5, 20.25, 300.5]


@pytest.mark.parametrize("cells", [["6½", "7½", "9½", "8"], ["3 or more", "2 or more", "1"]])
def test_what_changes_a_number_is_no_unit(read, cells):
    assert read("size\n" + "\n".join(cells * 4)).columns["size"] == cells * 4


@pytest.mark.parametrize("rows", [0, 30_000])
@pytest.mark.parametrize("word", ["é", "£", "é\x1a"])
def test_utf8_with_one_odd_character_is_read_as_utf8(read, word, rows):
    table = read("name,n\n" + "Quay,1.5\n" * rows + f"{word},2\n")
    assert (table.frame.row(-1), table.notes) == ((word, 2), "")


def test_json_lines_may_have_nan_as_python_writes_it(read, treat, tmp_path):
    rows = [{"a": "NaN x", "x": x, "y": y} for x, y in [(1.5, 1), (math.nan, -math.inf), (9, 2.5)]]
    text = "".join(json.dumps(row) + "\n" for row in rows)
    table = read(text, "in.jsonl")
    assert table.columns == {"a": ["NaN x"] * 3, "x": [1.5, None, 9], "y": [1, -math.inf, 2.5]}
    treat(table.source, tmp_path / "out.jsonl", {"x": {2: 2.5}})
    assert (tmp_path / "out.jsonl").read_text() == text.replace("9", "2.5")


@pytest.mark.parametrize("header", ["what,x", "what; where ;,x"])
@pytest.mark.parametrize("label", ["Employed; men; all", "a;b;c"])
@pytest.mark.parametrize("values", [[1.5, 2.5, 3.5], [15, 25, 35]])
def test_semicolons_in_labels_do_not_separate(read, header, label, values):
    table = read(header + "".join(f"\n{label},{x}" for x in values))
    assert table.columns == {header[:-2]: [label] * 3, "x": values}


@pytest.mark.parametrize("remarks", [0, 1, 30])
def test_rows_may_leave_out_empty_fields_at_their_end(read, treat, tmp_path, remarks):
    text = "a,b,note\n" + "1.5,7\n" * 4 + "2.5,8,seen\n" * remarks + "3.5,9\n"
    table = read(text)
    assert table.frame.rows() == [(1.5, 7, None)] * 4 + [(2.5, 8, "seen")] * remarks + [
        (3.5, 9, None)
    ]
    assert table.notes == ""
    treat(table.source, tmp_path / "out.csv", {"b": {0: 6}})
    assert (tmp_path / "out.csv").read_text() == text.replace("7", "6", 1)


@pytest.mark.parametrize("at", [0, 2, 5])
def test_an_unquoted_comma_in_a_name_stays_in_the_name(read, treat, tmp_path, at):
    names = ["Ann", "Bo", "Cy", "Di", "Ed"]
    names.insert(at, "Smith, John")
    text = "name,x\n" + "".join(f"{name},{x * x}\n" for x, name in enumerate(names))
    table = read(text)
    assert table.columns == {"name": names, "x": [0, 1, 4, 9, 16, 25]}
    treat(table.source, tmp_path / "out.csv", {"x": {at: 7}})
    assert (tmp_path / "out.csv").read_text() == text.replace(f"John,{at * at}", "John,7")
    assert f"line {at + 2}" in read(text.replace(", ", ",")).notes


@pytest.mark.parametrize("swallowed", [0, 20])
def test_an_unclosed_quote_swallows_no_rows(read, swallowed):
    items = ["nut", '"big bolt', *["nail"] * swallowed, 'pipe 5"', "tack"]
    table = read("item,x\n" + "".join(f"{item},{x}.5\n" for x, item in enumerate(items)))
    assert table.columns == {"item": items, "x": [x + 0.5 for x in range(len(items))]}


def test_a_quoted_address_on_several_lines_is_one_cell(read):
    table = read('x,to\n1,"Flat 2,Mill Lane\nLeeds,UK"\n2,here\n3,there\n')
    assert table.columns["x"] == [1, 2, 3]


def test_separators_inside_cells_do_not_mislead(read):
    assert read("x\tto\n1.5\tDE\n2.5\tFR\n").columns == {"x": [1.5, 2.5], "to": ["DE", "FR"]}
    assert read("id,tags\n1,a;b\n2,c;d\n").columns == {"id": [1, 2], "tags": ["a;b", "c;d"]}
    assert read("1,5;2,5\n3,5;4,5\n").columns == {"column_1": [1.5, 3.5], "column_2": [2.5, 4.5]}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("x\n1\n2\n", [1, 2]),
        ("x\n1,5\n2,25\n3\n", [1.5, 2.25, 3]),
        ("x\n1 200\n3 400\n", [1200, 3400]),
        ('x\n1\n""\n2\n', [1, None, 2]),
        ("x\nNew York\nSan Jose\n", ["New York", "San Jose"]),
    ],
)
def test_a_single_column_stays_one(read, text, values):
    assert read(text).columns == {"x": values}


def test_a_quote_inside_a_cell_is_a_character(read):
    table = read('item,n\n5" pipe,1\n"a, ""b""",2\n"x" y,3\n7" pipe,4\n"open,5\n')
    assert table.columns["item"] == ['5" pipe', 'a, "b"', '"x" y', '7" pipe', '"open']
    assert table.columns["n"] == [1, 2, 3, 4, 5]


def test_a_ditto_mark_is_a_stray_word(read):
    assert read('a,x\nb,1.5\nc,2\nd,3\ne,"\n').columns["x"] == [1.5, 2, 3, None]


def test_lines_count_titles_blanks_and_quoted_breaks(read):
    table = read('Report\n\nnote,n\n"a\nb",1\n\nc,2\n"d\r\n\r\ne",3\nf,4\n')
    assert table.columns["note"] == ["a\nb", "c", "d\r\n\r\ne", "f"]
    assert table.lines == [4, 7, 8, 11]


def test_a_row_of_the_wrong_length_keeps_its_place_and_is_reported(read):
    table = read("a,b,c\n1,2,3\n4,5\n6,7,8,9\n1,1,1,,\n2,2,2\n3,3,\n")
    assert table.columns["a"] == [1, None, None, 1, 2, 3]
    assert table.lines == [2, 3, 4, 5, 6, 7]
    assert "2 rows with the wrong number of fields: line 3 and line 4" in table.notes


def test_a_short_row_is_reported_when_it_is_the_only_fault(read):
    assert "line 3" in read("a,b\nx,1\n2\ny,3\n").notes
    assert "line 3" in read('a,b\n"x,y",1\n2\ny,3\n').notes


def test_unquoted_decimal_commas_between_commas_are_refused(read):
    with pytest.raises(InputError, match="as many fields as its header"):
        read("id,x\n1,2,5\n2,3,5\n3,4,5\n")


@pytest.mark.parametrize(
    "option",
    [{"decimal": ";"}, {"separator": "ab"}, {"header": -1}, {"footer": "1"}, {"encoding": "runes"}],
)
def test_an_option_out_of_range_is_refused(option):
    with pytest.raises(OptionError):
        Reading(**option)
