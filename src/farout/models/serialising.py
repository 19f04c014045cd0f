"""farout's dataclasses as JSON and arrays, and back, with no code for any one of them.

A record is saved under its tag. Reading builds nothing but tagged classes, and only where a field's
annotation asks for that class, so a file cannot make it run anything else. A field that the file
lacks takes its default, so a class can gain fields without a new format.
"""

import math
import types
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from farout.arrays import Array, frozen
from farout.errors import OutputError
from farout.models.tags import class_of, tag_of


def flattened(value: Any, arrays: dict[str, Array]) -> Any:
    """The value as JSON, with its arrays moved into `arrays`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"number": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray):
        name = str(len(arrays))
        arrays[name] = np.asarray(value, order="C")
        return {"array": name}
    kind: Any = type(value)
    if tag := tag_of(kind):
        parts = {field: flattened(getattr(value, field), arrays) for field in _fields(kind)}
        return {"tag": tag, "fields": parts}
    if isinstance(value, Mapping):
        return {"mapping": {key: flattened(each, arrays) for key, each in value.items()}}
    if kind in (tuple, list):
        return [flattened(each, arrays) for each in value]
    raise OutputError(f"A model file holds only farout's own classes, not {kind.__name__}.")


def rebuilt(plain: Any, kind: Any, arrays: Mapping[str, Array]) -> Any:
    """The value of type `kind` that `flattened` wrote. Raises ValueError if it is not one."""
    origin, arguments = _parts(kind)
    if origin in (Union, types.UnionType):
        return _any_of(plain, arguments, arrays)
    match plain:
        case {"array": str(name)} if origin is np.ndarray and name in arrays:
            return _typed(arrays[name], arguments)
        case {"tag": str(tag), "fields": dict(parts)} if isinstance(origin, type):
            return _record(tag, parts, origin, arrays)
        case {"mapping": dict(parts)} if origin in (Mapping, dict):
            return {key: rebuilt(each, arguments[1], arrays) for key, each in parts.items()}
        case {"number": "inf" | "-inf" | "nan"} if origin is float:
            return float(plain["number"])
        case list() if origin is Sequence or (origin is tuple and arguments[-1] is ...):
            return tuple(rebuilt(each, arguments[0], arrays) for each in plain)
        case list() if origin is tuple:
            return tuple(rebuilt(*pair, arrays) for pair in zip(plain, arguments, strict=True))
        case str() | int() if origin is Literal and plain in arguments:
            return plain
        case None | str() | int() | float() if type(plain) is origin:
            return plain
        case int() if origin is float:
            return plain
    raise ValueError(f"a value is not of type {getattr(kind, '__name__', kind)}")


def _parts(kind: Any) -> tuple[Any, tuple[Any, ...]]:
    """A type's origin and arguments, seen through an alias such as NumPy's NDArray."""
    origin = get_origin(kind) or kind
    if hasattr(origin, "__value__"):
        return _parts(origin.__value__[get_args(kind)] if get_args(kind) else origin.__value__)
    return origin, get_args(kind)


def _any_of(plain: Any, kinds: tuple[Any, ...], arrays: Mapping[str, Array]) -> Any:
    errors = []
    for kind in kinds:
        try:
            return rebuilt(plain, kind, arrays)
        except ValueError as error:
            errors.append(error)
    raise errors[0]


def _typed(array: Array, arguments: tuple[Any, ...]) -> Array:
    (scalar,) = (get_args(arguments[1]) if arguments else ()) or (Any,)
    if get_origin(scalar) is None and scalar is not Any and not np.issubdtype(array.dtype, scalar):
        raise ValueError(f"an array holds {array.dtype}, not {scalar.__name__}")
    return frozen(array).reshape(array.shape)


def _record(tag: str, parts: dict[str, Any], base: type, arrays: Mapping[str, Array]) -> Any:
    kind: Any = class_of(tag)
    if kind is None or not issubclass(kind, base):
        raise ValueError(f"{tag!r} is not a kind of {base.__name__}")
    hints = _fields(kind)
    if unknown := parts.keys() - hints.keys():
        raise ValueError(f"{tag!r} has no field {min(unknown)!r}, unless a newer farout added it")
    return kind(**{field: rebuilt(each, hints[field], arrays) for field, each in parts.items()})


@cache
def _fields(kind: Any) -> dict[str, Any]:
    """The type of each field that a dataclass or named tuple is made from."""
    names = (
        [each.name for each in fields(kind) if each.init] if is_dataclass(kind) else kind._fields
    )
    hints = get_type_hints(kind)
    return {name: hints[name] for name in names}
