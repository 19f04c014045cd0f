"""The columns of a table, each with its role."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from farout.caching import cached_property
from farout.errors import ColumnError, hint

Role: TypeAlias = Literal["measure", "flag", "category", "identifier", "date", "text"]
ROLES: tuple[Role, ...] = get_args(Role)


@dataclass(frozen=True)
class Column:
    name: str
    role: Role
    levels: tuple[str, ...] = ()
    """The values of a category, or of a flag that is not a number. Their positions code them."""
    running: bool = False
    """A running number, such as a year: an identifier that may predict a measure."""
    formats: tuple[str, ...] = ()
    """How a date is spelled, if its cells are text or digits such as 20231231."""
    holds: str = ""
    """What a column of numbers holds instead of quantities, such as "clock times"."""
    scaled: bool = False
    """Whether its 830K is 830,000. Only models without notations say so here."""


@dataclass(frozen=True)
class Layout:
    """Columns in order. Methods refer to a column by its position in their layout."""

    columns: tuple[Column, ...]
    table: str = "the table"
    """What messages call the table."""

    def __len__(self) -> int:
        return len(self.columns)

    def __iter__(self) -> Iterator[Column]:
        return iter(self.columns)

    def __getitem__(self, position: int) -> Column:
        return self.columns[position]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def measures(self) -> list[str]:
        return [column.name for column in self.columns if column.role == "measure"]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    def having(self, *roles: Role) -> list[int]:
        """The positions of the columns with any of these roles."""
        return [at for at, column in enumerate(self.columns) if column.role in roles]

    def find(self, name: str) -> int:
        """The position of a column that a user named."""
        return self.names.index(match_name(name, self.names, self.table))

    def take(self, positions: Iterable[int]) -> "Layout":
        return Layout(tuple(self.columns[at] for at in positions), self.table)


def match_name(name: object, names: Collection[str], table: str) -> str:
    """The column that a user means, whatever its letter case or surrounding spaces."""
    asked = str(name)
    if asked in names:
        return asked
    alike = [known for known in names if known.strip().casefold() == asked.strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    if alike:
        options = " or ".join(f'"{known}"' for known in alike)
        raise ColumnError(f'"{asked}" could be {options} in {table}. Spell it exactly.')
    raise ColumnError(f'No column "{asked}" in {table}. {hint(asked, names)}')


Names: TypeAlias = str | int | Sequence[str | int] | None


def match_names(asked: Names, names: Collection[str], table: str) -> list[str]:
    """The columns that a user means by one name or several, each once."""
    return list(dict.fromkeys(match_name(name, names, table) for name in as_names(asked)))


def as_names(asked: Names) -> tuple[str, ...]:
    if asked is None:
        return ()
    lone = isinstance(asked, str) or not isinstance(asked, Iterable)
    return (str(asked),) if lone else tuple(map(str, asked))  # type: ignore[arg-type]
