"""Each column's kind, guessed from a sample of its cells."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from statistics import median

import polars as pl

from farout.tables.cells.dates import date_format
from farout.tables.cells.dating import date_kind
from farout.tables.cells.durations import DURATION, DurationStyle
from farout.tables.cells.evidence import Evidence
from farout.tables.cells.garbling import garbling
from farout.tables.cells.kinds import Kind
from farout.tables.cells.meaning import meaning_of, named_as_key, words_in
from farout.tables.cells.numbers import NumberStyle, style_of
from farout.tables.cells.patterns import Counts
from farout.tables.cells.rows import amount
from farout.tables.cells.scaled import ScaledStyle
from farout.tables.cells.spelling import MISSING_TEXT, spelling_of
from farout.tables.files.options import Reading
from farout.tables.notation import UNKNOWN, Family, Notation
from farout.tables.source import as_floats
from farout.text import listed

Sample = Mapping[str, Sequence[str]]
"""Some cells of each column, without padding."""

_PADDED = r"^\s*0[0-9]+\s*$"
_MARKED = r"[0-9][.,][0-9]"
_TELLING_MARK = (
    r"[.,][0-9]{1,2}(?:[^0-9]|$)|[.,][0-9]{4}|(?:^|[^0-9.,])0[.,]|[0-9]{4}[.,]|[.,].*[.,]"
)
_BELOW_THOUSAND = r"^[^0-9.,]*[1-9][0-9]{1,2}[^0-9.,]*$"
# Numbers of one length, at least this, a minority of them with a leading zero, are like postcodes.
CODE_DIGITS = 5
# So few padded numbers, all of which recur, are the levels of a category.
FEW_CODES = 4
_CLOCK_WORDS = frozenset(
    "time timestamp clock at in out from to start end begin open close arrival departure arr dep "
    "starts ends begins opens closes opened closed opening closing arrives departs arrived "
    "departed sunrise sunset hour zeit uhrzeit heure hora".split()
)
_REGION = re.compile(r"(?i)region|continent|market|territory|geo")
_STATE = re.compile(r"(?i)state|prov|canton|^st$")
_LENGTH_WORDS = frozenset(
    "duration elapsed spent worked work total hours lap wait travel sleep race net chip".split()
)


def guess(
    sample: Sample, separator: str, reading: Reading, numbers: Collection[str] = ()
) -> tuple[dict[str, Kind], str | None]:
    """The kinds, and the table's decimal mark if it was given or its columns agree on one.

    The columns in `numbers` are known to hold quantities, whatever else the sample shows. Those
    that are wanted do if they have more than the odd number.
    """
    numbers, wanted = among([*numbers, *reading.numbers], sample), among(reading.wanted, sample)
    decimal = reading.decimal
    columns = {n: Evidence(c, reading.notations.get(n, UNKNOWN)) for n, c in sample.items()}
    sure = {*numbers, *(n for n in wanted if columns[n].partly_numeric)}
    numeric = {name for name, column in columns.items() if name in sure or column.numeric}
    shown = {columns[name].decimal for name in numeric} - {None}
    usual = decimal or (shown.pop() if len(shown) == 1 else None)
    separator = separator if len(columns) > 1 else ""
    kinds = {}
    for name, column in columns.items():
        known = column.known
        if known.family == "text":
            kinds[name] = fitted_text(known)
        elif known.family == "dates":
            kinds[name] = date_kind(name, column)
        elif durations := _duration_kind(name, column, name in numbers or name in wanted):
            kinds[name] = durations
        elif name not in numeric:
            kinds[name] = _other_kind(name, column)
        elif name not in sure and not known.open and (codes := _code_kind(name, column)):
            kinds[name] = codes
        elif mark := decimal or column.decimal:
            kinds[name] = _number_kind(column, mark)
        elif usual or separator in (",", ";") or column.undecided(",") or not column.undecided("."):
            kinds[name] = _number_kind(column, _implied_decimal(column, separator, usual))
        else:
            kinds[name] = _pointed_kind(column)
    return kinds, usual


def fitted_text(known: Notation) -> Kind:
    return Kind("text", style=NumberStyle(width=known.width), missing=known.missing)


def among(asked: Collection[str], names: Collection[str]) -> set[str]:
    """The names that were asked for, in any letter case."""
    folded = {name.strip().casefold() for name in asked}
    return {name for name in names if name.strip().casefold() in folded}


def _implied_decimal(column: Evidence, separator: str, usual: str | None) -> str | None:
    """The decimal mark of a column that does not show its own; None if it cannot be told."""
    points, commas = column.undecided("."), column.undecided(",")
    # One 1.372 among many like 1,147 is a slip, and shows nothing.
    points, commas = points * (10 * points > commas), commas * (10 * commas > points)
    if points and commas:
        return None
    if points and separator == ",":
        return None if usual == "," else "."
    if usual or not (points or commas):
        return usual or "."
    # Whole numbers beside several with three digits after the mark: those are thousands.
    whole = sum(n for each, n in column.numbers if each.digits.isdecimal() and each.digits != "0")
    if whole and points + commas >= 3:
        return "," if points else "."
    return None


def _pointed_kind(column: Evidence) -> Kind:
    """For numbers such as 1.310 in a table that shows no decimal mark. The point is a decimal
    one, unless a whole number such as 998 would lie nearer to them if it marked thousands."""
    pointed = median(abs(amount(cell) or 0) for cell in column.cells if "." in cell)
    whole = (abs(amount(cell) or 0) for cell in column.cells if re.match(_BELOW_THOUSAND, cell))
    if any(value > pointed * 1000**0.5 for value in whole):
        return _number_kind(column, None)
    watch = f"{_TELLING_MARK}|{_BELOW_THOUSAND}"
    return replace(_number_kind(column, "."), counterexample=watch, watched=True)


def _duration_kind(name: str, column: Evidence, wanted: bool) -> Kind | None:
    count = sum(count for cell, count in column.written if DURATION.match(cell))
    known = column.known.family == "durations" and count >= column.count
    if not (known or column.mostly(count)):
        return None
    style = DurationStyle.of(name, column.cells, column.missing)
    if known:
        style = replace(style, pair=column.known.pair or style.pair)
        return Kind("durations", pl.Duration("us"), style)
    hours = as_floats(style.parse(pl.Series(column.cells))).drop_nulls().sort() / 3600
    words = words_in(name)
    named = not _CLOCK_WORDS.isdisjoint(words) and _LENGTH_WORDS.isdisjoint(words)
    if named and not wanted and hours[0] >= 0 and hours[-1] <= 24 and hours[len(hours) // 2] >= 5:
        return as_text("it looks like times of day", "durations")
    return Kind("durations", pl.Duration("us"), style)


def _code_kind(name: str, column: Evidence) -> Kind | None:
    """Whole numbers stay text if a number would lose their digits, or the zeros of a code."""
    digits = [(each.digits, count) for each, count in column.numbers]
    if not all(each.isdecimal() for each, _ in digits):
        return None
    long = sum(n for each, n in digits if int(each) > 2**53 and len(each.rstrip("0")) > 15)
    if 10 * long > column.filled:
        keys = named_as_key(name, loosely=True)
        return (
            Kind("numbers") if keys else as_text("its numbers are too long to be exact", "numbers")
        )
    if not (padded := sum(n for each, n in digits if re.match(_PADDED, each))):
        return None
    numbers = pl.Series(name, column.cells).cast(pl.Int64, strict=False)
    seen = Counts.of(numbers.cast(pl.Float64).to_numpy())
    if (len(seen.values) <= FEW_CODES and (seen.counts > 1).all()) or meaning_of(
        numbers, seen, len(numbers)
    ):
        return Kind("numbers")
    lengths = {len(each) for each, _ in digits}
    if len(lengths) == 1 and min(lengths) >= CODE_DIGITS and 2 * padded <= column.count:
        return as_text("some of its cells have a leading zero, as codes do", "numbers")
    return None


def _number_kind(column: Evidence, decimal: str | None) -> Kind:
    style = style_of(column.numbers, decimal or ".", column.unit, column.missing, column.minus)
    style = style.garbled(garbling([cell for cell, _ in column.written]))
    digits = [each.digits for each, _ in column.numbers if style.decimal in each.decimals]
    whole = not re.search(f"[{style.decimal}eEi]", "".join(digits))
    if column.scales:
        style, whole = ScaledStyle(**vars(style), letters=column.scales), False
    kind = Kind("numbers", pl.Int64() if whole else pl.Float64(), style, marks=column.own_marks)
    if decimal is None:
        example = next(each for each in digits if re.search(_MARKED, each))
        return replace(kind, counterexample=_TELLING_MARK, ambiguous=example)
    if not any(re.search(_MARKED, each) for each in digits):
        unpadded = not any(re.match(_PADDED, each) for each in digits)
        return replace(kind, counterexample=f"{_MARKED}|{_PADDED}" if unpadded else _MARKED)
    zeros = bool(re.search(rf"[{decimal}][0-9]+0(?![0-9])", " ".join(column.cells)))
    if style.exponent or column.scales:
        return kind
    return replace(kind, rounded=zeros and style.places >= 2, uneven=zeros and not style.places)


def _other_kind(name: str, column: Evidence) -> Kind:
    written = column.written
    if column.known.family == "true or false" and not written:
        return Kind("true or false", pl.Boolean())
    if not written and not column.marked:
        return Kind("nothing", counterexample=r"\S")
    if column.mostly(sum(count for cell, count in written if cell.lower() in ("true", "false"))):
        return Kind("true or false", pl.Boolean())
    if column.mostly(sum(count for cell, count in written if date_format(cell))):
        return date_kind(name, column)
    if answers := _answers(name, column):
        return Kind("text", missing=tuple(each for each in MISSING_TEXT if each not in answers))
    if column.levels:
        return Kind("text")
    units = sorted({each.unit or "none" for each, _ in column.spellings})
    if 1 < len(units) <= 6 and column.mostly(sum(count for _, count in column.spellings)):
        why = f"it mixes units ({listed(units)})"
        return as_text(why) if column.partly_numeric else Kind("text", note=why)
    if column.partly_numeric and column.count < column.filled:
        numbers = dict(column.numbers)
        return too_wordy(
            next(c for c, _ in written if spelling_of(c, column.prefix) not in numbers)
        )
    return Kind("text")


def _answers(name: str, column: Evidence) -> set[str]:
    """The usual signs for missing that are values here: - beside +, and NA, for Namibia or North
    America, among other such codes."""
    code = "[A-Z]{2,5}" if _REGION.search(name) else "[A-Z]{2}"
    codes = sum(count for cell, count in column.written if re.fullmatch(code, cell))
    answers = {"NA"} if column.mostly(codes) and not _STATE.search(name) else set()
    return answers | {"-" for cell, _ in column.written if cell == "+"}


def as_text(why: str, family: Family = "text") -> Kind:
    return Kind(family, note=f"{why}. To judge its numbers, name it in --columns")


def too_wordy(stray: str) -> Kind:
    return as_text(f'too many of its cells are like "{stray[:40]}"')
