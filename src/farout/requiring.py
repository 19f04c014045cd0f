"""Checks on the options that a user gives, and on the arrays of a loaded model."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from farout.arrays import Array
from farout.errors import OptionError, hint


def require_between(name: str, value: Any, low: float, high: float = math.inf) -> None:
    """Refuse an option outside the open interval. None, which leaves it to the data, passes."""
    if value is None:
        return
    if isinstance(value, bool) or not isinstance(value, int | float | np.number):
        raise OptionError(f"{name} must be a number, not {value!r}.")
    if not low < value < high:
        span = f"above {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
        raise OptionError(f"{name} must be {span}, not {value}.")


def require_count(name: str, value: Any, least: int = 1, most: float = math.inf) -> None:
    """Refuse an option that is not a whole number in range. None passes."""
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if value is not None and not (whole and least <= value <= most):
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most:,}"
        raise OptionError(f"{name} must be a whole number {span}, not {value!r}.")


def require_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if value not in choices:
        raise OptionError(f'{name} cannot be "{value}". {hint(str(value), choices)}')


def require_shape(array: Array, shape: Sequence[int | None], dtype: type = np.float64) -> None:
    """For `Fitted.check`: refuse an array of another type or shape. None matches any length."""
    if not (
        isinstance(array, np.ndarray)
        and array.dtype == dtype
        and array.ndim == len(shape)
        and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
    ):
        raise ValueError(f"an array is not {np.dtype(dtype)} of shape {tuple(shape)}")


def require_indices(array: Array, count: int, least: int = 0) -> None:
    """For `Fitted.check`: refuse an index that would lead a kernel out of bounds."""
    if array.size and not least <= array.min() <= array.max() < count:
        raise ValueError(f"an index is outside {least} to {count - 1}")
