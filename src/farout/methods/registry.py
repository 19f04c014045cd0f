"""From a method's name and options to the method."""

from dataclasses import fields
from importlib import import_module
from typing import Any

from farout.catalogue import METHODS
from farout.errors import OptionError, hint
from farout.methods.protocol import Method


def method_class(name: str) -> type[Method]:
    if name not in METHODS:
        raise OptionError(f'No method "{name}". {hint(name, METHODS, most=len(METHODS))}')
    module, attribute = METHODS[name]
    found: type[Method] = getattr(import_module(f"farout.methods.{module}"), attribute)
    return found


def resolve(method: Method | str, options: dict[str, Any] | None = None) -> Method:
    """A method from its name and options, or one that is already made."""
    if isinstance(method, Method):
        if options:
            raise OptionError(f"Give {', '.join(options)} to {type(method).__name__}(...) itself.")
        return method
    if not isinstance(method, str):
        raise OptionError(f"A method is a name or an object such as farout.IQR(), not {method!r}.")
    chosen = method_class(method.strip().lower())
    known = [each.name for each in fields(chosen)]
    for name in options or ():
        if name not in known:
            takes = f"It takes {', '.join(known)}." if known else "It takes none."
            raise OptionError(f'The {chosen.name} method has no option "{name}". {takes}')
    return chosen(**options or {})
