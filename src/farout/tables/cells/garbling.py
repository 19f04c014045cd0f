"""Signs that a wrong guess of the encoding has turned into other characters."""

from collections.abc import Sequence

CODE_PAGES = ("cp1250", "cp1251", "cp1252", "cp1254")
GARBLED = {
    sign.encode().decode(page, "replace"): sign
    for sign in "\u2212\u2013\u00a0\u202f\u2009"
    for page in CODE_PAGES
}
"""The minus signs and the spaces that numbers have, as their UTF-8 reads in a code page."""


def ungarbled(cell: str) -> str:
    for garbled, sign in () if cell.isascii() else GARBLED.items():
        cell = cell.replace(garbled, sign)
    return cell


def garbling(cells: Sequence[str]) -> dict[int, str]:
    """For `str.translate`: the signs as these cells have them."""
    text = "\0".join(cells)
    return {ord(sign): garbled for garbled, sign in GARBLED.items() if garbled in text}


def same_bytes(one: str, other: str) -> bool:
    """Whether two texts may be one that was read in two encodings, as £ and Ł."""
    ours, theirs = (
        {
            data
            for page in ("utf-8", *CODE_PAGES)
            if (data := text.encode(page, "replace")).count(b"?") == text.count("?")
        }
        for text in (one, other)
    )
    return "\ufffd" in one + other or not ours.isdisjoint(theirs)
