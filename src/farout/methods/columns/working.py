"""Pieces of the working that `--steps` prints."""

from collections.abc import Iterator, Mapping

import numpy as np

from farout.arrays import Floats
from farout.methods.columns.quartiles import FIRST_QUARTILE, Quartiles
from farout.text import number

# A longer list shows only its ends.
MOST_SHOWN = 40


def shown(values: Floats) -> str:
    if len(values) > MOST_SHOWN:
        ends = MOST_SHOWN // 5
        between = f", ... {len(values) - 2 * ends:,} more ..., "
        return between.join([shown(values[:ends]), shown(values[-ends:])])
    return ", ".join(number(value, 10) for value in values) or "none"


def spelled(limits: Mapping[str, float]) -> dict[str, str]:
    return {name: number(value, 8) for name, value in limits.items()}


def quartile_steps(
    values: Floats, limits: Mapping[str, float], definition: Quartiles
) -> Iterator[tuple[str, str]]:
    count, said = len(values), spelled(limits)
    yield "Median", said["median"]
    if definition in ("halves", "hinges"):
        half = count // 2 if definition == "halves" else (count + 1) // 2
        yield "Lower half", shown(values[:half])
        yield "Q1", f"median of the lower half = {said['q1']}"
        yield "Upper half", shown(values[-half:])
        yield "Q3", f"median of the upper half = {said['q3']}"
    else:
        first = float(FIRST_QUARTILE[definition](np.array(count))) + 1
        yield "Q1", f"at position {number(first, 12)} of {count} = {said['q1']}"
        yield "Q3", f"at position {number(count + 1 - first, 12)} of {count} = {said['q3']}"
    if limits["q1"] == limits["q3"]:
        yield "IQR", f"Q3 - Q1 = 0, so {said['iqr']} stands in"
    else:
        yield "IQR", f"Q3 - Q1 = {said['q3']} - {said['q1']} = {said['iqr']}"


def interval_steps(
    limits: Mapping[str, float], centre: str, reach: float, spread: str
) -> Iterator[tuple[str, str]]:
    said = spelled(limits)
    yield "Lower limit", f"{said[centre]} - {number(reach)} x {said[spread]} = {said['low']}"
    yield "Upper limit", f"{said[centre]} + {number(reach)} x {said[spread]} = {said['high']}"


def moment_steps(values: Floats, limits: Mapping[str, float]) -> Iterator[tuple[str, str]]:
    count, said = len(values), spelled(limits)
    squares = number(limits["std"] ** 2 * (count - 1), 8)
    yield "Mean", f"{number(float(values.sum()), 10)} / {count} = {said['mean']}"
    yield (
        "Std",
        f"sqrt(squared deviations / (n - 1)) = sqrt({squares} / {count - 1}) = {said['std']}",
    )
