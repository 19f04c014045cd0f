"""How a source spells the quantities that it holds as text."""

from collections.abc import Mapping

from farout.tables.cells.numbers import NumberStyle
from farout.tables.cells.survey import SurveyedPart
from farout.tables.frames.native import NativeSource
from farout.tables.partitions import unwrapped
from farout.tables.source import Source, is_quantity


def styles_of(source: Source) -> Mapping[str, NumberStyle]:
    if isinstance(source, NativeSource):
        return source.styles
    if isinstance(part := unwrapped(source.parts[0]), SurveyedPart):
        return {name: kind.style for name, kind in part.kinds.items() if is_quantity(kind.dtype)}
    return {}
