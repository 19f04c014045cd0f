"""A small table in which every name and cell looks like markup or a formula."""

import polars as pl

COLUMN = "$\\a$ <img src=x onerror=alert(1)>"
CELL = "</script><b id=bold>{{7*7}} $x^$ &amp;'\""
FILE = "<i>$_$ & 'co'.csv"
NOTE = '<u>note</u> "$1"'


def write(folder):
    """One value, 900, is an outlier by the IQR in its group."""
    values = [*range(10, 22), 900]
    pl.DataFrame({"kind": [CELL] * 13, COLUMN: values}).write_csv(folder / FILE)
    return folder / FILE
