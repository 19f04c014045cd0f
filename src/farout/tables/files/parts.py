"""The files that make up one table, and the checks that they belong together."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from farout.errors import InputError
from farout.tables.files.formats import format_of
from farout.tables.files.options import BY_LOOKING, Reading
from farout.tables.files.writer import Original, Record, Writer
from farout.tables.source import Source
from farout.text import listed
from farout.urls import no_file

if TYPE_CHECKING:
    from farout.tables.files.stores import Mirror

CHANGE_LOG = ".changes.jsonl"
EXPORT = "Read it with {} and give farout the frame, or export it as Parquet."
VERSIONED = {
    "a Delta": ("_delta_log", "Name that folder itself."),
    "an Iceberg": ("metadata/*.metadata.json*", EXPORT.format("polars.scan_iceberg")),
    "a Hudi": (".hoodie", EXPORT.format("Spark")),
}
"""What marks each kind of table with a history, and how to have it read."""


class FootTotal(NamedTuple):
    """A row of sums that stands straight below the records."""

    cells: Mapping[str, str]
    rows_below: int


@dataclass(frozen=True, kw_only=True)
class FileSource(Source):
    """Each format says how it is written. `file` is a position among the table's files."""

    folder: Path | None = None
    """If the table was given as a folder or a glob, the folder that holds all its files."""
    reading: Reading = BY_LOOKING
    mirror: "Mirror | None" = None
    """What holds the files, if they are copies of objects in a store, or of a Delta table."""
    foot_total: FootTotal | None = None
    """The row of sums that was skipped at the foot."""
    ends_in_total: bool = False
    """Whether it was read as the last row instead, because it does not add up."""
    reopen: "Callable[[Reading], FileSource] | None" = None
    """Reads the same bytes in another way, even if they came through a pipe."""

    def editor(self, file: int, out: Path) -> Writer | None:
        """What edits the file as it stands, if the name `out` suits it."""
        return None

    def original(self, file: int) -> Original | None:
        """The file's bytes, if its values alone would not give it back."""
        return None

    def stored_as(self, file: int, out: Path) -> tuple[str, Record]:
        """The format to write its values in, and what is to be kept of how they were stored."""
        return format_of(out), {}

    @property
    def holds_more(self) -> bool:
        """Whether the files have more than the table, such as a title or other sheets."""
        return False


def files_in(given: str) -> tuple[Path, list[Path]]:
    """The files of a folder or a glob in natural order, and the folder that holds them all."""
    path = Path(given).expanduser().absolute()
    if path.is_dir():
        if not (found := _parts_under(path)):
            _refuse_versioned([path])
            raise InputError(f'The folder "{given}" holds no table.')
    else:
        pattern = os.path.expanduser(given)  # noqa: PTH111
        matches = [Path(each).absolute() for each in glob.glob(pattern, recursive=True)]  # noqa: PTH207
        found = [each for each in matches if _is_part(each)]
        if not found:
            found = [part for each in matches if each.is_dir() for part in _parts_under(each)]
        if not found:
            raise InputError(no_file(given))
        path = Path(os.path.commonpath([each.parent for each in found]))
    _refuse_versioned(
        {folder for each in {file.parent for file in found} for folder in (each, *each.parents)}
    )
    return path, sorted(_each_once(found), key=_natural)


def _parts_under(folder: Path) -> list[Path]:
    """Links are followed, except those that lead back up."""
    found: list[Path] = []
    for place, folders, names in os.walk(folder, followlinks=True):
        here = Path(place)
        above = {each.resolve() for each in (here, *here.parents)}
        folders[:] = [n for n in folders if not (_is_hidden(n) or (here / n).resolve() in above)]
        found += filter(_is_part, map(here.joinpath, names))
    return found


def _each_once(files: Sequence[Path]) -> list[Path]:
    """A link such as `latest` beside the partition that it names adds no rows."""
    ways: dict[Path, list[Path]] = {}
    for file in sorted(files, key=_natural):
        ways.setdefault(file.resolve(), []).append(file)
    return [min(paths, key=_links) if paths[1:] else paths[0] for paths in ways.values()]


def _links(path: Path) -> int:
    return sum(map(Path.is_symlink, (path, *path.parents)))


def _refuse_versioned(folders: Iterable[Path]) -> None:
    """Such a table keeps deleted and replaced files beside the live ones."""
    for folder in sorted(folders):
        for kind, (sign, advice) in VERSIONED.items():
            if next(folder.glob(sign), None):
                raise InputError(
                    f'"{folder}" is {kind} table, whose files include deleted rows. {advice}'
                )


def _is_hidden(name: str) -> bool:
    """Such as .DS_Store, Spark's _SUCCESS and the lock file of an open workbook."""
    return name.startswith((".", "_", "~$"))


def _is_part(path: Path) -> bool:
    return not (_is_hidden(path.name) or path.name.endswith(CHANGE_LOG) or path.is_dir())


def _natural(path: Path) -> list[str | int]:
    """So that part-2 comes before part-10."""
    pieces = re.split(r"([0-9]+)", str(path))
    return [*(int(piece) if at % 2 else piece for at, piece in enumerate(pieces)), 0, str(path)]


def check_names(files: Mapping[str, Sequence[str]]) -> None:
    (first, expected), *others = files.items()
    for file, names in others:
        if list(names) == list(expected):
            continue
        lacking, extra = (
            [f'"{name}"' for name in ours if name not in theirs]
            for ours, theirs in ((expected, set(names)), (names, set(expected)))
        )
        faults = [
            f"{verb} {listed(some)}" for verb, some in (("lacks", lacking), ("adds", extra)) if some
        ]
        raise InputError(
            f"{file} does not have the columns of {first}: it "
            f"{' and '.join(faults) or 'has them in another order'}."
        )


def check_types(files: Mapping[str, Mapping[str, object]]) -> None:
    """Each file gives the types of those columns whose type it shows."""
    seen: dict[str, tuple[str, object]] = {}
    for file, types in files.items():
        for name, dtype in types.items():
            first, expected = seen.setdefault(name, (file, dtype))
            if dtype != expected:
                raise InputError(
                    f'Column "{name}" holds {dtype} in {file}, but {expected} in {first}. '
                    "The parts of a table must have the same types."
                )
