"""The refusal of an edit that would land on the wrong cell, or damage what lies around it."""

from farout.errors import InputError, OutputError
from farout.tables.files.content import Stored


class UnsafeEditError(OutputError):
    """The file cannot be edited as it stands, though its values can be written afresh."""

    def __str__(self) -> str:
        return f"{self.args[0]} Add --values-only to write just the table's values to a new file."


def refuse_changed(stored: Stored, stamp: tuple[int, int]) -> None:
    if stored.stamp() != stamp:
        raise InputError(f"{stored.name} has changed since it was read. Run this again.")
