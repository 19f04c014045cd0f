import hashlib
import os
import signal
import stat
import subprocess
import sys

import polars as pl
import pytest

from farout.errors import OutputError
from farout.tables.files import atomic
from farout.tables.files.atomic import atomically, refuse_inputs, staging
from farout.tables.source import FramePart, Source


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    (out := tmp_path / "out.csv").write_text("old")
    with pytest.raises(OutputError, match="No space left"), atomically(out) as draft:
        draft.write_text("half")
        raise OSError(28, "No space left on device")
    assert out.read_text() == "old"
    assert list(tmp_path.iterdir()) == [out]


def test_a_kill_leaves_the_old_file(tmp_path):
    (out := tmp_path / "out.csv").write_text("old")
    script = (
        "import os, sys; from farout.tables.files.atomic import atomically\n"
        "with atomically(sys.argv[1]) as draft:\n"
        "    draft.write_text('half'); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, out]).returncode == -signal.SIGKILL
    assert out.read_text() == "old"


def test_a_new_file_has_usual_permissions_and_a_replaced_one_keeps_its_own(tmp_path):
    (usual := tmp_path / "usual").touch()
    (private := tmp_path / "private").touch(0o600)
    for path in (tmp_path / "new", private):
        with atomically(path) as draft:
            draft.write_text("new")
    assert (tmp_path / "new").stat().st_mode == usual.stat().st_mode
    assert stat.S_IMODE(private.stat().st_mode) == 0o600


def test_a_link_is_written_through(tmp_path):
    (link := tmp_path / "link").symlink_to(tmp_path / "target")
    with atomically(link) as draft:
        draft.write_text("new")
    assert link.is_symlink()
    assert (tmp_path / "target").read_text() == "new"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("pipe", "not an ordinary file"),
        (".", "a folder"),
        ("no/x", "no folder"),
        ("x" * 300, "long"),
    ],
)
def test_a_place_that_cannot_hold_a_file_is_refused(tmp_path, name, message):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OutputError, match=message), atomically(tmp_path / name) as draft:
        draft.write_text("new")


def test_an_input_is_known_by_any_link_or_spelling(tmp_path):
    (table := tmp_path / "in.csv").touch()
    (tmp_path / "soft").symlink_to(table)
    (tmp_path / "hard").hardlink_to(table)
    (tmp_path / "below").mkdir()
    source = Source(name="in.csv", schema={}, parts=[FramePart(pl.DataFrame(), table)])
    for name in ("in.csv", "soft", "hard", "below/../in.csv"):
        with pytest.raises(OutputError, match="never writes over"):
            refuse_inputs(tmp_path / name, source)
    refuse_inputs(tmp_path / "out.csv", source)


def test_the_hidden_folder_is_as_open_as_its_surroundings_and_its_file(tmp_path):
    def mode(path):
        return stat.S_IMODE(path.stat().st_mode)

    (usual := tmp_path / "usual").mkdir()
    with staging(tmp_path / "out.csv") as folder:
        assert mode(folder) == mode(usual)
    usual.chmod(0o2770)
    with staging(usual / "out.csv", for_workers=True) as folder:
        assert mode(folder) == 0o2770
    (usual / "out.csv").touch(0o600)
    with staging(usual / "out.csv") as folder:
        assert mode(folder) & 0o077 == 0


def test_a_draft_knows_its_digest_and_reports_a_flush_that_failed(tmp_path, monkeypatch):
    def failing(_):
        raise OSError(5, "Input/output error")

    monkeypatch.setattr(atomic, "FLUSHED_AT_ONCE", 2)
    with atomic.Draft(path := tmp_path / "draft") as draft:
        draft.writelines([b"ab", b"", b"cde"])
    assert path.read_bytes() == b"abcde"
    assert draft.sha256 == hashlib.sha256(b"abcde").hexdigest()
    monkeypatch.setattr(atomic.os, "fsync", failing)
    with pytest.raises(OSError, match="Input/output"), atomic.Draft(path) as draft:
        draft.write(b"abc")
