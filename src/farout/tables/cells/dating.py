"""The kind of a column of dates: their order, their zone and how fine they are."""

import re

import polars as pl

from farout.tables.cells.dates import UP_TO, date_format, month_first, with_century
from farout.tables.cells.evidence import Evidence
from farout.tables.cells.kinds import Kind

PAST_TWELVE = r"^\s*(?:[0-9]{1,2}[-/])?(?:1[3-9]|[23][0-9])[-/]"
_DAY_LEADS = re.compile(r"(?:1[3-9]|[23]\d)[-/]\d\d?[-/]")
_MONTH_LEADS = re.compile(r"\d\d?[-/](?:1[3-9]|[23]\d)[-/]")
_DAY_FIRST = ("%d/", "%d-%m")
_NANOSECONDS = r"\.[0-9]{6}[0-9]{0,2}[1-9]"
_FAR_YEAR = r"(?:^|[-/. \x00])(?:0[0-9]|1[0-6]|2[2-9]|[3-9][0-9])[0-9]{2}[-/. T]"
"""Nanoseconds since 1970 reach only from 1677 to 2262."""


def date_kind(name: str, column: Evidence) -> Kind:
    """Cells that leave the day, the century or their order open stay text, unless a model has
    read the column as dates."""
    known, sure = column.known, column.known.family == "dates"
    own = (date_format(cell) for cell, _ in column.written if not known.slips)
    formats = tuple(dict.fromkeys(filter(None, own)))
    if not sure and not all("%d" in form and "%Y" in form for form in formats):
        return Kind("dates")
    watch = []
    if any(form.startswith(_DAY_FIRST) for form in formats):
        day_leads, month_leads = (
            any(map(order.match, column.cells)) for order in (_DAY_LEADS, _MONTH_LEADS)
        )
        if day_leads == month_leads:
            watch = [] if day_leads else [PAST_TWELVE]
            month_leads = any(form.startswith("%m") for form in known.formats)
            if not (month_leads or any(form.startswith(_DAY_FIRST) for form in known.formats)):
                cell = next(c for c, _ in column.written if date_format(c)) if sure else None
                return Kind("dates", counterexample="".join(watch) or None, ambiguous=cell)
        formats = month_first(formats) if month_leads else formats
    zoned = {form.endswith("z") for form in formats}
    if len(zoned) > 1 and not sure:
        return Kind("dates")
    fitted = {form.partition(UP_TO)[0] for form in known.formats}
    new = [form for form in formats if form not in fitted]
    formats = with_century(new, pl.Series(column.cells, dtype=pl.String), name) + known.formats
    if not any(":" in form for form in formats):
        formats = tuple(dict.fromkeys(formats))
        return Kind("dates", pl.Date(), formats=formats, counterexample="|".join([*watch, ":"]))
    days = tuple(re.sub("[ T]%[HI].*", "", form) for form in formats if not form.endswith("z"))
    text = "\0".join(column.cells)
    finer, far = re.search(_NANOSECONDS, text), re.search(_FAR_YEAR, text)
    watch += [] if finer and far else [_FAR_YEAR if finer else _NANOSECONDS]
    zone = known.zone if sure else "UTC" * (True in zoned)
    dtype = pl.Datetime("ns" if finer and not far else "us", zone or None)
    formats = tuple(dict.fromkeys(formats + days))
    return Kind("dates", dtype, formats=formats, counterexample="|".join(watch) or None)
