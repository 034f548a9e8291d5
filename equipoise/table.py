"""The table of sentences that every command reads and writes, with its aside file."""

import dataclasses
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from equipoise.columns import (
    COLUMNS,
    VERDICT_COLUMNS,
    check_identity,
    displaced,
    find_columns,
    present,
    standardise,
    text_key,
    with_ids,
)
from equipoise.errors import UserError
from equipoise.formats import as_text, header_key, read_frame, write_frame
from equipoise.task import Columns, columns_beside

__all__ = ["Source", "Table", "aside_path", "labelled", "read_table", "table_of", "text_key"]

Source = str | Path | pd.DataFrame


@dataclass(frozen=True, eq=False)
class Table:
    """Sentences under the standard column names, and what it takes to write them back.

    Attributes:
        rows: Every known column, as strings with "" for a blank (`position` is Int64, `similarity`
            float), and the user's other columns. Indexed from 0.
        aside: Synthetic rows that are not fit to train on, with `reason`, `match` and `score`.
        original: The input as it was read, with the user's names and values. Indexed from 0.
        headers: The user's name for each column of `rows` that came from the input.
        path: The file that it was read from, if any.
        numbers: The number that the user sees beside each row of `original`.
    """

    rows: pd.DataFrame
    aside: pd.DataFrame
    original: pd.DataFrame
    headers: dict[str, Any]
    path: Path | None
    numbers: Sequence[int]

    @property
    def name(self) -> str:
        """What to call the table in a message."""
        return str(self.path or "The table")

    @property
    def columns(self) -> Columns:
        """The user's names for the text and the label, where they would not be found unnamed."""
        keys = list(map(header_key, self.headers.values()))
        usual = {"text": "text" if "text" in keys else "sentence", "label": "label"}
        names = {
            ours: str(self.headers[ours])
            for ours, key in usual.items()
            if ours in self.headers
            and (header_key(self.headers[ours]), keys.count(key)) != (key, 1)
        }
        return Columns(**names)

    def where(self, index: int) -> str:
        """Where the user finds a row of the input."""
        return f"{self.name}, row {self.numbers[index]}"

    def replace(
        self, *, rows: pd.DataFrame | None = None, aside: pd.DataFrame | None = None
    ) -> "Table":
        """The table with other rows, or other rows aside."""
        return dataclasses.replace(
            self,
            rows=self.rows if rows is None else rows.reset_index(drop=True),
            aside=self.aside if aside is None else aside.reset_index(drop=True),
        )

    def conform(self, new_rows: pd.DataFrame) -> pd.DataFrame:
        """New rows with every known column, and with ids that this table does not use."""
        rows = standardise(new_rows.reset_index(drop=True), lambda index: f"New row {index + 1}")
        return with_ids(rows, [*self.rows["id"].tolist(), *self.aside["id"].tolist()])

    def add(self, new_rows: pd.DataFrame) -> "Table":
        """The table with more rows at its end. They may lack any column but `text`."""
        return self.replace(rows=_stack(self.rows, self.conform(new_rows)))

    def set_aside(self, verdicts: pd.DataFrame) -> "Table":
        """The table with the rows that `verdicts` indexes moved aside, each with its `reason`."""
        moved = self.rows.loc[verdicts.index]
        if (moved["origin"] != "synthetic").any():
            raise ValueError("A real row is never set aside.")
        moved = moved.assign(**{name: verdicts.get(name) for name in VERDICT_COLUMNS})
        return self.replace(
            rows=self.rows.drop(index=verdicts.index),
            aside=_stack(self.aside, _with_verdicts(moved)),
        )

    def to_frame(self) -> pd.DataFrame:
        """The rows as they are written: the user's columns, then the known ones that are in use."""
        return self._as_written(self.rows)

    def write(self, path: str | Path) -> None:
        """Write the rows, and beside them those that are set aside."""
        beside = aside_path(path)
        if beside.exists() or len(self.aside):
            # Rows move both ways between the two files. Until the table is written, the aside
            # file also keeps those on their way back, so a crash in between loses none.
            returning = _read_aside(beside)
            returning = returning[returning["id"].isin(self.rows["id"])]
            write_frame(_in_use(_stack(self.aside, returning)), beside)
            write_frame(self.to_frame(), path)
            if not len(self.aside):
                beside.unlink(missing_ok=True)
            elif len(returning):
                write_frame(_in_use(self.aside), beside)
        else:
            write_frame(self.to_frame(), path)

    def _as_written(self, rows: pd.DataFrame) -> pd.DataFrame:
        frame = _in_use(rows, keep=list(self.headers))
        for column in ("doc", "id", "cv_fold"):
            if column in self.headers and _holds_integers(self.original[self.headers[column]]):
                cells = frame[column].tolist()
                if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}|", cell) for cell in cells):
                    frame[column] = pd.array([int(c) if c else None for c in cells], dtype="Int64")
        taken = set(map(header_key, self.headers.values()))
        ours = {name: displaced(name) for name in COLUMNS if name in taken}
        return frame.rename(columns=ours | self.headers)


def read_table(
    source: Source,
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    likely: Columns | None = None,
    unread: Sequence[str] = (),
) -> Table:
    """Read a file or a DataFrame, and the aside file beside a file.

    A column that is not named here goes by its `likely` name, if the table has that one. By
    default, those are the names in the task file beside it.
    """
    if isinstance(source, pd.DataFrame):
        frame, path = source.set_axis(range(1, len(source) + 1)), None
        likely = likely or Columns()
    else:
        path = Path(source)
        likely = likely or columns_beside(path)
        named = filter(None, [text_column, label_column, likely.text, likely.label])
        frame = read_frame(source, [*COLUMNS, "sentence", *named])
    text, label = present(likely, frame.columns)
    text, label = text_column or text, label_column or label
    return table_of(frame, path, text_column=text, label_column=label, unread=unread)


def table_of(
    frame: pd.DataFrame,
    path: Path | None,
    *,
    text_column: str | None,
    label_column: str | None = None,
    unread: Sequence[str] = (),
) -> Table:
    """The table in a frame that `read_frame` gave for `path`, with `unread` columns blank."""
    name, numbers = str(path or "The table"), frame.index.tolist()
    if frame.empty:
        raise UserError(f"{name} has no rows. It needs a header and a row for each sentence.")
    original = frame.reset_index(drop=True)
    headers = standard_headers(frame.columns, name, text_column, label_column)

    def place(index: int) -> str:
        return f"{name}, row {numbers[index]}"

    aside = _read_aside(aside_path(path) if path else None)
    named = original.set_axis(list(headers), axis="columns")
    rows = standardise(named.drop(columns=list(unread), errors="ignore"), place)
    rows = with_ids(rows, aside["id"].tolist())
    check_identity(rows, place)
    aside = aside[~aside["id"].isin(rows["id"])].reset_index(drop=True)
    return Table(rows, aside, original, headers, path, numbers)


def standard_headers(
    columns: Collection[Any], name: str, text_column: str | None, label_column: str | None
) -> dict[str, Any]:
    """The user's name for each of a table's columns, by its name in `rows`."""
    found = find_columns(columns, name, text_column, label_column)
    known = {theirs: ours for ours, theirs in found.items()}
    # With --text-column, a column that is itself named `text` has to make way.
    return {known.get(c, f"{c} (input)" if c in COLUMNS else c): c for c in columns}


def aside_path(path: str | Path) -> Path:
    """`NAME.aside.EXT` for the table `NAME.EXT`."""
    path = Path(path)
    return path.with_name(re.sub(r"(?i)(\.[^.]+(\.gz)?)$", r".aside\1", path.name, count=1))


def labelled(rows: pd.DataFrame) -> pd.Series:
    """Which rows can be trained on or scored: those with a label and a text."""
    return (rows["label"] != "") & (rows["text"].str.strip() != "")


def model_labelled(rows: pd.DataFrame) -> pd.Series:
    """Which rows got their label from a language model, and not from claude@example.org."""
    return rows["labelled_by"].str.match(r"claude(-[^@]*)?$|(anthropic|openai|vllm|local):")


def _read_aside(path: Path | None) -> pd.DataFrame:
    frame = read_frame(path, COLUMNS) if path and path.is_file() else pd.DataFrame()
    rows = standardise(frame.reset_index(drop=True), lambda i: f"{path}, row {frame.index[i]}")
    return _with_verdicts(with_ids(rows))


def _with_verdicts(rows: pd.DataFrame) -> pd.DataFrame:
    given = rows.reindex(columns=list(VERDICT_COLUMNS))
    return rows.assign(
        reason=given["reason"].map(as_text).astype(str),
        match=given["match"].map(as_text).astype(str),
        score=pd.to_numeric(given["score"], errors="coerce").astype(float),
    )


def _stack(top: pd.DataFrame, bottom: pd.DataFrame) -> pd.DataFrame:
    """One frame under the other. Integers stay integers in columns that only one of them has."""
    if bottom.empty or top.empty:
        return top if bottom.empty else bottom
    frames = [
        frame.astype(
            dict.fromkeys(set(frame.select_dtypes(["integer", "bool"])) - set(other), object)
        )
        for frame, other in ((top, bottom), (bottom, top))
    ]
    return pd.concat(frames, ignore_index=True)


def _in_use(rows: pd.DataFrame, keep: Sequence[str] = ()) -> pd.DataFrame:
    """The rows without those known columns that are blank throughout."""
    blank = [
        column
        for column in COLUMNS
        if column not in (*keep, "text") and (rows[column].isna() | rows[column].isin([""])).all()
    ]
    return rows.drop(columns=blank)


def _holds_integers(cells: pd.Series) -> bool:
    return pd.api.types.infer_dtype(cells) == "integer"
