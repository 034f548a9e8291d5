"""Parquet."""

import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from equipoise.console import quote, warn
from equipoise.errors import UserError
from equipoise.files import check_size, open_bytes, read_bytes
from equipoise.formats import streams
from equipoise.formats.cells import as_text, plain


def read(path: Path, wanted: set[str], limit: int) -> Iterator[pd.DataFrame]:
    """The columns with their own types; integers with gaps stay integers."""
    with open_bytes(path, limit) as source:
        try:
            # Parquet is read out of order, which gzip makes slow.
            seekable = io.BytesIO(read_bytes(path)) if path.suffix.lower() == ".gz" else source
            file = pq.ParquetFile(seekable, buffer_size=streams.BLOCK, pre_buffer=False)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_size(path, sum(group.total_byte_size for group in groups), limit)
            batches = file.iter_batches(streams.FRAME_ROWS, use_threads=False)
            start = 0
            for batch in batches if file.metadata.num_rows else [file.read()]:
                yield _to_frame(batch, file.schema_arrow.pandas_metadata or {}, start)
                start += len(batch)
        except (pa.ArrowException, OSError, ValueError, LookupError):
            raise UserError(f"{path} is damaged, or is not Parquet. Write it again.") from None


def write(frames: streams.Frames, file: IO[bytes]) -> None:
    """The table, with one type for each column."""
    types: dict[str, pa.DataType | None] = {}
    for frame in frames():
        for name, cells in frame.items():
            types[str(name)] = _widened(types.get(str(name), pa.null()), cells)
    for name in (name for name, kind in types.items() if kind is None):
        warn(f"column {quote(name)} mixes types, so Parquet holds it as text.")
    schema = pa.schema({name: kind or pa.string() for name, kind in types.items()})
    with pq.ParquetWriter(file, schema) as writer:
        for frame in frames():
            columns = [_array(cells, types[str(name)]) for name, cells in frame.items()]
            writer.write_table(pa.table(columns, schema=schema))


def _to_frame(batch: pa.RecordBatch, saved: dict[str, Any], start: int) -> pd.DataFrame:
    """An index that pandas saved is a column if it has a name, and is dropped if it has none."""
    batch.validate(full=True)
    frame: pd.DataFrame = batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
    frame.index = pd.RangeIndex(start + 1, start + 1 + len(frame))
    for index in reversed(saved.get("index_columns", [])):
        if isinstance(index, str):
            cells = frame.pop(index)
            if not index.startswith("__index_level_"):
                frame.insert(0, index, cells)
        elif index["name"] is not None and index["name"] not in frame:
            frame.insert(0, index["name"], index["start"] + index["step"] * (frame.index - 1))
    return frame


def _widened(kind: pa.DataType | None, cells: pd.Series) -> pa.DataType | None:
    """The type that holds both `kind` and the cells, or None if only text does."""
    if kind is not None:
        with suppress(pa.ArrowException, OverflowError):
            both = [pa.schema({"x": t}) for t in (kind, pa.array(cells, from_pandas=True).type)]
            return pa.unify_schemas(both, promote_options="permissive").field("x").type
    return None


def _array(cells: pd.Series, kind: pa.DataType | None) -> pa.Array:
    if kind is None:
        texts = [None if plain(cell) is None else as_text(cell) for cell in cells]
        return pa.array(texts, pa.string())
    return pa.array(cells, kind, from_pandas=True)
