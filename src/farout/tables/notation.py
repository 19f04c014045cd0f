"""What a model keeps of how its columns were read, so that it reads new rows in the same way."""

from dataclasses import dataclass
from typing import Literal

Family = Literal["nothing", "numbers", "durations", "dates", "true or false", "text"]


@dataclass(frozen=True)
class Notation:
    """A few rows cannot show most of this. Whatever is left empty is told from the rows."""

    family: Family = "nothing"
    decimal: str = ""
    unit: str = ""
    scaled: bool = False
    """Whether 830K is 830,000."""
    minus: str = ""
    """Which of CR and DR marks a negative amount."""
    pair: int = 0
    """The seconds in one unit of the second field of 1:23."""
    formats: tuple[str, ...] = ()
    """Of dates."""
    zone: str = ""
    """Of times. Those with offsets have UTC, and without any zone a time is its local clock."""
    missing: tuple[str, ...] = ()
    """What stands for a missing cell in text."""
    width: int = 0
    """The digits of codes such as 02134, if all have as many."""
    from_text: bool = False
    """Whether its text came from a text file or a sheet, and so lost any padding."""
    totals: Literal["", "read", "skipped"] = ""
    """What became of the rows that this column calls Total, if there were several."""
    open: bool = False
    """Whether words may take over from its numbers, as they may among the names of categories."""
    slips: bool = False
    """Whether some cells were written in another way, and so were read as missing. More such cells
    are then slips too, and no sign that the writing has changed."""


UNKNOWN = Notation()
