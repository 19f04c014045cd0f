"""A price that goes from pence to pounds for good, so that either unit may be the right one."""

import polars as pl

POUNDS = [round(20 + at % 7 / 10, 1) for at in range(30)]
PENCE = [float(round(100 * each)) for each in POUNDS]


def in_two_units():
    days = pl.date_range(pl.date(2025, 1, 1), pl.date(2025, 1, 30), eager=True)
    return pl.DataFrame({"day": days, "price": PENCE[:12] + POUNDS[12:]})
