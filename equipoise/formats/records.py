"""JSON and JSON Lines. Either extension may hold either layout."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import pandas as pd

from equipoise.errors import UserError
from equipoise.files import as_text_file, check_size, open_bytes
from equipoise.formats import streams
from equipoise.formats.cells import header_key, plain_rows

MAX_NESTING = 100

_START = re.compile(r"\S")


def read(path: Path, wanted: set[str], limit: int) -> Iterator[pd.DataFrame]:
    """One row for each object, with its values' types as they are."""
    with open_bytes(path, limit) as source:
        rows = _rows(_values(as_text_file(source, path), path), path, wanted)
        names: dict[str, Any] = {}
        while (part := dict(islice(rows, streams.FRAME_ROWS))) or not names:
            names |= dict.fromkeys(chain.from_iterable(part.values()))
            yield pd.DataFrame(list(part.values()), list(part), list(names), dtype=object)
            if not part:
                return


def write_lines(frames: streams.Frames, file: IO[bytes]) -> None:
    """One object a line."""
    for frame in frames():
        file.write("".join(f"{line}\n" for line in _lines(frame)).encode())


def write_array(frames: streams.Frames, file: IO[bytes]) -> None:
    """One array of objects."""
    file.write(b"[\n")
    for number, line in enumerate(line for frame in frames() for line in _lines(frame)):
        file.write(b",\n" * (number > 0) + line.encode())
    file.write(b"\n]\n")


def _lines(frame: pd.DataFrame) -> Iterator[str]:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    names = list(frame.columns)
    for row in plain_rows(frame):
        line = encode(dict(zip(names, row, strict=True)))
        # Readers that split on every Unicode line break would cut a row at these.
        yield re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", line)


def _rows(
    values: Iterator[tuple[int, Any]], path: Path, wanted: set[str]
) -> Iterator[tuple[int, dict[str, Any]]]:
    first = list(islice(values, 2))
    if not first:
        raise streams.empty_error(path)
    for number, value in (
        chain(first, values) if len(first) > 1 else enumerate(_unwrap(first[0][1], wanted), 1)
    ):
        if not isinstance(value, dict):
            raise UserError(f'{path}, row {number} is not an object such as {{"text": "..."}}.')
        if _too_deep(value):
            raise _nesting_error(path, number)
        if value:
            yield number, value


def _values(file: IO[str], path: Path) -> Iterator[tuple[int, Any]]:
    """Each JSON value of the file, with the line on which it starts."""
    decoder, text, start, line, number = json.JSONDecoder(), "", 0, 1, 0
    while more := file.read(max(streams.BLOCK, 3 * len(text))):
        text += more
        check_size(path, len(text))
        while found := _START.search(text, start):
            line += text.count("\n", start, found.start())
            start = found.start()
            try:
                value, end = decoder.raw_decode(text, start)
            except RecursionError:
                raise _nesting_error(path, line) from None
            except ValueError as error:
                cause = getattr(error, "msg", error)
                fault = UserError(f"{path} is not valid JSON, from line {line}: {cause}.")
                # A line break cannot stand inside a token, so more text would not mend this.
                if text.find("\n", getattr(error, "pos", start)) >= 0:
                    raise fault from None
                break
            number = max(line, number + 1)
            yield number, value
            line += text.count("\n", start, end)
            start = end
        text, start = text[start:], 0
    if text.strip():
        raise fault


def _unwrap(value: Any, wanted: set[str]) -> list[Any]:
    """The rows in a file's only value: an array, a wrapped array, columns, or one row."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    named = [cells for name, cells in value.items() if header_key(name) in wanted]
    if not named:
        arrays = [v for v in value.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        return arrays[0] if len(arrays) == 1 else [value]
    columns = {
        name: dict(enumerate(cells)) if isinstance(cells, list) else cells
        for name, cells in value.items()
    }
    if all(isinstance(cells, dict) for cells in columns.values()):
        return pd.DataFrame(columns, dtype=object).to_dict("records")
    return [value]


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, dict | list)
        ]
        if not level:
            return False
    return True


def _nesting_error(path: Path, number: int) -> UserError:
    return UserError(f"{path}, row {number} is nested more than {MAX_NESTING} deep. Flatten it.")
