import gzip
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sensors import changed, sensors

import farout
from farout.findings.found import Choice, Event, Found
from farout.methods.protocol import Verdict
from farout.review import learning, listing, rows
from farout.review.desk import PAGE, Desk
from farout.review.exporting import export
from farout.review.listing import Filter
from farout.review.ranges import fine_ranges
from farout.review.session import Session

ALL = Filter()
USUAL = [20 + at % 7 for at in range(40)]
# Ranked by the IQR: a 900, b 500 (both in row 40), then a 300 in two equal rows.
TABLE = pl.DataFrame({"a": [*USUAL, 900, 300, 300], "b": [*USUAL, 500, 22, 22]})


@pytest.fixture
def open_desk(folder):
    def opened(table=TABLE, method="iqr", **options):
        return Desk(farout.scan(table, method, **options), farout.Decisions("kept"))

    return opened


def cleaned(desk):
    return desk.result.clean(decisions="kept").data


def actions(view):
    return [line["decision"] and line["decision"]["action"] for line in view["lines"]]


def test_accepting_every_suggestion_is_the_correct_treatment(open_desk):
    desk = open_desk("parcels.csv", "auto")
    desk.decide(ALL, None, "accept")
    assert cleaned(desk).equals(desk.result.clean("correct", only="wrong,suspect").data)
    assert cleaned(desk)["width_cm"].null_count() == 4


def test_a_swap_is_accepted_whole_and_bulk_leaves_a_half_decided_one(open_desk):
    desk, swaps = open_desk("parcels.csv", "auto"), Filter(topic="swap")
    at = desk.view(swaps)["at"]
    desk.decide(swaps, at, "accept")
    assert cleaned(desk).select("length_cm", "height_cm").row(288) == (33.5, 14.7)
    desk.undo(swaps)
    desk.decide(swaps, at, "keep")
    desk.decide(ALL, None, "accept")
    assert cleaned(desk).select("length_cm", "height_cm").row(288) == (14.7, 33.5)


def test_dropping_settles_the_whole_row_and_another_decision_brings_it_back(open_desk):
    desk = open_desk()
    view = desk.decide(ALL, 0, "drop")
    assert (actions(view), view["at"]) == (["drop", "drop", None, None], 2)
    assert cleaned(desk).height == 42
    assert actions(desk.decide(ALL, 1, "set", "25")) == [None, "set", None, None]
    assert cleaned(desk).row(40) == (900, 25)
    assert actions(desk.undo(ALL)) == ["drop", "drop", None, None]


def test_equal_rows_are_decided_apart(open_desk):
    desk = open_desk()
    desk.decide(ALL, 3, "blank")
    assert cleaned(desk)["a"].tail(2).to_list() == [300, None]


def test_bulk_follows_the_filter_and_spares_what_is_decided(open_desk):
    desk = open_desk()
    desk.decide(ALL, 2, "keep")
    desk.decide(Filter(column="a"), None, "blank")
    assert actions(desk.view(ALL)) == ["blank", None, "keep", "blank"]
    desk.decide(Filter(search="IS 300 A"), None, "reopen")
    assert actions(desk.view(ALL)) == ["blank", None, None, None]


def test_the_file_always_holds_what_the_page_shows(open_desk):
    rng, desk = np.random.default_rng(0), open_desk()
    shown = [actions(desk.view(ALL))]
    for _ in range(40):
        action = str(rng.choice(["keep", "set", "blank", "drop", "reopen", "undo"]))
        try:
            if action == "undo":
                desk.undo(ALL)
                shown.pop()
            else:
                desk.decide(ALL, [0, 1, 2, 3, None][rng.integers(5)], action, "7")
                shown.append(actions(desk.view(ALL)))
        except farout.OptionError:
            pass
        assert actions(Desk(desk.result, farout.Decisions("kept")).view(ALL)) == shown[-1]


def test_a_decision_written_by_key_is_shown_and_can_be_withdrawn(open_desk):
    farout.Decisions("kept").add([farout.Decision({"b": 500}, "a", "drop")])
    desk = open_desk()
    assert desk.view(ALL)["at"] == 2
    desk.decide(ALL, 1, "reopen")
    assert not len(farout.Decisions("kept"))


def test_a_decision_that_cannot_be_stored_is_not_shown(open_desk, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    desk = open_desk()
    desk.decide(ALL, 0, "keep")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(farout.OutputError, match="No space"):
        desk.decide(ALL, 1, "drop")
    assert actions(desk.view(ALL)) == ["keep", None, None, None]


@pytest.mark.parametrize("typed", ["", "1,500", "nan", "inf", "1_0", "1e999", "12 kg"])
def test_only_a_plain_number_can_be_typed(open_desk, typed):
    with pytest.raises(farout.OptionError, match="number"):
        open_desk().decide(ALL, 0, "set", typed)


def test_a_table_with_decimal_commas_takes_a_comma(open_desk, folder):
    (TABLE / 4).write_csv("german.csv", separator=";", decimal_comma=True)
    desk = open_desk("german.csv")
    desk.decide(ALL, 0, "set", "5,25")
    assert cleaned(desk)["a"][40] == 5.25


def test_a_whole_row_can_only_be_kept_or_dropped(open_desk):
    desk = open_desk(method="mahalanobis")
    assert not desk.view(ALL)["lines"][0]["editable"]
    for action in ("blank", "accept"):
        with pytest.raises(farout.OptionError):
            desk.decide(ALL, 0, action)


def test_the_finding_in_view_stays_when_it_leaves_the_filter(open_desk):
    desk, waiting = open_desk(), Filter(state="undecided")
    desk.decide(ALL, 1, "keep")
    assert [line["at"] for line in desk.view(waiting, 1)["lines"]] == [0, 1, 2, 3]
    assert [desk.view(waiting, 1, step)["at"] for step in (-1, 1, PAGE)] == [0, 2, 3]


def test_a_streamed_table_is_reviewed_like_one_in_memory(open_desk, monkeypatch):
    whole = open_desk("parcels.csv").view(ALL)
    monkeypatch.setenv("FAROUT_MEMORY", "0.01")
    desk = open_desk("parcels.csv")
    assert not desk.result.prepared.data.held
    assert desk.view(ALL) == whole
    desk.decide(ALL, 0, "set", "6.27")
    assert cleaned(desk)["weight_kg"][57] == 6.27


def test_many_findings_cost_a_page_and_one_pass_for_many_decisions(open_desk, monkeypatch):
    passes, identify = [], rows.identify
    monkeypatch.setattr(rows, "identify", lambda t, r: passes.append(len(r)) or identify(t, r))
    monkeypatch.setattr(learning, "FEW_EVENTS", 15_000)
    monkeypatch.setattr(listing, "MOST_FINDINGS", 15_000)
    desk = open_desk(np.r_[np.arange(80_000) % 7, 100 + np.arange(20_000)])
    assert not passes
    view = desk.view(ALL)
    for _ in range(PAGE + 1):
        view = desk.decide(ALL, view["at"], "keep")
    assert (view["total"], view["first"], len(view["lines"])) == (15_000, PAGE, PAGE)
    assert view["lines"][0]["value"] == str(20_099 - PAGE)
    assert passes == [rows.CELLS_AHEAD]


def test_the_surest_errors_come_first(open_desk):
    desk = open_desk(rules={"columns": {"b": {"missing": [22]}}})
    assessments = [line["assessment"] for line in desk.view(ALL)["lines"]]
    assert assessments == ["wrong"] + ["extreme"] * 4
    assert desk.view(Filter(assessment="extreme"))["listed"] == 4


def test_a_decimal_comma_table_takes_the_point_that_the_page_shows(open_desk):
    (TABLE / 4).write_csv("german.csv", separator=";", decimal_comma=True)
    desk = open_desk("german.csv")
    desk.decide(ALL, 0, "set", "6.27")
    assert cleaned(desk)["a"][40] == 6.27
    with pytest.raises(farout.OptionError, match="1,500 or 1500"):
        desk.decide(ALL, 0, "set", "1.500")


def test_a_duration_is_shown_and_typed_as_one(open_desk):
    desk = open_desk(TABLE.select(took=pl.duration(minutes="a")))
    assert desk.view(ALL)["lines"][0]["value"] == "15:00:00"
    with pytest.raises(farout.OptionError, match="0:05:30"):
        desk.decide(ALL, 0, "set", "15:00")
    view = desk.decide(ALL, 0, "set", "0:15:00")
    assert view["lines"][0]["outcome"]["text"] == "changed to 0:15:00"
    assert cleaned(desk)["took"][40].total_seconds() == 900


@pytest.mark.parametrize(
    "search", ["P0058", "6270", "6.27", "4.80", "1,000 times", "line 59", "GRAMS", "2026-01-19"]
)
def test_what_is_on_the_screen_can_be_searched_for(open_desk, parcels, search):
    desk = Desk(parcels, farout.Decisions())
    at = desk.view(Filter(column="weight_kg"))["at"]
    desk.decide(ALL, at, "keep", note="In grams")
    assert desk.listing.matching(Filter(search=search)).tolist() == [at]


@pytest.mark.parametrize("name", ["t.txt", "t.tsv", "t.dat", "t.csv.gz", "t.xlsm", "t.parquet"])
def test_an_export_keeps_the_format(open_desk, folder, name):
    if name.endswith("xlsm"):
        TABLE.to_pandas().to_excel(name, index=False, engine="openpyxl")
    elif name.endswith("parquet"):
        TABLE.write_parquet(name)
    else:
        text = TABLE.write_csv(separator="," if "csv" in name else "\t").encode()
        (folder / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    desk = open_desk(name)
    desk.decide(ALL, 0, "set", "25")
    written = export(desk.result, "kept", folder).path
    assert written.name == name.replace("t.", "t.clean.", 1)
    assert farout.scan(written, "iqr").table.take([40]).row(0) == (25, 500)


def test_low_and_high_values_get_a_range_each_so_that_the_middle_stays_judged(open_desk):
    desk = open_desk({"a": [*USUAL, 900, 300, -50]})
    ranges = fine_ranges(desk, ALL)["ranges"]
    assert [(each["low"], each["high"]) for each in ranges] == [("-50", "15"), ("31", "900")]


def test_decisions_from_another_command_are_taken_in_before_the_next_action(folder):
    result = farout.scan(TABLE, "iqr")
    session = Session(result, folder / "kept", folder / "rules.toml")
    seen = session.revision
    farout.Decisions("kept").decide(result, 40, None, "drop")
    assert session.revision != seen
    with session.turn() as desk:
        assert actions(desk.view(ALL)) == ["drop", "drop", None, None]


@pytest.fixture(scope="module")
def parcels():
    return farout.scan(Path(__file__).parents[2] / "examples" / "parcels.csv")


def test_a_finding_in_time_comes_with_its_series(open_desk):
    spiked = changed(sensors(count=2), 523, lambda value: value + 10)
    series = open_desk(spiked, "auto").view(ALL)["detail"]["series"][0]["series"]
    assert series["value"] == spiked["temp"][523 - 48 : 523 + 49].to_list()
    assert series["high"][series["own"]] < series["value"][series["own"]]


def test_of_two_rival_cells_only_one_is_mended(open_desk, monkeypatch):
    cells = {"row": np.array([40, 40]), "column": Choice("ab", np.arange(2)), "kind": "value"}
    rivals = {
        "value": np.array([900.0, 500]),
        "suggestion": np.array([50.0, 90]),
        "event": Event("sum"),
    }
    found = Found(
        **cells, **rivals, score=1.0, far=True, reason=".", treatable=np.array([False, True])
    )
    monkeypatch.setattr(type(open_desk().result.fitted), "judge", lambda *_: Verdict([found]))
    desk = open_desk()
    assert desk.view(ALL)["lines"][0]["fix_all"] == "90 for b"
    assert desk.decide(ALL, 0, "accept")["decided"] == 1
    assert cleaned(desk).row(40) == (900, 90)
    desk.undo(ALL)
    (rival,) = (line for line in desk.view(Filter(event=0))["lines"] if line["column"] == "a")
    desk.decide(Filter(event=0), rival["at"], "accept")
    assert cleaned(desk).row(40) == (50, 500)
    assert desk.view(ALL)["decided"] == 1
    desk.undo(ALL)
    view = desk.decide(ALL, 0, "set", "51")
    assert view["decided"] == 1 and "and kept a" in view["said"]
    decisions = farout.Decisions()
    decisions.decide(desk.result, 40, "a", "set", 50)
    assert desk.result.clean("blank", decisions=decisions).changes["column"].to_list() == ["a"]
