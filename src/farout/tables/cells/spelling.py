"""What one cell's text says: a number with its separators and unit, or nothing."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from farout.tables.cells.garbling import same_bytes, ungarbled

MISSING_TEXT = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "NaN", "nan", "\\N", "-")
MISSING = frozenset(
    (*MISSING_TEXT, "na", "n.a.", "N.A.", "#NA", "Null", "None", "none", "NAN", "NaT", "missing")
) | {"--", "---", "\u2013", "\u2014", "\u2212", ".", "..", "?"}
"""Among numbers and dates. In text, "None" or "?" may well be an answer."""
MARK = re.compile(
    r"^(?:#(?:DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)|[<>≤≥]=? ?[^\s0-9]?[0-9.,]+ ?\S*"
    r"|[^\s\w]?[0-9][0-9.,]* ?\+(?: ?[^\s0-9]+)?|[*†‡…]+|\([A-Z]{1,2}\)|\[[a-z]\]"
    r"|(?i:n\.?d\.?|bdl|<? ?(?:lo[dq]|m?dl)|trace|suppressed))$"
)
"""What stands in for a number: a failed formula, or a result that is beyond a limit or withheld.
Marks are reported, but never make a column text."""

MINUS = "-\u2212\u2013"
_SPACES = " \u00a0\u202f\u2009"
_GROUP_MARKS = _SPACES + "'\u2019"
"""Besides whichever of the point and the comma is not the decimal mark."""
_PADDING = _SPACES + "\t\r"
_SIGNS = f"{MINUS}+(){_PADDING}"

CURRENCY = re.compile(
    r"[^\W\d_]{0,3}[$¢£¤¥₠-₿]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN"
    r"|ZAR|(?:kr|Fr|Rs)\.?|zł|Kč"
)
KNOWN_UNIT = re.compile(
    r"[%‰]|°.?|(?:deg ?)?[CFK]|[kcmµμund]?(?:m|g|l|L|s|mol)[23²³]?"
    r"|[kMGmh]?(?:W|Wh|V|A|Hz|Pa|J|N|B|bar|cal)|h|hrs?|min|sec|in|ft|lbs?|oz|mph|mpg|rpm|pp[mb]|psi"
    r"|mmHg|pcs|t|(?:year|month|week|day|hour|minute|second|unit|count)s?|percent|[^\s/]+/[^\s/]+"
    rf"|{CURRENCY.pattern}"
)
_SAME_UNITS = {"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "lbs": "lb", "kgs": "kg"}
BOUND = r"^[<>≤≥]|[0-9] ?\+"
"""What tells a cell such as >5000 or 12+ from the other unread ones."""
SIDE = r"(?i)^([cd]r)\.?\s+|\s*([cd]r)\.?$"
"""Credit or debit, which accounts write instead of a sign."""
_SIDE = re.compile(SIDE)
# Before a number, any other short text is a unit only if it cannot start a code or a label, as in
# A12 or Lot 7: a sign or one letter beyond ASCII, or else letters before an amount with cents.
_PREFIX = re.compile(r"(?=.*[^\0-\x7f])(?:.|(?=.*[\W¹²³])[^\0-\x7f]{2,4})|[\u00c2\u0412].")
_LETTERS = re.compile(r"(?![vV]$)[^\W\d_]{1,3}\.?")
_AMOUNT = re.compile(r"[0-9][.,][0-9]{2}")
# A letter or any sign beyond ASCII, but for fractions and dashes, which change the number.
_SYMBOL = rf"(?:[A-Za-z]|[^\0-\x7f\d\s¼-¾⅐-⅞{MINUS[1:]}])"
_WORD = rf"(?!(?:st|nd|rd|th|or|and|to)\b){_SYMBOL}(?:{_SYMBOL}|/){{0,11}}(?:(?<=[mst])[23])?\.?"
_UNIT = re.compile(rf"%|{_WORD}(?:\s{_WORD})?")
_PARTS = re.compile(
    rf"([^0-9]*?)((?:[0-9](?:[0-9.,{_GROUP_MARKS}]*[0-9])?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?)(.*)"
)
_PLAIN = re.compile(r"(-?)([0-9]{1,99}(?:\.[0-9]{1,99})?)")
LETTER = re.compile("[A-Za-z]")
"""Far quicker to seek than a word, so it spares searching plain numbers."""
_NO_CENTS = re.compile(rf"(?<=[0-9][.,])[{MINUS}]{{1,2}}(?![0-9])")
_INFINITY = re.compile(r"[-+]?inf(?:inity)?", re.IGNORECASE)


def digits_pattern(decimal: str) -> str:
    """A number without sign or unit. Thousands may be grouped, also in the Indian way."""
    group = f"[{',' if decimal == '.' else '.'}{_GROUP_MARKS}]"
    indian = "|(?:,[0-9]{2})+,[0-9]{3}" if decimal == "." else ""
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{group}[0-9]{{3}})+{indian})"
    fraction = rf"(?:[{decimal}][0-9]*)?"
    plain = rf"(?:[0-9]+{fraction}|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    no_cents = rf"(?:{grouped}|[0-9]+)[{decimal}][{MINUS}]{{1,2}}"
    return f"(?:{grouped}{fraction}|{plain}|{no_cents})"


def signed_pattern(digits: str, unit: str) -> str:
    """The digits with a sign or parentheses, and perhaps the unit on either side."""
    gap, sign = f"[{_PADDING}]*", f"[{MINUS}+]?"
    mark = f"{gap}(?:{unit})?{gap}"
    return (
        rf"(?:{gap}{sign}{mark}{digits}{mark}|{mark}{sign}{digits}{mark}|{mark}{digits}{mark}-{gap}"
        rf"|{mark}\({mark}{digits}{mark}\){mark})"
    )


_DIGITS = {decimal: re.compile(digits_pattern(decimal)) for decimal in ".,"}
_SIGNED = signed_pattern("0", "u")


class Spelling(NamedTuple):
    before: str
    digits: str
    after: str
    unit: str
    decimals: str
    """The decimal marks under which the digits are a number: both, for 12 and for 1,234."""
    side: str = ""
    """CR or DR, which `before` or `after` then holds."""

    def is_negative(self, minus: str = "DR") -> bool:
        signed = any(sign in self.before + self.after for sign in MINUS + "(")
        return signed or self.side == minus != ""


def spelling_of(cell: str, prefix: str = "") -> Spelling | None:
    """The parts of a number, or None for any other text. Accounts write a dash for zeros, as in
    `$ -` and `12.-`. `prefix` is known to be a unit."""
    if plain := _PLAIN.fullmatch(cell):
        return Spelling(plain[1], plain[2], "", "", _decimals(plain[2]))
    cell = ungarbled(cell)
    if (side := _SIDE.search(cell)) and (bare := _spelling(_SIDE.sub("", cell, 1), prefix)):
        before, after = (side[0], "") if side[1] else ("", side[0])
        return bare._replace(
            before=before + bare.before, after=bare.after + after, side=(side[1] or side[2]).upper()
        )
    return _spelling(cell, prefix)


def _spelling(cell: str, prefix: str) -> Spelling | None:
    if cell.count("-") == 1 and CURRENCY.fullmatch(unit := cell.replace("-", "").strip()):
        return Spelling("", "0", "", unit, ".,")
    cell = _NO_CENTS.sub("00", cell)
    if len(cell) > 400 or not (parts := _PARTS.fullmatch(cell)):
        return Spelling("", "inf", "", "", ".,") if _INFINITY.fullmatch(cell) else None
    before, digits, after = parts.groups()
    if after == "." and digits.isdecimal():
        digits, after = digits + after, ""
    decimals = _decimals(digits)
    leading, trailing = before.strip(_SIGNS), after.strip(_SIGNS)
    unit = leading or trailing
    fits = (leading == prefix or _is_prefix(leading, digits)) if leading else _UNIT.fullmatch(unit)
    if unit and not (fits or CURRENCY.fullmatch(unit)):
        return None
    outline = f"{before}0{after}".replace(unit, "u", 1) if unit else f"{before}0{after}"
    if not decimals or not re.fullmatch(_SIGNED, outline):
        return None
    return Spelling(before, digits, after, unit, decimals)


def _decimals(digits: str) -> str:
    return "".join(mark for mark, pattern in _DIGITS.items() if pattern.fullmatch(digits))


def _is_prefix(text: str, digits: str) -> bool:
    amount = _LETTERS.fullmatch(text) and _AMOUNT.search(digits)
    return bool(amount or (_PREFIX.fullmatch(text) and text not in "≤≥≈±№§"))


def same_unit(one: str, other: str) -> bool:
    # Case tells milli from mega, and little else.
    folded = (each if each[:1] in "mM" and len(each) < 4 else each.lower() for each in (one, other))
    ours, theirs = (_SAME_UNITS.get(each, each) for each in folded)
    return bool(one and other) and (same_bytes(one, other) or same_bytes(ours, theirs))


def may_scale(unit: str) -> bool:
    """Whether a number means something else without this unit, as with 12% and 5k."""
    return len(unit) == 1 and unit in "%‰kKMbB"


_LEADING_ZERO = re.compile(r"0(?<![0-9.,]0)")
_OUTLINE = bytes.maketrans(b"0123456789\x01", b"99999999990")


def examples(cells: Sequence[str]) -> list[tuple[str, int]]:
    """One cell for each way of writing, with how many are written so, commonest first.

    Cells that differ only in their digits are written the same way, unless one has a leading zero.
    """
    text = _LEADING_ZERO.sub("\x01", "\0".join(cells))
    outlines = text.encode().translate(_OUTLINE).split(b"\0") if cells else []
    if len(outlines) != len(cells):
        return Counter(cells).most_common()
    example = dict(zip(outlines, cells, strict=True))
    return [(example[outline], count) for outline, count in Counter(outlines).most_common()]
