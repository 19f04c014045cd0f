"""The cleaned table from the page: the very one that `clean --decisions` writes."""

from itertools import count
from pathlib import Path

from farout.result import Result
from farout.tables.changelog.log import log_beside
from farout.tables.files.formats import FORMATS, extension, zipped
from farout.tables.writing.treated import Written


def export(result: Result, decisions: Path, folder: Path) -> Written:
    """Writes the table and its change log into a folder, under a name that is not yet taken."""
    cleaned = Result(result.prepared, result.fitted, decisions).clean()
    stem, suffix = _name_parts(result)
    names = (f"{stem}.clean{'' if copy == 1 else f'-{copy}'}{suffix}" for copy in count(1))
    paths = (folder / name for name in names)
    return cleaned.write(next(p for p in paths if not (p.exists() or log_beside(p).exists())))


def _name_parts(result: Result) -> tuple[str, str]:
    """The input's stem, and its extension if that names a format that can be written."""
    paths = list(dict.fromkeys(part.path for part in result.table.source.parts))
    if (path := paths[0]) is None:
        return "table", ".csv"
    suffix = extension(path) + ".gz" * zipped(path)
    stem = path.name[: len(path.name) - len(suffix)] if len(paths) == 1 else "table"
    return stem, suffix if extension(path) in FORMATS else ".csv"
