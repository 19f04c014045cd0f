"""What a Parquet or Arrow file says about its table besides the values, such as pandas' index."""

import base64
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

from farout.tables.columnar.reading import Columnar

ARROW_SCHEMA = "ARROW:schema"
SPARK_SCHEMA = "org.apache.spark.sql.parquet.row.metadata"
ROWS_AT_ONCE = 1_000_000
"""Every batch repeats the dictionary, so batches are long."""
LEFT_OUT = (
    "pandas will not see this file's index and column types, since carrying them over needs the "
    '"pandas" extra: install farout[pandas].'
)


@dataclass(frozen=True)
class Footer:
    metadata: dict[str, str] = field(default_factory=dict)
    categories: dict[str, list[str]] = field(default_factory=dict)
    """The categories of each dictionary column in their order, which Polars does not keep."""

    @classmethod
    def of(cls, paths: Sequence[Path], format: Columnar, schema: pl.Schema) -> "Footer":
        metadata = _metadata(paths[0], format)
        names = [name for name, dtype in schema.items() if dtype == pl.Categorical]
        if not (names and metadata.keys() - {ARROW_SCHEMA} and find_spec("pyarrow")):
            return cls(metadata)
        return cls(metadata, _categories(paths, format, names))

    def dress(
        self, table: pl.LazyFrame, original: pl.Schema
    ) -> tuple[pl.LazyFrame, dict[str, str]]:
        """The table and metadata to write, given the schema that the metadata was made for.

        Arrow's readers look for metadata only inside the stored Arrow schema, so that is rebuilt.
        """
        schema = table.collect_schema()
        unchanged = {name for name, dtype in schema.items() if original.get(name) == dtype}
        stale = (ARROW_SCHEMA,) if schema == original else (ARROW_SCHEMA, SPARK_SCHEMA)
        metadata = {key: value for key, value in self.metadata.items() if key not in stale}
        if "pandas" in metadata and schema != original:
            metadata["pandas"] = _pandas_without(metadata["pandas"], schema.keys() - unchanged)
        table = table.with_columns(
            pl.nth(at).cast(pl.Enum(self.categories[name]))
            for at, name in enumerate(schema)
            if name in self.categories and name in unchanged
        )
        if metadata and find_spec("pyarrow"):
            metadata[ARROW_SCHEMA] = self._arrow_schema(table, unchanged, metadata)
        elif self._reusable(schema, original):
            metadata = self.metadata
        return table, metadata

    def notes(self, schema: pl.Schema, original: pl.Schema) -> list[str]:
        kept = find_spec("pyarrow") or self._reusable(schema, original)
        return [LEFT_OUT] if "pandas" in self.metadata and not kept else []

    def _reusable(self, schema: pl.Schema, original: pl.Schema) -> bool:
        """Whether Polars stores every column just as the original Arrow schema says."""
        plain = (pl.String, pl.Boolean, pl.Date, pl.Datetime)
        return (
            "pandas" in self.metadata
            and schema == original
            and all(d.is_integer() or d.is_float() or d in plain for d in schema.values())
        )

    def _arrow_schema(
        self, table: pl.LazyFrame, unchanged: set[str], metadata: dict[str, str]
    ) -> str:
        import pyarrow as pa

        fields = {f.name: f for f in pl.DataFrame(schema=table.collect_schema()).to_arrow().schema}
        if stored := self.metadata.get(ARROW_SCHEMA):
            for old in _stored_schema(stored):
                same_storage = old.type in (pa.string(), pa.binary()) or old.name in self.categories
                if old.name in unchanged and same_storage:
                    fields[old.name] = old
        return base64.b64encode(pa.schema(fields.values(), metadata).serialize()).decode()


def _metadata(path: Path, format: Columnar) -> dict[str, str]:
    """An Arrow file's is given as Parquet would store it. Polars cannot read it."""
    if format == "parquet":
        with path.open("rb") as file:
            return pl.read_parquet_metadata(file)
    first = next(_batches(path, format, []), None) if find_spec("pyarrow") else None
    if first is None or not first.schema.metadata:
        return {}
    pairs = first.schema.metadata.items()
    metadata = {key.decode(errors="replace"): text.decode(errors="replace") for key, text in pairs}
    return metadata | {ARROW_SCHEMA: base64.b64encode(first.schema.serialize()).decode()}


def _batches(path: Path, format: Columnar, names: list[str]) -> Iterator[Any]:
    """Record batches with at least these columns."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pa.OSFile(str(path)) as file:
        if format == "parquet":
            yield from pq.ParquetFile(file).iter_batches(ROWS_AT_ONCE, columns=names)
        elif format == "arrow":
            reader = pa.ipc.open_file(file)
            yield from map(reader.get_batch, range(reader.num_record_batches))
        else:
            yield from pa.ipc.open_stream(file)


def restate_schema(path: Path, metadata: dict[str, str]) -> None:
    """Write an Arrow file again under the schema in the metadata, which Polars cannot do."""
    import pyarrow as pa

    plain = path.replace(path.with_name(f"{path.name}.plain"))
    schema = _stored_schema(metadata[ARROW_SCHEMA])
    with pa.ipc.new_file(str(path), schema) as file:
        for batch in _batches(plain, "arrow", []):
            file.write_batch(batch.cast(schema))
    plain.unlink()


def _stored_schema(text: str) -> Any:
    import pyarrow as pa

    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text)))


def _categories(paths: Sequence[Path], format: Columnar, names: list[str]) -> dict[str, list[str]]:
    found: dict[str, dict[str, None]] = {name: {} for name in names}
    for path in paths:
        for batch in _batches(path, format, names):
            for name, words in found.items():
                dictionary = batch[name].dictionary_encode().dictionary
                words.update(dict.fromkeys(dictionary.drop_null().to_pylist()))
    return {name: list(words) for name, words in found.items() if words}


def _pandas_without(described: str, retyped: set[str]) -> str:
    """pandas would force a column that has changed type back into its old one."""
    pandas = json.loads(described)
    for column in pandas["columns"]:
        if column.get("field_name") in retyped:
            column.update(pandas_type="object", numpy_type="object", metadata=None)
    return json.dumps(pandas)
