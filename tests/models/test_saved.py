import json
import pickle
import subprocess
import sys
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from models.generated import readings, with_cell
from models.write_golden import PINNED
from polars.testing import assert_frame_equal
from safetensors.numpy import load_file, save_file

import farout
from farout.catalogue import METHODS
from farout.methods.auto import causes
from farout.methods.columns.fences import Fences
from farout.models import saved, tags

GOLDEN = Path(__file__).parent / "golden"
CURRENT = GOLDEN / f"format-{saved.FORMAT}"
NEW = with_cell(with_cell(readings(40, seed=1), 1, "heat", 900), 2, "load", None)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("options", [{}, {"normal": True, "by": "night"}], ids=["plain", "normal"])
def test_a_loaded_model_scores_and_explains_as_it_did(method, options, tmp_path):
    model = farout.fit(readings(150), method, **options)
    model.save(tmp_path / "model")
    loaded = farout.load(tmp_path / "model")
    assert loaded.verdicts(NEW).equals(model.verdicts(NEW))
    assert loaded.scan(NEW).findings.equals(model.scan(NEW).findings)
    assert loaded.method == model.method
    assert repr(loaded) == repr(model)


@pytest.mark.parametrize(
    "path", sorted(GOLDEN.glob("*/*.farout")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_model_saved_by_an_earlier_version_gives_its_recorded_scores(path):
    expected = pl.read_csv(path.parent / "expected.csv").filter(model=path.stem)
    verdicts = farout.load(path).verdicts(path.parent / "rows.csv")
    np.testing.assert_allclose(verdicts["score"], expected["score"], rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(verdicts["p_value"], expected["p_value"])
    assert verdicts["flagged"].to_list() == expected["flagged"].to_list()


@pytest.mark.parametrize("path", sorted(CURRENT.glob("*.farout")), ids=lambda path: path.stem)
def test_a_model_in_the_current_format_gives_its_recorded_findings(path):
    found = farout.load(path).scan(CURRENT / "rows.csv").findings.select(PINNED)
    recorded = pl.read_csv(CURRENT / "findings.csv", schema_overrides=found.schema)
    assert_frame_equal(found, recorded.filter(model=path.stem).drop("model"), rel_tol=1e-5)


def test_a_class_can_move_and_gain_a_field_without_breaking_a_saved_file(monkeypatch):
    @dataclass(frozen=True, kw_only=True, eq=False)
    class Moved(Fences):
        added: float = 7.0

    before = farout.load(CURRENT / "iqr.farout").score(NEW)
    monkeypatch.setitem(sys.modules, "farout.elsewhere", SimpleNamespace(Moved=Moved))
    monkeypatch.setitem(tags.HOMES, "fences", "elsewhere:Moved")
    for path in GOLDEN.glob("*/iqr.farout"):
        model = farout.load(path)
        assert (type(model.fitted), model.fitted.added) == (Moved, 7.0)
        assert np.array_equal(model.score(NEW), before)


def test_a_saved_model_lacks_nothing_when_a_slip_is_added(tmp_path):
    def forget_a_slip(model, _):
        for measure in model["fitted"]["fields"]["examiner"]["fields"]["cells"]["fields"][
            "measures"
        ]:
            del measure["fields"]["priors"]["mapping"][causes.SLIPS[0].name]

    older = farout.load(resealed("auto", tmp_path, forget_a_slip))
    assert older.scan(NEW).findings.equals(farout.load(CURRENT / "auto.farout").scan(NEW).findings)


def test_every_tag_names_a_class_that_is_saved_under_it():
    assert [tags.tag_of(tags.class_of(tag)) for tag in tags.HOMES] == list(tags.HOMES)


def test_a_saved_file_names_no_module_or_class():
    for path in CURRENT.glob("*.farout"):
        assert b"farout." not in load_file(path)[saved.DESCRIPTION].tobytes()


def test_every_method_has_a_golden_model_in_the_current_format():
    assert {path.stem for path in CURRENT.glob("*.farout")} >= {*METHODS, "normal", "labels"}


def test_a_classifier_scores_without_the_library_that_trained_it():
    code = (
        "import sys, farout; sys.modules['sklearn'] = None;"
        "print(len(farout.load(sys.argv[1]).score(sys.argv[2])))"
    )
    command = [sys.executable, "-c", code, CURRENT / "labels.farout", CURRENT / "rows.csv"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "12\n"


def test_equal_fits_give_equal_files(tmp_path):
    for name in "ab":
        farout.fit(readings(100), normal=True).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_model_pickles_for_workers():
    model = farout.load(CURRENT / "labels.farout")
    assert np.array_equal(pickle.loads(pickle.dumps(model)).score(NEW), model.score(NEW))


def test_a_truncated_or_altered_file_is_refused(tmp_path):
    whole, path = (CURRENT / "normal.farout").read_bytes(), tmp_path / "model"
    damaged = [whole[:length] for length in (0, 5, 100, len(whole) // 2, len(whole) - 1)]
    for at in np.random.default_rng(0).integers(0, len(whole), 150):
        damaged.append(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
    for contents in [*damaged, whole + b"\0", pickle.dumps({"a": 1}), b"a,b\n1,2\n"]:
        path.write_bytes(contents)
        with pytest.raises(farout.FormatError, match="model"):
            farout.load(path)


def test_a_newer_file_says_to_upgrade(tmp_path, monkeypatch):
    model = farout.load(CURRENT / "iqr.farout")
    with monkeypatch.context() as patch:
        patch.setattr(saved, "FORMAT", saved.FORMAT + 1)
        model.save(tmp_path / "model")
    with pytest.raises(farout.FormatError, match=r"newer farout.*Upgrade"):
        farout.load(tmp_path / "model")


def test_other_files_and_no_file_are_named_for_what_they_are(tmp_path):
    save_file({"weights": np.zeros(3)}, tmp_path / "other")
    with pytest.raises(farout.FormatError, match="not a farout model"):
        farout.load(tmp_path / "other")
    with pytest.raises(farout.InputError, match="no model file"):
        farout.load(tmp_path / "absent")


def resealed(name, folder, change):
    """A golden model after a change to its arrays or description, with a checksum to match."""
    arrays = load_file(CURRENT / f"{name}.farout")
    description = json.loads(arrays.pop(saved.DESCRIPTION).tobytes())
    change(description["fields"], arrays)
    arrays[saved.DESCRIPTION] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    stamp = {"format": saved.FORMAT, "sha256": saved._checksum(arrays)}
    save_file(arrays, folder / "model", {saved.KEY: json.dumps(stamp)})
    return folder / "model"


def test_resealing_alone_changes_nothing(tmp_path):
    assert farout.load(resealed("labels", tmp_path, lambda *_: None)).setting == "supervised"


@pytest.mark.parametrize(
    "name",
    [
        "pathlib:Path",
        "farout.models.saved:Path",
        "farout.models.saved:load",
        "farout.rules.rule:Bounds",
        "bounds",
    ],
)
def test_only_a_class_that_fits_its_field_is_built(name, tmp_path):
    path = resealed("iqr", tmp_path, lambda model, _: model["fitted"].update({"tag": name}))
    with pytest.raises(farout.FormatError, match="not a kind of Fitted"):
        farout.load(path)


@pytest.mark.parametrize(
    "change",
    [{"rows": "many"}, {"setting": "other"}, {"inputs": [1]}, {"extra": 1}, {"layout": None}],
)
def test_a_field_of_the_wrong_type_is_refused(change, tmp_path):
    with pytest.raises(farout.FormatError, match="damaged"):
        farout.load(resealed("iqr", tmp_path, lambda model, _: model.update(change)))


def arrays_in(value, path=()):
    if isinstance(value, np.ndarray):
        yield path, value
    elif is_dataclass(value):
        for field in fields(value):
            yield from arrays_in(getattr(value, field.name), (*path, field.name))


def with_array(value, path, array):
    if not path:
        return array
    return replace(value, **{path[0]: with_array(getattr(value, path[0]), path[1:], array)})


@pytest.mark.parametrize("name", ["normal", "labels"])
def test_no_bad_shape_type_or_index_reaches_a_kernel(name, tmp_path):
    model, tried = farout.load(CURRENT / f"{name}.farout"), 0
    for path, array in arrays_in(model.fitted.scorer, ("fitted", "scorer")):
        bad = [array[None], array.astype(np.float16)]
        if array.dtype.kind == "i" and array.size:
            bad.append(array + 10**6)
        if array.size and path[-1] != "value":
            bad.append(array[1:])
        for each in bad:
            with_array(model, path, each).save(tmp_path / "model")
            with pytest.raises(farout.FormatError, match="damaged"):
                farout.load(tmp_path / "model")
            tried += 1
    assert tried > 25


def test_a_method_from_elsewhere_cannot_be_saved(tmp_path):
    @dataclass(frozen=True)
    class Mine(farout.IQR):
        pass

    with pytest.raises(farout.OutputError, match="not Mine"):
        farout.fit(readings(50), Mine()).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())
