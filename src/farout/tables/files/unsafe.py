"""The refusal of an edit that would damage what lies around the table."""

from farout.errors import OutputError


class UnsafeEditError(OutputError):
    """The file cannot be edited as it stands, though its values can be written afresh."""

    def __str__(self) -> str:
        return f"{self.args[0]} Add --values-only to write just the table's values to a new file."
