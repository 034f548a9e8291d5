"""The columns that the tools know: finding them in a user's table, and checking their values."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import Any

import pandas as pd

from equipoise.console import listing, quote
from equipoise.errors import UserError
from equipoise.formats import as_text, header_key
from equipoise.formats.cells import MAX_CELL_CHARACTERS
from equipoise.task import Columns

COLUMNS = (
    *("text", "label", "doc", "position", "section", "id", "split", "cv_fold", "origin"),
    *("seeds", "generator", "template", "similarity", "labelled_by", "review"),
)
UNREAD_BY_MODELS = ["split", "similarity"]
"""In a table that is to be labelled, any value of these passes through."""
VERDICT_COLUMNS = ("reason", "match", "score")

_ORIGINS = {"": "", "real": "real", "synthetic": "synthetic"}
_SPLITS = {"": "", "train": "train", "dev": "dev", "test": "test"} | {
    "training": "train",
    "testing": "test",
    **dict.fromkeys(("val", "valid", "validation", "development"), "dev"),
}

Place = Callable[[int], str]


def text_key(text: str) -> str:
    """The same for texts that differ only in case, spacing or punctuation."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return " ".join(re.findall(r"\w+", folded)) or folded.strip()


def present(likely: Columns, names: Collection[Any]) -> tuple[str | None, str | None]:
    """The text's and the label's `likely` names, each None if the table has no such column."""
    keys = set(map(header_key, names))
    text, label = (n if n and header_key(n) in keys else None for n in (likely.text, likely.label))
    return text, label


def displaced(column: str) -> str:
    """A known column's name in a table whose text or label has taken the usual one."""
    return f"{column} (equipoise)"


def find_columns(
    names: Iterable[Any], source: str, text_column: str | None, label_column: str | None
) -> dict[str, Any]:
    """The user's name for each known column that the table has."""
    free, found = list(names), {}
    listed = listing(free)
    given = {"text": text_column, "label": label_column}
    for column in sorted(COLUMNS, key=lambda column: given.get(column) is None):
        asked = given.get(column)
        usual = [column, "sentence"] if column == "text" else [displaced(column), column]
        for spelling in [asked] if asked else usual:
            matches = [name for name in free if name == spelling] or [
                name for name in free if header_key(name) == header_key(spelling)
            ]
            if len(matches) > 1:
                raise UserError(f"{source} has the columns {listing(matches)}. Rename all but one.")
            if matches:
                found[column] = matches[0]
                free.remove(matches[0])
                break
        if column not in found and (asked or column == "text"):
            raise UserError(
                f"{source} has no column {quote(asked or column)}, only {listed}. "
                f"Name the right one with --{column}-column."
            )
    return found


def standardise(frame: pd.DataFrame, place: Place) -> pd.DataFrame:
    """The frame with every known column, each of its proper type. `place` names a row."""
    rows = frame.copy()
    for column in COLUMNS:
        cells = [as_text(cell) for cell in rows[column].tolist()] if column in rows else ""
        _check_text(cells, place)
        if column not in ("text", "section"):
            cells = cells and [cell.strip() for cell in cells]
        rows[column] = pd.Series(cells, index=rows.index, dtype=str)
    rows["cv_fold"] = rows["cv_fold"].str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
    rows["split"] = _choice(rows["split"], _SPLITS, "train, dev or test", place)
    origin = _choice(rows["origin"], _ORIGINS, "real or synthetic", place)
    generated = (origin == "") & (rows["seeds"] != "") & (rows["generator"] != "")
    rows["origin"] = origin.mask(origin == "", "real").mask(generated, "synthetic")
    rows["similarity"] = _number(rows["similarity"], place)
    position = _number(rows["position"], place)
    _refuse(position.notna() & (position % 1 != 0), rows["position"], "a whole number", place)
    rows["position"] = position.astype("Int64")
    return rows


def with_ids(rows: pd.DataFrame, taken: Iterable[str] = ()) -> pd.DataFrame:
    """The rows with each blank id derived from the paper, place, text and occurrence."""
    blank = rows["id"] == ""
    if not blank.any():
        return rows
    used, seen, ids = {*taken, *rows["id"].tolist()}, Counter[str](), []
    for parts in zip(
        *(rows.loc[blank, c].tolist() for c in ("doc", "position", "text")), strict=True
    ):
        content, new = "\0".join(map(as_text, parts)), ""
        while new in used:
            digest = hashlib.blake2b(f"{content}\0{seen[content]}".encode(), digest_size=7)
            new = f"s{digest.hexdigest()}"  # the letter keeps spreadsheets from seeing a number
            seen[content] += 1
        used.add(new)
        ids.append(new)
    rows = rows.copy()
    rows.loc[blank, "id"] = ids
    return rows


def check_identity(rows: pd.DataFrame, place: Place) -> None:
    """Refuse ids and positions that do not tell the rows apart."""
    ids = rows["id"]
    _refuse(ids.duplicated(), ids, "unique", place)
    _refuse(ids.str.contains(";", regex=False), ids, "free of `;`, which joins seeds", place)
    placed = rows[(rows["doc"] != "") & rows["position"].notna() & (rows["origin"] == "real")]
    clash = placed.duplicated(["doc", "position"]) & ~placed.duplicated(["doc", "position", "text"])
    _refuse(clash, placed["position"], "different for each sentence of a paper", place)


def _check_text(cells: Iterable[str], place: Place) -> None:
    for index, cell in enumerate(cells):
        if len(cell) > MAX_CELL_CHARACTERS:
            raise UserError(
                f"{place(index)}: a cell is longer than {MAX_CELL_CHARACTERS:,} characters."
            )
        if not cell.isascii() and re.search("[\ud800-\udfff]", cell):
            raise UserError(f"{place(index)}: a character is cut in half. Mend or delete it.")


def _choice(cells: pd.Series, choices: dict[str, str], expected: str, place: Place) -> pd.Series:
    chosen = cells.str.lower().map(choices)
    _refuse(chosen.isna(), cells, expected, place)
    return chosen.astype(str)


def _number(cells: pd.Series, place: Place) -> pd.Series:
    # A comma before three digits may group thousands; any other is a decimal comma.
    decimal = cells.str.replace(r"^([1-9]\d*),(\d{3})$", r"\1\2", regex=True).str.replace(",", ".")
    gap = cells.str.lower().isin(["", "na", "n/a", "nan"])
    numbers = pd.to_numeric(decimal.mask(gap), errors="coerce").astype(float)
    _refuse(~gap & ~(numbers.abs() < 1e15), cells, "a number", place)
    return numbers


def _refuse(wrong: pd.Series, cells: pd.Series, expected: str, place: Place) -> None:
    if wrong.any():
        index = wrong.index[wrong][0]
        raise UserError(
            f"{place(index)}: `{cells.name}` is {quote(cells[index])}, but must be {expected}. "
            "Mend it, or rename the column if it means something else."
        )
