"""CSV and TSV, with any usual separator, and safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd

from equipoise.errors import UserError
from equipoise.files import as_text_file, open_bytes
from equipoise.formats import sheet, streams
from equipoise.formats.cells import MAX_CELL_CHARACTERS, as_text, plain_rows

# A spreadsheet would run such a cell as a formula, so it is written behind an apostrophe. A cell
# that looks as if it had been escaped gets one too, which makes the escape reversible.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
_MAX_LINE_CHARACTERS = 64 * MAX_CELL_CHARACTERS


def read(path: Path, wanted: set[str], limit: int) -> Iterator[pd.DataFrame]:
    """Every cell as a string."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    with open_bytes(path, limit) as source:
        file = as_text_file(source, path)
        dialect = _dialect(file, path, wanted)
        yield from sheet.to_frames(lambda: _parse(file, path, dialect), path, wanted)


def write_csv(frames: streams.Frames, file: IO[bytes], separator: str = ",") -> None:
    """The table in UTF-8."""
    for number, frame in enumerate(frames()):
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator)
        if number == 0:
            writer.writerow(map(_escape, frame.columns))
        writer.writerows(map(_escape, row) for row in plain_rows(frame))
        file.write(text.getvalue().encode())


def write_tsv(frames: streams.Frames, file: IO[bytes]) -> None:
    """The table in UTF-8, with tabs."""
    write_csv(frames, file, "\t")


def _dialect(file: IO[str], path: Path, wanted: set[str]) -> dict[str, Any]:
    text = file.read(2 * MAX_CELL_CHARACTERS)
    separators = "\t,;|" if ".tsv" in path.name.lower() else ",;\t|"
    separator = max(separators, key=lambda separator: _fit(text, separator, wanted))
    top = _first_rows(text, separator)
    names = top[sheet.find_header(top, wanted)[0]][1:]
    spaced = bool(names) and all(name.startswith(" ") for name in names)
    dialect = {"delimiter": separator, "skipinitialspace": spaced}
    try:
        for _ in _parse(file, path, dialect) if separator == "\t" else ():
            pass
    except UserError:
        # Many programs write tabs with no quoting at all; there a quotation mark is just text.
        return dialect | {"quoting": csv.QUOTE_NONE}
    return dialect


def _first_rows(text: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice(csv.reader(io.StringIO(text, newline=""), delimiter=separator), 1000))
    return rows or [[]]


def _fit(text: str, separator: str, wanted: set[str]) -> tuple[int, bool, int]:
    """How well a separator does: known headers, a header that it splits, rows of that width."""
    rows = _first_rows(text, separator)
    start, hits = sheet.find_header(rows, wanted)
    size = len(rows[start])
    return hits, size > 1 and (hits > 0 or start == 0), sum(len(row) == size for row in rows)


def _parse(file: IO[str], path: Path, dialect: dict[str, Any]) -> Iterator[list[str]]:
    file.seek(0)
    number = 1
    try:
        for row in csv.reader(_lines(file, path), strict=True, **dialect):
            yield [_unescape(cell) if cell[:1] == "'" else cell for cell in row]
            number += 1
    except csv.Error as error:
        cause = (
            f"a cell is longer than {MAX_CELL_CHARACTERS:,} characters, or lacks its last quote"
            if "field limit" in str(error)
            else 'a quoted cell is not closed properly. Write a quote inside it as ""'
        )
        raise UserError(f"{path}, row {number}: {cause}.") from None


def _lines(file: IO[str], path: Path) -> Iterator[str]:
    while line := file.readline(_MAX_LINE_CHARACTERS + 1):
        if len(line) > _MAX_LINE_CHARACTERS:
            raise UserError(f"{path} has a line of more than {_MAX_LINE_CHARACTERS:,} characters.")
        yield line


def _escape(value: object) -> str:
    if isinstance(value, float):
        return repr(value)
    text = as_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _unescape(cell: str) -> str:
    return cell[1:] if _FORMULA.match(cell) else cell
