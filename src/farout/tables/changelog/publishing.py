"""An output and its log put in place, so that a kill at any moment leaves a pair that agrees.

The log goes first and the output last: until the output is there, nothing looks complete. An
earlier output's log waits beside it meanwhile, where undoing finds it.
"""

import filecmp
import shutil
from contextlib import suppress
from pathlib import Path

from farout.errors import FormatError, OutputError
from farout.tables.changelog.log import (
    current_log,
    describes,
    files_of,
    log_beside,
    previous_log,
    read_header,
)
from farout.tables.files.atomic import flush, settle

TO_REPLACE = "Choose another name, or add --overwrite to replace it."


def publish(draft: Path, draft_log: Path, out: Path, overwrite: bool) -> None:
    log = log_beside(out)
    earlier = previous_log(log)
    refuse_replacing(out, draft, overwrite)
    if log.exists() and not overwrite and not _is_log(log):
        raise OutputError(f'"{log}" is in the way of the change log. {TO_REPLACE}')
    if log.exists() and current_log(out) == log:
        log.replace(earlier)
    try:
        settle(draft_log, log)
        (settle_folder if draft.is_dir() else settle)(draft, out)
    except BaseException:
        if draft.exists():
            log.unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                earlier.replace(log)
        raise
    earlier.unlink(missing_ok=True)


def settle_folder(draft: Path, out: Path) -> None:
    """Put a folder in the place of `out`, which moves beside the draft to be deleted with it."""
    target, aside = out.resolve(), draft.with_name("replaced")
    for path in draft.rglob("*"):
        if path.is_file():
            flush(path)
    if target.exists():
        shutil.copymode(target, draft)
        target.replace(aside)
    try:
        draft.replace(target)
    except BaseException:
        with suppress(OSError):
            aside.replace(target)
        raise


def refuse_replacing(out: Path, draft: Path, overwrite: bool) -> None:
    """Nothing is lost if `out` is an unedited earlier output, or is just what the draft is.

    Even with `overwrite`, a folder keeps any file that is not a part of the table.
    """
    if not out.exists():
        return
    present = [path for path in out.rglob("*") if not path.is_dir()] if out.is_dir() else [out]
    new = {path: draft / path.relative_to(out) for path in present}
    logged, unedited = set[Path](), False
    with suppress(FormatError, OSError):
        log = current_log(out)
        logged = set(files_of(out, read_header(log)).values())
        unedited = not overwrite and describes(log, out)
    if stray := next((p for p in present if p not in logged and not new[p].is_file()), None):
        raise OutputError(
            f'The folder "{out}" holds files that farout did not write, such as "{stray.name}". '
            "Name a new or empty folder."
        )
    for path in () if overwrite else present:
        same = (unedited and path in logged) or (
            new[path].is_file() and filecmp.cmp(path, new[path], shallow=False)
        )
        if not same:
            why = "was edited after farout wrote it" if path in logged else "already exists"
            raise OutputError(f'"{path}" {why}. {TO_REPLACE}')


def _is_log(path: Path) -> bool:
    with path.open("rb") as file:
        return b'"farout":"changes"' in file.read(64)


def refuse_as_folder(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise OutputError(f'The parts go to a folder, and "{out}" is a file. Choose another name.')
    if out.resolve() == Path.cwd():
        raise OutputError(f'The parts go to a folder of their own, not to "{out}". Name a new one.')
