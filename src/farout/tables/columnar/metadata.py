"""What a Parquet or Arrow file says about its table besides the values, such as pandas' index."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

import polars as pl

ARROW_SCHEMA = b"ARROW:schema"
SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
PANDAS = b"pandas"
NAMELESS = "__index_level_0__"
FROM_RANGE = {b"farout": b"range"}
"""Marks the column that stands for an index which the file keeps as a range in its metadata."""


class Range(NamedTuple):
    name: str
    labels: range

    def column(self, start: int, rows: int) -> pl.Series:
        some = self.labels[start : start + rows]
        return pl.int_range(some.start, some.stop, some.step, eager=True).alias(self.name)

    def put_in(self, table: Any, start: int = 0) -> Any:
        """The table with the labels as its first column, for `settled` to find."""
        import pyarrow as pa

        field = pa.field(self.name, pa.int64(), metadata=FROM_RANGE)
        return table.add_column(0, field, self.column(start, table.num_rows).to_arrow())

    @property
    def numbers_rows(self) -> bool:
        return self.name == NAMELESS and self.labels == range(len(self.labels))


def _described(schema: Any) -> dict[str, Any]:
    with suppress(ValueError, TypeError, KeyError):
        described = dict(json.loads(schema.metadata[PANDAS]))
        if all(isinstance(described[key], list) for key in ("columns", "index_columns")):
            return described
    return {}


def _with(schema: Any, described: dict[str, Any]) -> dict[bytes, bytes]:
    return {**schema.metadata, PANDAS: json.dumps(described).encode()}


def index_of(schema: Any) -> list[str]:
    return [level for level in _described(schema).get("index_columns", []) if level in schema.names]


def range_of(schema: Any, rows: int) -> Range | None:
    """As in pandas, a range counts only if it is as long as the table."""
    for level in _described(schema).get("index_columns", []):
        with suppress(TypeError, KeyError, ValueError):
            labels = range(level["start"], level["stop"], level["step"])
            name = None if level["name"] is None else str(level["name"])
            if len(labels) == rows:
                return Range(NAMELESS if name in (None, *schema.names) else str(name), labels)
    return None


def range_column(schema: Any) -> str | None:
    return next((field.name for field in schema if field.metadata == FROM_RANGE), None)


def settled(schema: Any, rows: int | None) -> Any:
    """The schema to store. A range that still fits the `rows` stays one; otherwise its labels
    become a column that pandas takes for its index."""
    if (name := range_column(schema)) is None:
        return schema
    at = schema.get_field_index(name)
    if rows is not None and range_of(schema, rows):
        return schema.remove(at)
    schema = schema.set(at, schema.field(at).remove_metadata())
    if not (described := _described(schema)):
        return schema
    shown = None if name == NAMELESS else name
    column = {"name": shown, "field_name": name, "pandas_type": "int64", "numpy_type": "int64"}
    described["columns"].append(column | {"metadata": None})
    return schema.with_metadata(_with(schema, described | {"index_columns": [name]}))


def restated(old: Any, new: Any) -> dict[bytes, bytes] | None:
    """The metadata, without what would make a reader force the old columns on the new ones."""
    if not old.metadata or old.equals(new):
        return old.metadata  # type: ignore[no-any-return]
    metadata = old.metadata
    if described := _described(old):
        types = dict(zip(new.names, new.types, strict=True))
        retyped = {field.name for field in old if types.get(field.name) != field.type}
        for column in described["columns"]:
            if column.get("field_name") in retyped:
                column.update(pandas_type="object", numpy_type="object", metadata=None)
        if set(new.names) - set(old.names):
            # pandas would cast each name to the type of the old labels, which may be years.
            levels = described.get("column_indexes") or []
            texts = {"pandas_type": "unicode", "numpy_type": "object", "metadata": None}
            described["column_indexes"] = [levels[0] | texts] if len(levels) == 1 else []
        metadata = _with(old, described)
    return {key: value for key, value in metadata.items() if key != SPARK_SCHEMA}
