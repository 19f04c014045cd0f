"""How a source spells the values that it holds as text."""

from collections.abc import Mapping

from farout.tables.cells.numbers import NumberStyle
from farout.tables.source import Source, is_quantity
from farout.tables.written import kinds_of


def styles_of(source: Source) -> Mapping[str, NumberStyle]:
    kinds = kinds_of(source.parts[0])
    return {name: kind.style for name, kind in kinds.items() if is_quantity(kind.dtype)}
