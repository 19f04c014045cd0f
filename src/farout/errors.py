"""The exceptions that farout raises. Each message names the cause and what to do."""

from collections.abc import Iterable


class FaroutError(Exception):
    """The base of every error that is the input's doing; the command exits with status 2."""


class InputError(FaroutError, ValueError):
    """A table or file cannot be read, or holds nothing to judge."""


class EmptyTableError(InputError):
    """A table has no rows."""


class OptionError(FaroutError, ValueError):
    """An option is unknown, out of range or at odds with another."""


class ColumnError(OptionError):
    """A named column is absent or cannot play the part asked of it."""


class OutputError(FaroutError):
    """An output cannot be written safely. Nothing was changed."""


class FormatError(FaroutError, ValueError):
    """A model, change log, decisions or rules file is damaged, or is from a newer farout."""


class MissingExtraError(FaroutError, ImportError):
    """A feature needs a package that the base install leaves out."""

    def __init__(self, feature: str, extra: str, module: str | None = None) -> None:
        """`module` is one that no extra has."""
        lack = f'the "{extra}" extra: install farout[{extra}]'
        super().__init__(
            f"{feature} needs " + (f'"{module}": install it.' if module else f"{lack}.")
        )


def first_line(error: object) -> str:
    """Of a library's message, to end a sentence of ours."""
    return str(error).strip().partition("\n")[0].rstrip(". ")


def hint(word: str, choices: Iterable[str], most: int = 12) -> str:
    """The end of a message about an unknown word: the nearest choice, or the choices."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    if near := get_close_matches(word.casefold(), by_folded, n=1):
        return f'Did you mean "{by_folded[near[0]]}"?'
    shown = ", ".join(list(by_folded.values())[:most])
    return f"Choose from: {shown}{', ...' if len(by_folded) > most else '.'}"
