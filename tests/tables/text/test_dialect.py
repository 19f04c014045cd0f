import gzip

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
    data = f"{mark}{word},n\r\n{word},1\r\n".encode(encoding)
    table = read(gzip.compress(data) if gzipped else data)
    assert table.columns == {word: [word], "n": [1]}
    [file] = table.source.files
    text = file.above + b"".join(part.raw() for part in file.parts) + file.below
    assert file.bom + text.decode().encode(file.encoding) == data
    assert file.gzipped == gzipped


def test_a_null_byte_in_a_cell_does_not_hide_the_table(read):
    assert read("name,x\nthe first,1\nb\0,2\n").columns["x"] == [1, 2]


def test_another_encoding_can_be_named(read):
    data = "город,n\nОмск,1\n".encode("cp1251")  # noqa: RUF001
    assert read(data, encoding="cp1251").columns == {"город": ["Омск"], "n": [1]}
    with pytest.raises(InputError, match="--encoding"):
        read(data, encoding="utf-8")


def test_separators_inside_cells_do_not_mislead(read):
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
    assert "line 3" in read("a,b\n1,x\n2\n3,y\n").notes
    assert "line 3" in read('a,b\n1,"x,y"\n2\n3,y\n').notes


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
