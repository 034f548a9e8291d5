"""Table files, by extension: CSV, TSV, JSON Lines, JSON, Parquet and xlsx, gzipped or not."""

import gzip
from collections.abc import Collection, Iterator
from contextlib import nullcontext, suppress
from importlib import import_module
from pathlib import Path

import pandas as pd

from equipoise.errors import UserError
from equipoise.files import MAX_FILE_BYTES, NO_LIMIT, check_output, replacing
from equipoise.formats.cells import as_text, header_key
from equipoise.formats.streams import Frames

__all__ = [
    "Frames",
    "as_text",
    "check_table_output",
    "has_column",
    "header_key",
    "is_table",
    "read_frame",
    "read_frames",
    "table_suffix",
    "write_frame",
    "write_frames",
]

MAX_WORKBOOK_ROWS = 1_048_575

# Each format's module, which is imported when the format is met, and its writer there.
_FORMATS = {
    ".csv": ("delimited", "write_csv"),
    ".tsv": ("delimited", "write_tsv"),
    ".jsonl": ("records", "write_lines"),
    ".ndjson": ("records", "write_lines"),
    ".json": ("records", "write_array"),
    ".parquet": ("parquet", "write"),
    ".xlsx": ("workbook", "write"),
}


def table_suffix(path: str | Path) -> str:
    """The extension that names the format, in lower case and without `.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def is_table(path: str | Path) -> bool:
    """Whether the file's name is that of a table."""
    return table_suffix(path) in _FORMATS


def read_frame(path: str | Path, wanted: Collection[str] = ()) -> pd.DataFrame:
    """A table file's cells, indexed by the row numbers that the user would see.

    The `wanted` column names tell the header from any title above it. Empty rows are left out.
    """
    return pd.concat(read_frames(path, wanted, MAX_FILE_BYTES))


def read_frames(
    path: str | Path, wanted: Collection[str] = (), limit: int = NO_LIMIT
) -> Iterator[pd.DataFrame]:
    """What `read_frame` gives, in one or more parts. In JSON, later parts may have more columns."""
    module = import_module(f"{__name__}.{_format(path)[0]}")
    yield from module.read(Path(path), {header_key(name) for name in wanted}, limit)


def has_column(path: Path, column: str) -> bool:
    """Whether the file can be read as a table, and has a column of exactly this name."""
    with suppress(UserError):
        return column in next(read_frames(path, [column]))
    return False


def check_table_output(path: str | Path, rows: int = 0) -> None:
    """Refuse, before any slow work, a path where no table of so many rows can be written."""
    check_output(path)
    if _format(path)[0] != "workbook":
        return
    if rows > MAX_WORKBOOK_ROWS:
        raise UserError(
            f"Excel holds at most {MAX_WORKBOOK_ROWS:,} rows. Write CSV or Parquet instead."
        )
    if Path(path).is_file():
        from equipoise.formats.workbook import check_replaceable

        check_replaceable(Path(path))


def write_frame(frame: pd.DataFrame, path: str | Path) -> None:
    """Write a table, all at once or not at all."""
    check_table_output(path, len(frame))
    write_frames(lambda: [frame], path)


def write_frames(frames: Frames, path: str | Path) -> None:
    """Write a table that comes in one or more parts, all at once or not at all."""
    module, writer = _format(path)
    write = getattr(import_module(f"{__name__}.{module}"), writer)
    is_packed = Path(path).suffix.lower() == ".gz"
    with (
        replacing(path) as draft,
        draft.open("wb") as plain,
        gzip.GzipFile("", "wb", 6, plain, mtime=0) if is_packed else nullcontext(plain) as file,
    ):
        write(frames, file)


def _format(path: str | Path) -> tuple[str, str]:
    if not is_table(path):
        raise UserError(f"{path} is not named like a table. Use one of {', '.join(_FORMATS)}.")
    return _FORMATS[table_suffix(path)]
