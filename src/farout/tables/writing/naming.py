"""The name to suggest for a treated table."""

from farout.tables.files.formats import FORMATS, extension, zipped
from farout.tables.source import Source
from farout.tables.text.source import EditedText


def usual_ending(source: Source) -> str:
    """That of the table's own file if it can be written, or else the nearest that can."""
    path = source.parts[0].path
    if path is not None:
        own, text = extension(path), isinstance(source, EditedText) and source.folder is None
        if own in FORMATS or own == ".xlsm" or (text and own):
            return own + ".gz" * zipped(path)
    return ".xlsx" if hasattr(source, "sheet") else ".csv"
