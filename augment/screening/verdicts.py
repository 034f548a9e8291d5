"""Moving screened rows into a table, or aside."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from equipoise.columns import VERDICT_COLUMNS
from equipoise.errors import UserError
from equipoise.formats import check_table_output, has_column
from equipoise.leaks import find_leaks
from equipoise.table import Table, read_table

REVIEWED = ("rejected", "disputed", "pending")
"""The reasons of rows that are aside because of a review, and that no filter may let back in."""
NOT_JUDGED = "not judged"


def settled(table: Table) -> pd.DataFrame:
    """The rows that need no screening again: all but those that the judge never answered for."""
    return pd.concat([table.rows, table.aside[table.aside["reason"] != NOT_JUDGED]])


def check_output(output: str | Path | None, table: Table) -> None:
    """Refuse a path that cannot be written, or that holds reviewers' work which `table` lacks."""
    if output is None:
        return
    check_table_output(output)
    try:
        there = read_table(output, likely=table.columns)
    except UserError as error:
        if has_column(Path(output), "review"):
            raise UserError(
                f"{output} may hold reviews, and cannot be read. Write to another file, or mend "
                f"this: {error}"
            ) from None
        return
    if lost := _reviewed(there) - _reviewed(table):
        raise UserError(
            f"{output} holds {len(lost):,} reviewed rows that would be lost. "
            "Give it as the input, or write to another file."
        )


def _reviewed(table: Table) -> set[str]:
    rows = pd.concat([table.rows, table.aside])
    return set(rows["id"][(rows["review"] != "") | rows["reason"].isin(["rejected", "disputed"])])


def without_leaks(table: Table) -> Table:
    """The table with any synthetic row that leaks set aside, as after a change to the split."""
    return table.set_aside(find_leaks(table.rows))


def as_asked(verdicts: pd.DataFrame) -> pd.Series:
    """Which rows passed, under the label that they were written for."""
    return (verdicts["reason"] == "") & (verdicts["label"] == verdicts["asked_as"])


def admit(table: Table, verdicts: pd.DataFrame, room: Mapping[str, int] | None = None) -> Table:
    """The table with the screened rows: at its end, or aside if they have a `reason`.

    Rows that pass but find no `room` in the class that they were written for are left off.
    """
    if room is not None:
        own = as_asked(verdicts)
        place = own.groupby(verdicts["label"]).cumsum()
        verdicts = verdicts[~(own & (place > verdicts["label"].map(room).astype(float)))]
    verdicts = verdicts.set_axis(range(len(table.rows), len(table.rows) + len(verdicts)))
    table = table.replace(aside=table.aside[~table.aside["id"].isin(verdicts["id"])])
    table = table.add(verdicts.drop(columns=[*VERDICT_COLUMNS, "asked_as"]))
    return table.set_aside(verdicts[verdicts["reason"] != ""])
