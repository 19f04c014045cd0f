"""Which files a treated table goes to."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from farout.errors import OutputError
from farout.tables.changelog.log import log_beside, previous_log
from farout.tables.changelog.publishing import refuse_as_folder
from farout.tables.files.atomic import refuse_inputs, refuse_unwritable
from farout.tables.files.formats import FORMATS, extension, zipped
from farout.tables.files.parts import FileSource
from farout.tables.files.stores import DELTA_LOG, placed
from farout.tables.files.writer import Writer
from farout.tables.source import Source
from farout.tables.writing.choice import Choice, Keys
from farout.threads import Mapper


class Output(NamedTuple):
    name: str
    parts: range
    """Which of the source's parts the file holds."""
    writer: Writer


class Destination(NamedTuple):
    outputs: list[Output]
    folder: bool
    origins: Sequence[str | None]
    """The file that each part is from, if the table is a folder or glob."""
    notes: list[str]


def plan_outputs(
    source: Source,
    out: Path,
    values_only: bool,
    keys: Keys,
    mapper: Mapper | None,
    ranges: bool = True,
) -> Destination:
    """Decide what to write, or raise. Without a mapper no rows are read, and the writers are not
    fit for use. Without `ranges`, an index that is stored as a range becomes a column in every
    file, as it must in any that loses rows."""
    root = source.folder if isinstance(source, FileSource) else None
    origins = [_under(root, part.path) for part in source.parts]
    folder = root is not None and (out.is_dir() or not _names_a_table(out))
    _refuse_bad_place(source, out, folder)
    runs = [list(run) for _, run in groupby(range(len(origins)), origins.__getitem__)]
    files = [range(run[0], run[-1] + 1) for run in runs]
    choice, outputs = Choice(source, folder, values_only, keys, mapper, ranges), []
    for at, parts in enumerate(files if folder else [range(len(origins))]):
        name = str(origins[parts[0]]) if folder else out.name
        file = at if parts == files[at] else None
        outputs.append(Output(name, parts, choice.writer(file, Path(name))))
    _refuse_joining_input(source, [out / each.name if folder else out for each in outputs])
    return Destination(outputs, folder, origins, choice.notes)


def refuse_bad_output(source: Source, out: str | Path, values_only: bool) -> None:
    """What `plan_outputs` would raise, before any work is done."""
    with placed(out, getattr(source, "mirror", None)) as (mirror, place):
        if mirror:
            mirror.mark_delta_above(place)
        plan_outputs(source, place, values_only, keys=tuple, mapper=None)


def _under(root: Path | None, file: Path | None) -> str | None:
    return file.relative_to(root).as_posix() if root and file else None


def _names_a_table(out: Path) -> bool:
    return extension(out) in FORMATS or zipped(out)


def _refuse_bad_place(source: Source, out: Path, folder: bool) -> None:
    log = log_beside(out)
    for path in (out, log, previous_log(log)):
        refuse_inputs(path, source)
    refuse_unwritable(log)
    if lake := next((each for each in log.absolute().parents if (each / DELTA_LOG).is_dir()), None):
        raise OutputError(f'"{out}" would lie inside the Delta table "{lake}". Write it elsewhere.')
    if not folder:
        refuse_unwritable(out)
        return
    refuse_as_folder(out)
    for file in {part.path for part in source.parts if part.path is not None}:
        if out.resolve() in file.resolve().parents:
            raise OutputError(f'"{out}" holds the input, and farout never writes over that.')


def _refuse_joining_input(source: Source, files: list[Path]) -> None:
    """The next run would read the output as more rows of the table."""
    if not isinstance(source, FileSource) or source.folder is None:
        return
    given = (source.mirror.place if source.mirror else Path)(source.name).expanduser().resolve()
    for file in map(Path.resolve, files):
        if given.is_dir():
            inside = given in file.parents
        else:
            deep = "**" in given.parts and fnmatchcase(str(file), str(given).replace("**/", ""))
            inside = deep or any(place.match(str(given)) for place in (file, *file.parents))
        if inside:
            raise OutputError(
                f'"{file}" would lie among the parts of "{source.name}", and be read as one of '
                "them. Write it somewhere else."
            )
