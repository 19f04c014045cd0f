"""An output and its log put in place, so that a kill at any moment leaves a pair that agrees.

The log goes first and the output last: until the output is there, nothing looks complete. An
earlier output's log waits beside it meanwhile, where undoing finds it.
"""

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


def publish(draft: Path, draft_log: Path, out: Path) -> None:
    log = log_beside(out)
    earlier = previous_log(log)
    refuse_foreign_content(out)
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


def refuse_foreign_content(out: Path) -> None:
    """A folder is replaced only if it is empty, or holds nothing but an unedited earlier output."""
    if not out.is_dir() or not any(out.iterdir()):
        return
    log = current_log(out)
    with suppress(FormatError, OSError):
        ours = set(files_of(out, read_header(log)).values())
        ours |= {folder for file in ours for folder in file.parents}
        if ours.issuperset(out.rglob("*")) and describes(log, out):
            return
    raise OutputError(
        f'The folder "{out}" holds files that farout did not write, or that were edited since. '
        "Name a new or empty folder."
    )


def refuse_as_folder(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise OutputError(f'The parts go to a folder, and "{out}" is a file. Choose another name.')
    if out.resolve() == Path.cwd():
        raise OutputError(f'The parts go to a folder of their own, not to "{out}". Name a new one.')
