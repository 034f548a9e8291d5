"""What `push`, `status` and `pull` start from: a table, and the cards of a project or an export."""

from collections.abc import Sequence
from itertools import dropwhile
from pathlib import Path
from typing import Any, NamedTuple, TypedDict

from annotate.studio.cards import Card
from annotate.studio.connection import Access, Studio
from annotate.studio.exports import read_export
from annotate.studio.project import open_project
from equipoise.dataset import TASK_FILE, Dataset, Reading, load_dataset
from equipoise.errors import UserError
from equipoise.table import Table
from equipoise.task import Label, Task


class Options(Reading, Access, total=False):
    """How to read the table, and how to reach the server."""


class Fields(TypedDict, total=False):
    """Where someone else's project keeps its text and its label, if that is not plain to see."""

    text_field: str | None
    label_field: str | None


class Reviews(NamedTuple):
    """Cards, and what only a server can tell: the rows ever pushed, and the labels on offer."""

    cards: list[Card]
    roster: list[str] | None = None
    labels: Sequence[str] = ()


def with_task(table: Table, options: Any, offered: Sequence[str] = ()) -> Dataset:
    """The table, its task and its split. Reviews need not know which class is the negative one.

    With no task file, the labels are those `offered` to reviewers, or else those that a model
    predicted among, or else those in the table, which may lack some.
    """
    not_ours = Access.__annotations__.keys() | Fields.__annotations__.keys()
    reading = {name: value for name, value in options.items() if name not in not_ours}
    if reading.get("negative") is None:
        reading["negative"] = False
    beside = table.path and table.path.with_name(TASK_FILE).is_file()
    if reading.get("task") is None and not beside and (names := offered or _predicted(table)):
        reading["task"] = Task(labels=dict.fromkeys(names, Label()))
    return load_dataset(table, need_labels=False, **reading)


def _predicted(table: Table) -> list[str]:
    """The labels in the columns that `classify` adds after `confidence`."""
    added = dropwhile(lambda column: column != "confidence", map(str, table.rows))
    names = [column.removeprefix("p_") for column in added if column.startswith("p_")]
    return names if len(names) > 1 else []


def check_target(project: str | None, export: str | Path | None) -> None:
    """Refuse a call that names both a project and a file, or neither."""
    if (project is None) == (export is None):
        raise UserError("Give either --project NAME or --export FILE.")


def read_reviews(project: str | None, export: str | Path | None, options: Any) -> Reviews:
    """The reviews in a project on a server, or in a file that Label Studio exported."""
    check_target(project, export)
    if export is not None:
        return Reviews(
            read_export(Path(export), options.get("label_field"), options.get("text_field"))
        )
    with Studio(options.get("url"), options.get("token")) as studio:
        found = open_project(studio, str(project))
        return Reviews(found.cards(options.get("label_field")), found.roster, found.labels)
