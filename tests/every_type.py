"""Random columns of every Arrow and pandas type, and of the spellings that text files have."""

import datetime as dt
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

ROWS = 16
WORDS = ["", "NA", " pad ", "007", "=1+1", 'a,"b"', "x\ty", "line\nbreak", "é☃", "20E1", "null"]
NANOSECONDS = 1_700_000_000 * 10**9


def amounts(rng):
    """Whole numbers that any type holds, with one far out."""
    return rng.permutation([*rng.integers(10, 20, ROWS - 1).tolist(), 120]).tolist()


def picks(rng, values):
    return [values[at] for at in rng.permutation(ROWS) % len(values)]


def holed(rng, values):
    values = list(values)
    values[rng.integers(ROWS)] = None
    return values


def typed(kind, make):
    return lambda rng: pa.array(holed(rng, make(rng)), kind)


def among(kind, values):
    return typed(kind, lambda rng: picks(rng, values))


def decimals(places):
    return lambda rng: [
        Decimal(f"{whole}.{''.join(map(str, rng.integers(1, 10, places)))}")
        for whole in amounts(rng)
    ]


def floats(rng):
    return [*(amounts(rng) + rng.random(ROWS)).tolist()[2:], float("nan"), float("inf")]


def ticks(unit, start=0):
    size = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}[unit]
    return lambda rng: [
        (start + n * 10**9 + int(rng.integers(10**9))) // size for n in amounts(rng)
    ]


INTEGERS = [getattr(pa, f"{sign}int{bits}")() for sign in ("", "u") for bits in (8, 16, 32, 64)]
ARROW = {
    **{str(kind): typed(kind, amounts) for kind in INTEGERS},
    "vast": typed(pa.uint64(), lambda rng: [2**63 + n for n in amounts(rng)]),
    "half": lambda rng: pa.array(np.array(amounts(rng), "f2") + np.float16(0.25)),
    "single": typed(pa.float32(), floats),
    "double": typed(pa.float64(), floats),
    "money": typed(pa.decimal128(9, 2), decimals(2)),
    "fine": typed(pa.decimal128(38, 18), decimals(18)),
    "finest": typed(pa.decimal256(60, 30), decimals(30)),
    "bool": among(pa.bool_(), [True, False]),
    "null": lambda rng: pa.nulls(ROWS),
    **{str(k): among(k, WORDS) for k in (pa.string(), pa.large_string(), pa.string_view())},
    **{str(k): among(k, [b"\xff\0", b"a"]) for k in (pa.binary(), pa.large_binary())},
    "binary_view": among(pa.binary_view(), [b"\xff" * 20, b"a"]),
    "fixed_binary": among(pa.binary(2), [b"\xff\0", b"ab"]),
    "uuid": typed(pa.uuid(), lambda rng: [uuid.UUID(int=n).bytes for n in amounts(rng)]),
    **{
        str(kind): among(kind, [dt.date(1, 1, 1), dt.date(2024, 2, 29), dt.date(9999, 12, 31)])
        for kind in (pa.date32(), pa.date64())
    },
    **{f"time {u}": typed(pa.time32(u), ticks(u)) for u in ("s", "ms")},
    **{f"time {u}": typed(pa.time64(u), ticks(u)) for u in ("us", "ns")},
    **{f"lasts {u}": typed(pa.duration(u), ticks(u)) for u in ("s", "ms", "us", "ns")},
    **{
        f"when {unit} {zone}": typed(pa.timestamp(unit, zone), ticks(unit, NANOSECONDS))
        for unit, zone in [
            ("s", None),
            ("ms", "UTC"),
            ("us", None),
            ("us", "+05:30"),
            ("ns", None),
            ("ns", "America/New_York"),
        ]
    },
    "interval": among(pa.month_day_nano_interval(), [(1, 2, 3), (0, -1, 0)]),
    "list": among(pa.list_(pa.int64()), [[], [1, None], [2**60 + 1]]),
    "large_list": among(pa.large_list(pa.binary()), [[], [b"\xff"]]),
    "list_view": among(pa.list_view(pa.string()), [[], ["a", "b"]]),
    "pair": lambda rng: pa.array(picks(rng, [[1.5, 2], [0.1, 3]]), pa.list_(pa.float64(), 2)),
    "record": among(
        pa.struct({"n": pa.int8(), "on": pa.timestamp("us", "+05:30")}),
        [{"n": 1, "on": 10**15}, {"n": None, "on": None}],
    ),
    "map": among(pa.map_(pa.int8(), pa.string()), [[], [(1, "a"), (2, None)]]),
    "union": lambda rng: pa.UnionArray.from_sparse(
        pa.array(picks(rng, [0, 1]), pa.int8()), [pa.array(amounts(rng)), pa.array(["a"] * ROWS)]
    ),
    "category": lambda rng: pa.DictionaryArray.from_arrays(
        pa.array(holed(rng, picks(rng, [2, 0])), pa.int8()), ["S", "M", "L"], ordered=True
    ),
    "coded": lambda rng: pa.array(amounts(rng)).dictionary_encode(),
    "runs": lambda rng: pc.run_end_encode(pa.array(amounts(rng))),
}
NOT_IN_PARQUET = ("interval", "union", "runs")


def objects(values):
    return lambda rng: pd.Series(holed(rng, picks(rng, values)), dtype=object)


def series(dtype, make=amounts):
    return lambda rng: pd.Series(make(rng)).astype(dtype)


def times(rng):
    return pd.Series(pd.to_datetime(ticks("ns", NANOSECONDS)(rng)))


PANDAS = {
    **{kind: series(kind) for kind in ("int8", "uint64", "float16", ">f8", ">i4", "longdouble")},
    **{kind: series(kind, floats) for kind in ("float32", "float64")},
    **{
        kind: series(kind, lambda rng: holed(rng, amounts(rng)))
        for kind in ("Int16", "Float64", "int64[pyarrow]", "Sparse[float]")
    },
    **{kind: series(kind, lambda rng: picks(rng, [True, False])) for kind in ("bool", "boolean")},
    **{kind: series(kind, lambda rng: picks(rng, WORDS)) for kind in ("string", "category")},
    "complex": series("complex128"),
    "naive": times,
    "zoned": lambda rng: times(rng).dt.tz_localize("Europe/Paris"),
    "offset": lambda rng: times(rng).dt.tz_localize("+05:30"),
    "seconds": series("m8[s]"),
    "nanoseconds": series("m8[ns]", ticks("ns")),
    "period": lambda rng: times(rng).dt.to_period("M"),
    "range": lambda rng: pd.Series(pd.interval_range(0, ROWS)),
    "cut": lambda rng: pd.Series(pd.cut(amounts(rng), 3)),
    "decimals": lambda rng: pd.Series(decimals(20)(rng)),
    "numerals": lambda rng: pd.Series([f"${n},000.50" for n in amounts(rng)]),
    "codes": lambda rng: pd.Series([*amounts(rng)[1:], "A17"]),
    "vast": objects([2**70 + 1, 5]),
    "vast and fraction": objects([2**60 + 1, 0.5]),
    "words": objects(WORDS),
    "bytes": objects([b"\xff", b"a"]),
    "lists": objects([[1, 2], []]),
    "records": objects([{"a": 1}, {"b": "x"}]),
    "days": objects([dt.date(1, 1, 1), dt.date(9999, 12, 31)]),
    "days and times": objects([dt.date(2020, 1, 1), dt.datetime(2020, 1, 1, 5, 6)]),
    "zones": objects([pd.Timestamp(NANOSECONDS + 1, tz=zone) for zone in ("UTC", "Asia/Tokyo")]),
    "timestamps": objects([pd.Timestamp(NANOSECONDS + 1)]),
    "deltas": lambda rng: pd.Series([dt.timedelta(minutes=n) for n in amounts(rng)], dtype=object),
}


def as_written(*texts):
    return lambda rng: [(text, text) for text in picks(rng, texts)]


def spelled(text, value):
    return lambda rng: [(text(n), value(n)) for n in amounts(rng)]


TEXT = {
    "whole": spelled(str, int),
    "price": spelled("{}.10".format, lambda n: n + 0.1),
    "pay": spelled("${},000.50".format, lambda n: n * 1000 + 0.5),
    "lasts": spelled("{}:07:30".format, lambda n: dt.timedelta(hours=n, seconds=450)),
    "words": as_written(*WORDS[1:]),
    "country": as_written("NA", "DE", "None"),
    "well": as_written("20E1", "21E1", "22E1"),
    "version": as_written("1.10", "1.1", "1.2"),
    "phone": as_written("+491598091000", "+491598091001"),
    "zip": as_written("01234", "98765"),
    "account": as_written("90071992547409931", "90071992547409933"),
    "at": lambda rng: [
        (t := f"2024-01-31T10:{n % 60:02}:00+05:30", pd.Timestamp(t)) for n in amounts(rng)
    ],
    "exactly": as_written("2024-01-31 10:00:00.123456789"),
    "day": lambda rng: [("2024-02-29", dt.date(2024, 2, 29))] * ROWS,
    "done": lambda rng: picks(rng, [("true", True), ("false", False)]),
    "dose": lambda rng: [*spelled("{}.5".format, lambda n: n + 0.5)(rng)[1:], ("lost", "lost")],
}
"""Each cell's text, and what it means."""
