"""The `review_log` column: what each task's review changed in a row, so that it can be taken back.

A cell is JSON, with the tasks by number in the order that they were pulled:

    {"17": {"label": ["method", "theory"], "review": ["", "relabelled from method"]}}
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from equipoise.console import quote
from equipoise.errors import UserError
from equipoise.formats import as_text

COLUMN = "review_log"

Field = Literal["text", "label", "labelled_by", "review"]
Changes = dict[Field, tuple[str, str]]

_CELL = TypeAdapter(dict[str, Changes])


@dataclass(slots=True)
class History:
    """The old and the new value of each cell that a task's review has set in one row."""

    tasks: dict[str, Changes]

    @property
    def has_edit(self) -> bool:
        """Whether a reviewer has changed the text."""
        return any("text" in changes for changes in self.tasks.values())

    def wordings(self, text: str) -> list[str]:
        """The row's text, and those that reviewers' edits made it from."""
        found = [text]
        for changes in reversed(self.tasks.values()):
            if "text" in changes and changes["text"][1] == found[-1]:
                found.append(changes["text"][0])
        return found

    def apply(self, row: dict[Field, str], task: str, values: Mapping[Field, str]) -> None:
        """Set cells of the row on a task's behalf."""
        self.tasks[task] = {name: (row[name], value) for name, value in values.items()}
        row.update(values)

    def undo(self, row: dict[Field, str], tasks: Collection[str]) -> None:
        """Take back what these tasks set. What another task or the user has set since stays."""
        for task in [task for task in reversed(self.tasks) if task in tasks]:
            later = list(self.tasks.values())[list(self.tasks).index(task) + 1 :]
            for name, (old, new) in self.tasks.pop(task).items():
                heir = next((changes for changes in later if name in changes), None)
                if heir is None and row[name] == new:
                    row[name] = old
                elif heir and heir[name][0] == new:
                    heir[name] = old, heir[name][1]


def read_histories(rows: pd.DataFrame) -> list[History]:
    """Each row's history."""
    cells = rows[COLUMN].tolist() if COLUMN in rows else [""] * len(rows)
    histories = []
    for row, cell in zip(rows["id"].tolist(), map(as_text, cells), strict=True):
        try:
            histories.append(History(_CELL.validate_json(cell) if cell.strip() else {}))
        except ValidationError:
            raise UserError(
                f"`{COLUMN}` of the row {quote(row)} is not as `pull` wrote it. "
                "Clear that cell, or rename the column if it means something else."
            ) from None
    return histories


def with_histories(rows: pd.DataFrame, histories: list[History]) -> pd.DataFrame:
    """The rows with their histories. A table that has never had one gets no column."""
    cells = [_CELL.dump_json(each.tasks).decode() if each.tasks else "" for each in histories]
    if COLUMN not in rows and not any(cells):
        return rows
    return rows.assign(**{COLUMN: pd.Series(cells, index=rows.index, dtype=str)})
