import json
import pickle
import shutil
from pathlib import Path

import polars as pl
import pytest

from farout.errors import InputError, OutputError
from farout.tables.writing.undo import undo

TEXT = "id,x\na,1.5\nb,200.5\nc,inf\nd,4.5\n"


@pytest.fixture
def table(tmp_path):
    (path := tmp_path / "in.csv").write_text(TEXT)
    return path


@pytest.fixture(params=["csv", "parquet"])
def parts(tmp_path, request):
    (folder := tmp_path / "parts").mkdir()
    for part in range(3):
        frame = pl.DataFrame({"id": list("abcd"), "x": [part + row / 8 for row in range(4)]})
        getattr(frame, f"write_{request.param}")(folder / f"p{part}.{request.param}")
    return folder


def contents(folder):
    read = {".csv": Path.read_bytes, ".parquet": lambda path: pl.read_parquet(path).rows()}
    return {path.name: read[path.suffix](path) for path in folder.iterdir()}


def changes(log):
    return [record for record in map(json.loads, log.read_text().splitlines()) if "row" in record]


def test_the_log_says_what_changed_where_and_why(tmp_path, table, treat):
    written = treat(table, tmp_path / "out.csv", {"x": {1: 2.5, 2: None}}, drop=[0])
    assert written.log == tmp_path / "out.csv.changes.jsonl"
    header = json.loads(written.log.read_text().splitlines()[0])
    assert (header["format"], header["source"], header["treatment"]) == (3, "in.csv", "test")
    fields = ("row", "line", "column", "action", "old", "new", "reason")
    assert changes(written.log) == [
        dict(zip(fields, change, strict=True))
        for change in [
            (0, 2, None, "drop", {"id": "a", "x": 1.5}, None, "gone"),
            (1, 3, "x", "set", 200.5, 2.5, "odd"),
            (2, 4, "x", "blank", "inf", None, "odd"),
        ]
    ]


def test_the_input_is_never_written_over(table, treat):
    with pytest.raises(OutputError, match="never writes over"):
        treat(table, table, drop=[0])
    assert table.read_text() == TEXT


def test_parts_go_to_a_folder_of_the_same_names_and_come_back(tmp_path, parts, treat):
    written = treat(parts, tmp_path / "out", {"x": {5: 9.5}}, drop=[8, 9, 10, 11])
    assert contents(written.path).keys() == contents(parts).keys()
    first = changes(written.log)[0]
    assert (first["row"], first["file"][:2], first["new"]) == (5, "p1", 9.5)
    assert contents(undo(written.path, tmp_path / "back")) == contents(parts)


def test_parts_go_to_one_file(tmp_path, parts, treat):
    out = treat(parts, tmp_path / "out.csv", drop=range(1, 11)).path
    assert out.read_text() == "id,x\na,0.0\nd,2.375\n"
    assert pl.read_csv(undo(out, tmp_path / "back.csv"))["x"].sum() == 14.25


def test_only_an_unedited_earlier_output_is_replaced_by_a_folder(tmp_path, parts, treat):
    out = treat(parts, tmp_path / "out", drop=[0]).path
    treat(parts, out)
    assert contents(out) == contents(parts)
    for name, why in (("notes.txt", "new or empty folder"), (min(contents(parts)), "was edited")):
        (out / name).write_text("mine")
        with pytest.raises(OutputError, match=why):
            treat(parts, out)
        assert (out / name).read_text() == "mine"
        (out / name).unlink()
    for place in (parts, tmp_path):
        with pytest.raises(OutputError, match="holds the input"):
            treat(parts, place)


def test_work_pickles_may_run_twice_and_returns_no_data(tmp_path, parts, treat):
    def as_on_a_cluster(work, items, label=None):
        for item in items:
            sent = pickle.loads(pickle.dumps(item))
            work(sent)
            result = pickle.dumps(work(sent))
            assert len(result) < 1000
            yield pickle.loads(result)

    expected = treat(parts, tmp_path / "here.csv", {"x": {5: 9.5}}, drop=[0]).path.read_bytes()
    out = treat(parts, tmp_path / "there.csv", {"x": {5: 9.5}}, drop=[0], mapper=as_on_a_cluster)
    assert out.path.read_bytes() == expected


def test_an_interrupted_run_leaves_nothing(tmp_path, parts, treat):
    def interrupted(work, items, label=None):
        yield work(items[0])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        treat(parts, tmp_path / "out", mapper=interrupted)
    assert list(tmp_path.iterdir()) == [parts]


def test_a_kill_at_any_rename_leaves_an_output_that_can_be_undone(
    tmp_path, table, treat, monkeypatch
):
    (place := tmp_path / "place").mkdir()
    treat(table, place / "out.csv", drop=[0])
    moments, rename = [], Path.replace

    def photographed(path, target):
        rename(path, target)
        moments.append(shutil.copytree(place, tmp_path / f"moment{len(moments)}"))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", photographed)
        treat(table, place / "out.csv", drop=[1])
    assert len(moments) == 3
    for moment in moments:
        assert undo(moment / "out.csv", tmp_path / "back.csv").read_text() == TEXT
        treat(table, moment / "out.csv", drop=[2])
        assert not list(moment.glob("*.previous"))


def test_a_failed_last_rename_puts_the_earlier_log_back(tmp_path, table, treat, monkeypatch):
    written = treat(table, tmp_path / "out.csv", drop=[0])
    before, rename = {path: path.read_bytes() for path in tmp_path.iterdir()}, Path.replace

    def locked(path, target):
        if target == written.path:
            raise PermissionError(13, "Permission denied")
        rename(path, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(OutputError, match="Permission denied"):
        treat(table, written.path, drop=[1])
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_folder_with_a_part_gone_is_not_undone(tmp_path, parts, treat):
    next(treat(parts, tmp_path / "out").path.iterdir()).unlink()
    with pytest.raises(InputError, match="removed"):
        undo(tmp_path / "out", tmp_path / "back")


def test_only_an_unedited_earlier_output_or_the_same_content_is_replaced(tmp_path, table, treat):
    (out := tmp_path / "out.csv").write_text(TEXT)
    treat(table, out)
    treat(table, out, drop=[0])
    (other := tmp_path / "budget.csv").touch()
    for path, why in ((out, "was edited"), (other, "already exists")):
        path.write_text("mine")
        before = {each: each.read_bytes() for each in tmp_path.iterdir()}
        with pytest.raises(OutputError, match=f"{why}.*--overwrite"):
            treat(table, path)
        assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before
        assert treat(table, path, overwrite=True).path.read_text() == TEXT


def test_overwriting_a_folder_never_deletes_what_is_no_part_of_the_table(tmp_path, parts, treat):
    out = treat(parts, tmp_path / "out").path
    next(out.iterdir()).write_text("edited")
    assert contents(treat(parts, out, overwrite=True).path) == contents(parts)
    (out / "notes.txt").write_text("mine")
    with pytest.raises(OutputError, match=r"notes\.txt"):
        treat(parts, out, overwrite=True)


@pytest.mark.parametrize(
    ("given", "out"), [("", "all.csv"), ("", "clean"), ("p*", "pall.csv"), ("**/p*", "clean")]
)
def test_an_output_that_would_be_read_as_a_part_is_refused(parts, treat, given, out):
    with pytest.raises(OutputError, match="among the parts"):
        treat(parts / given, parts / out)
    assert treat(parts / "p*", parts / "all.csv").path.exists()
