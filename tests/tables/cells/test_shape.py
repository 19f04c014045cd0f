import pytest

from farout.errors import InputError, OptionError

HEADER = "name,size,count\n"
ROWS = "ant,1.5,3\nbee,2.25,40\ncod,10,5\ndab,4,7\n"
COLUMNS = {"name": ["ant", "bee", "cod", "dab"], "size": [1.5, 2.25, 10, 4], "count": [3, 40, 5, 7]}


@pytest.mark.parametrize(
    "above",
    [
        "Survey\n",
        "Survey,,\n,,\n",
        "# Exported: 2024-01-05\n# By: the lab, second floor\n",
        "Site,North\nSamples,4\nDate,2024-01-05\n",
        "Site,North,x\nSamples,4,4\n\n",
        '"A title on\ntwo lines"\n',
        ",Measures,\n",
        "Who,Measures,Measures\n",
        "2024\n",
    ],
)
def test_rows_above_the_header_are_skipped_and_said(read, above):
    table = read(above + HEADER + ROWS)
    assert table.columns == COLUMNS
    assert table.lines[0] == above.count("\n") + 2
    assert "above the table" in table.notes


@pytest.mark.parametrize("units", [",cm,pcs", "-,(cm),(n)", "text,cm,kg", ",-,-", ",wide,many"])
def test_a_units_row_is_skipped_and_said(read, units):
    table = read(f"{HEADER}{units}\n{ROWS}")
    assert table.columns == COLUMNS
    assert "line 2" in table.notes


@pytest.mark.parametrize("first", ["eel,NA,NA", "eel,-,-", "eel,,", "eel,lost,lost", "eel,lost,1"])
def test_a_first_row_without_numbers_is_still_a_record(read, first):
    assert read(f"{HEADER}{first}\n{ROWS}").columns["name"][0] == "eel"


def test_two_header_rows_tell_repeated_names_apart(read):
    table = read(",Before,,After,\nid,x,y,x,y\na,1,2,3,4\nb,5,6,7,9\n")
    assert table.frame.columns == ["id", "Before x", "Before y", "After x", "After y"]


def test_repeated_and_blank_names_become_unique(read):
    table = read(",x,x,x_2,^x.*$\n0,1,2,3,4\n1,5,6,7,NA\n")
    assert table.frame.columns == ["column_1", "x", "x_3", "x_2", "^x.*$"]
    assert table.frame.row(1) == (1, 5, 6, 7, None)


def test_a_header_may_lack_the_name_of_r_row_names(read):
    table = read('"x" "y"\n"a" 1 2\n"b" 3 5\n')
    assert table.frame.head(1).to_dicts() == [{"column_1": "a", "x": 1, "y": 2}]


@pytest.mark.parametrize(
    "text", [ROWS, "51\n45\n87\n", "2019,5.5\n2020,6.5\n", "1,2,3\n4,5,6\n", "a,1999\nb,1850\n"]
)
def test_a_file_without_a_header_keeps_its_first_row(read, text):
    table = read(text)
    assert table.frame.height == text.count("\n")
    assert table.frame.columns[0] == "column_1"
    assert "--header" in table.notes


@pytest.mark.parametrize(
    "header", ["place,2019,2020,2021,2022", "0,1,2,3,4", "sample,400,402.5,405,407.5", "id,1,2,a,b"]
)
def test_numbers_can_be_names(read, header):
    table = read(f"{header}\n" + "7,1.5,20,3,2000\n8,2.5,4,30,1\n")
    assert table.frame.columns == header.split(",")
    assert table.frame.height == 2


def test_the_header_can_be_named(read):
    assert read("5,9\n1,2\n3,4\n", header=1).columns == {"5": [1, 3], "9": [2, 4]}
    assert read("a,b\nc,d\n", header=0).frame.height == 2
    assert read("a,b\nc,d\ne,f\n", header=2).columns == {"c": ["e"], "d": ["f"]}
    with pytest.raises(OptionError, match="header is 9"):
        read(HEADER + ROWS, header=9)


@pytest.mark.parametrize(
    "foot",
    [
        "Total,17.75,55\n",
        "\nGrand total:,,55\n",
        "Summe,18.5,60\n",
        ",17.75,55\n",
        "Total,17.75,55\nAverage,4.4375,13.75\n",
        "Total,17.75,55\n\nSource: the lab\n",
        "Total,17.75,55\nCount,4,4\n",
        "Mean,4.4375,13.75\nMax,9,20\n",
        "\nClosing balance,,12\n",
        "End of report\n",
        "Std dev,3.85,17.6\n",
        "Mean,4.4,13.8\nSD,3.9,17.6\nN,4,4\n",
        "\nBy pond\npond,depth\nMill,900\nDew,800\n",
        "Total,17.75,55\n\npond,depth,fish\nMill,900,1\n",
        "Min,1.5,3\nMax,10,40\n",
        "Total,17.75,55\nMedian,3.1,6\n",
    ],
)
def test_totals_and_footnotes_are_skipped_and_said(read, foot):
    table = read(HEADER + ROWS + foot)
    assert table.columns == COLUMNS
    assert "Skipped" in table.notes
    assert table.source.files[0].below.decode() == foot.lstrip("\n")


@pytest.mark.parametrize(
    "last",
    [
        "Total,3,8",
        "Total Recall,11,8",
        "Summer,900,9000",
        "eel,17.75,1",
        ",900,9000",
        "New York,,",
        "Max,9,20",
        "SD,3,8",
    ],
)
def test_a_real_last_row_is_not_totals(read, last):
    table = read(f"{HEADER}{ROWS}{last}\n")
    assert table.frame.height == 5
    assert table.notes == ""


def test_a_last_number_that_happens_to_be_the_sum_is_kept(read):
    assert read("x\n1\n2\n3\n6\n").columns == {"x": [1, 2, 3, 6]}


@pytest.mark.parametrize("rows", [3000, 30000])
def test_totals_are_found_below_a_long_table(read, rows):
    body = "".join(f"r{at},{at % 7},{at % 5 - 2}\n" for at in range(rows))
    table = read(f"{HEADER}{body}Total,{3 * rows},0\n" + ",,\n" * rows * 4)
    assert table.frame.height == rows
    assert table.source.files[0].totals


def test_the_sum_of_many_numbers_is_totals_under_any_name(read):
    body = "".join(f"s{at},{at}\n" for at in range(1, 9))
    assert read(f"shop,x\n{body}All shops,36\n").columns["x"] == list(range(1, 9))


@pytest.mark.parametrize("memory", ["1024", "0.00005"])
def test_subtotals_keep_their_place_without_their_values(read, monkeypatch, memory):
    monkeypatch.setenv("FAROUT_MEMORY", memory)
    text = "area,x\nN,1\nN,2\nN Total,3\nS,4\nS,5\nS Total,9\nGrand Total,12\n"
    table = read(text)
    assert table.columns["x"] == [1, 2, None, 4, 5, None, None]
    assert table.source.parts[0].read(["x"])["x"].max() < 9
    assert '"S Total" on line 7' in table.notes
    assert read(text, footer=0).columns["x"] == [1, 2, 3, 4, 5, 9, 12]


def test_a_total_above_the_records_is_not_read(read):
    table = read(f"{HEADER}Total,17.75,55\n{ROWS}")
    assert table.columns["size"] == [None, *COLUMNS["size"]]
    assert '"Total" on line 2' in table.notes


@pytest.mark.parametrize(
    "body",
    [
        "F,1\nM,2\nTotal,3\n" * 4,
        "Shell,1\nBP,2\nTotal SA,4\nEni,3\nTotal SA,5\n" + "BP,1\n" * 9,
        "Good,2020\nAverage,2021\n" * 6 + "Good,2020\n",
    ],
)
def test_records_that_are_named_like_totals_are_read(read, body):
    table = read(f"name,x\n{body}")
    assert table.frame["x"].count() == body.count("\n")


def test_the_footer_can_be_named(read):
    assert read(HEADER + ROWS + "Total,17.75,55\n", footer=0).frame.height == 5
    assert read(HEADER + ROWS, footer=2).columns["name"] == ["ant", "bee"]


def test_a_header_alone_is_a_table_without_rows(read):
    assert read(HEADER).columns == {"name": [], "size": [], "count": []}


@pytest.mark.parametrize("text", ["", "\n\n", " \n"])
def test_an_empty_file_is_refused(read, text):
    with pytest.raises(InputError, match="is empty"):
        read(text)


FACTS = [
    "Unit,000,Percent",
    "Series Type,Trend,Original",
    "Frequency,Month,Month",
    "Collection Month,1,1",
    "Series Start,Feb-1978,Feb-1978",
    "No. Obs,4,4",
    "Series ID,A84423127L,A84423050A",
]


@pytest.mark.parametrize("corner", ["", "Title"])
@pytest.mark.parametrize("facts", [FACTS, FACTS[1:3], FACTS[:6], ["Multiplier:,1,1", "Time,a,b"]])
def test_stacked_rows_of_facts_on_the_columns_are_skipped_and_said(read, corner, facts):
    months = [f"2020-0{at},{at * 7.5},{at * at}" for at in range(1, 10)]
    table = read("\n".join([f"{corner},Employed,Rate", *facts, *months]))
    assert table.frame.columns[1:] == ["Employed", "Rate"]
    assert table.columns["Rate"] == [at * at for at in range(1, 10)]
    assert f"line 2 to {len(facts) + 1}" in table.notes


def test_an_opening_balance_is_a_record(read):
    assert read("day,x\nOpening,50\n2020-01-01,7\n2020-01-02,9\n2020-01-03,4\n").frame.height == 4


@pytest.mark.parametrize("first", ["N,100", "N,0.1", "N,", ""])
@pytest.mark.parametrize("label", ["{} Total", "Subtotal"])
def test_subtotals_stay_unread_once_a_record_above_them_is_treated(read, first, label):
    north, south = label.format("N"), label.format("S")
    table = read(f"area,x\n{first}\nN,2\nN,3\n{north},15\nS,4\nS,5\n{south},9\nW,1\nW,2\n")
    assert not {15, 9} & set(table.columns["x"])


def test_a_repeated_header_starts_no_second_table(read):
    assert read(f"{HEADER}{ROWS}\n{HEADER}{ROWS}").frame["count"].count() == 8


SHOPS = "shop,sales,staff\n" + "".join(f"s{n},{100 + n % 9},{n % 7}\n" for n in range(20))


@pytest.mark.parametrize(
    "second",
    [
        "region,target,budget\nNorth,10,900\nSouth,12,800\n",
        "Targets\nregion,target,budget\nNorth,10,900\nSouth,12,800\n",
        "shop,Q1,Q2\ns1,10,900\ns2,12,800\n",
        "item,price\nTea,10\nBun,12\n",
        "region,target,budget\n" + "North,10,900\n" * 1500,
    ],
    ids=lambda text: text[:9],
)
def test_a_second_table_directly_under_the_first_is_skipped(read, second):
    table = read(SHOPS + second)
    assert table.source.rows == 20
    assert "Skipped a second table" in table.notes


@pytest.mark.parametrize("row", ["s,closed,3", "s,closed,closed", "s,closed,", "s,<5,ND"])
def test_a_record_with_words_starts_no_second_table(read, row):
    assert read(f"{SHOPS}{row}\ns1,100,1\ns2,100,2\n").source.rows == 23


def test_a_last_row_without_a_name_is_a_total_even_if_out_of_date(read):
    assert read(f"{SHOPS},9000,57\n").source.rows == 20
    assert read(f"{SHOPS},9000,5\n").source.rows == 21


def test_a_second_table_deep_in_a_long_file_is_named(read):
    text = SHOPS + "s,100,1\n" * 1500 + "region,target,budget\n" + "North,10,900\n" * 500
    with pytest.raises(InputError, match=r"second table.* target and budget on line 1,522"):
        read(text)
    assert read(text, footer=0).source.rows == 2021
