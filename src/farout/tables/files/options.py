"""What a user can say about a file, where looking at it is not enough."""

from dataclasses import dataclass, field, fields
from typing import Any

from farout.errors import OptionError

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class Reading:
    """How to read a file. Whatever is left at None is worked out from the file."""

    sheet: str | None = field(
        default=None, metadata={"help": "The workbook's sheet, by name or by number from 1."}
    )
    encoding: str | None = field(
        default=None, metadata={"help": "The text's encoding, such as utf-8 or cp1252."}
    )
    separator: str | None = field(
        default=None, metadata={"help": "The character between fields, or tab, or space."}
    )
    decimal: str | None = field(
        default=None, metadata={"help": 'The decimal mark in numbers: "." or ",".'}
    )
    header: int | None = field(
        default=None, metadata={"help": "The line or sheet row of the column names; 0 for none."}
    )
    footer: int | None = field(
        default=None, metadata={"help": "How many rows at the foot are not data, such as totals."}
    )
    wanted: tuple[str, ...] = field(default=(), compare=False)
    """No option of its own: the columns that are to be judged, even if they look like codes."""
    scaled: tuple[str, ...] = field(default=(), compare=False)
    """Nor this: the columns in which 830K is known to be an amount, as a model knows."""

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise OptionError(f'decimal must be "." or ",", not "{self.decimal}".')
        for name, count in (("header", self.header), ("footer", self.footer)):
            if count is not None and (not isinstance(count, int) or count < 0):
                raise OptionError(f"{name} must be a whole number, 0 or more, not {count!r}.")
        if self.separator is not None:
            separator = SEPARATOR_NAMES.get(self.separator, self.separator)
            if len(separator.encode()) != 1 or separator in '"\r\n':
                raise OptionError(
                    f'separator must be one plain character, tab or space, not "{separator}".'
                )
            object.__setattr__(self, "separator", separator)
        if self.encoding is not None:
            try:
                "".encode(self.encoding)
            except LookupError:
                raise OptionError(
                    f'No encoding "{self.encoding}". Common ones are utf-8, utf-16 and cp1252.'
                ) from None

    def given(self) -> dict[str, Any]:
        """The options that were set, in a form that JSON holds."""
        names = ["wanted", "scaled", *(each.name for each in fields(self) if each.metadata)]
        return {n: getattr(self, n) for n in names if getattr(self, n) not in (None, ())}


BY_LOOKING = Reading()
"""No word on how to read a file."""
