"""What a user can say about a file, where looking at it is not enough."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from farout.errors import OptionError
from farout.tables.notation import Notation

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
    notations: Mapping[str, Notation] = field(default_factory=dict, compare=False)
    """Nor this: how a model's columns were written."""
    code_page: str | None = field(default=None, compare=False)
    """Nor this: that of a model's file, which a few new rows have too few letters to show."""

    def totals(self, treated: str) -> list[str]:
        """The columns under which a model's rows of totals were "read" or "skipped"."""
        return [name for name, known in self.notations.items() if known.totals == treated]

    @property
    def numbers(self) -> list[str]:
        """The columns that a model knows to hold quantities, however many cells are words."""
        return [
            name
            for name, known in self.notations.items()
            if known.family in ("numbers", "durations") and not known.open
        ]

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
        return {name: value for name, value in asdict(self).items() if value not in (None, (), {})}

    @classmethod
    def of_given(cls, given: Mapping[str, Any]) -> "Reading":
        notations = {
            name: Notation(**each | {key: tuple(each[key]) for key in ("formats", "missing")})
            for name, each in given.get("notations", {}).items()
        }
        return cls(**{**given, "notations": notations})


BY_LOOKING = Reading()
"""No word on how to read a file."""
