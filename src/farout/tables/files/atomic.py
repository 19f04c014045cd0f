"""Files that appear whole or not at all, and never in the place of an input."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from farout.errors import OutputError
from farout.tables.source import Source


@contextmanager
def atomically(path: str | Path) -> Iterator[Path]:
    """A temporary path of the same name, which replaces `path` if the block succeeds."""
    refuse_unwritable(Path(path))
    with staging(Path(path)) as folder:
        draft = folder / Path(path).name
        yield draft
        settle(draft, Path(path))


@contextmanager
def staging(path: Path) -> Iterator[Path]:
    """A hidden, private folder beside `path`, from which a rename can reach it."""
    beside = Path(os.path.realpath(path)).parent
    if not os.path.isdir(beside):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        raise OutputError(f'Cannot write "{path}": there is no folder "{beside}". Create it first.')
    try:
        with tempfile.TemporaryDirectory(".partial", ".farout-", beside, True) as folder:
            yield Path(folder)
    except OSError as error:
        raise OutputError(f'Cannot write "{path}": {error.strerror or error}.') from error


def settle(draft: Path, path: Path) -> None:
    """Put a finished file in its place. A link is written through, and permissions are kept."""
    target = path.resolve()
    flush(draft)
    with suppress(FileNotFoundError):
        shutil.copymode(target, draft)
    draft.replace(target)
    # Windows and some network file systems cannot flush a folder; the rename stands regardless.
    with suppress(OSError):
        flush(target.parent)


def flush(path: Path) -> None:
    """Wait until the disk holds the file, so that a power cut cannot leave its name alone."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def refuse_unwritable(path: Path) -> None:
    """A rename would replace a device or a write-protected file without asking."""
    if not os.access(path, os.F_OK):
        return
    if not path.is_file():
        what = "a folder" if path.is_dir() else "not an ordinary file"
        raise OutputError(f'Cannot write "{path}": it is {what}. Name a file.')
    if not os.access(path, os.W_OK):
        raise OutputError(f'Cannot write "{path}": it is read-only. Choose another name.')


def refuse_inputs(path: str | Path, source: Source) -> None:
    """Raise if `path` is, by any link or spelling, one of the source's files."""
    for file in {part.path for part in source.parts if part.path is not None}:
        refuse_same(Path(path), file)


def refuse_same(path: Path, input_file: Path) -> None:
    with suppress(OSError):
        if path.samefile(input_file):
            raise OutputError(
                f'"{path}" is an input, and farout never writes over one. Choose another name.'
            )
