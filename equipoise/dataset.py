"""A table together with its task and its split: where every command that reads labels starts."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Literal, NamedTuple, TypedDict, Unpack

import pandas as pd

from equipoise.console import listing, note, quote, warn
from equipoise.errors import UserError
from equipoise.splits import FEWEST_GROUPS, groups, with_splits
from equipoise.table import Source, Table, labelled, read_table
from equipoise.task import MAX_LABELS, Columns, Label, Task, label_key, load_task
from equipoise.task import TASK_FILE as TASK_FILE

_LOOKS_NEGATIVE = re.compile(r"none$|(non|not|no)[\s_-]", re.IGNORECASE)


class Reading(TypedDict, total=False):
    """How to read a labelled table. `negative=False` says that there is no negative class."""

    task: str | Path | Task | None
    negative: str | Literal[False] | None
    text_column: str | None
    label_column: str | None


class Dataset(NamedTuple):
    """A table whose labels are spelt as its task spells them, and whose rows have their split."""

    table: Table
    task: Task


def load_dataset(
    source: Source | Table, *, need_labels: bool = True, **reading: Unpack[Reading]
) -> Dataset:
    """Read a table, find its task, check its labels and split it.

    With `need_labels=False`, a table may have no labels at all, if a task names them.
    """
    if unknown := reading.keys() - Reading.__annotations__.keys():
        raise TypeError(f"Unexpected keyword arguments: {listing(sorted(unknown))}")
    table = source if isinstance(source, Table) else open_table(source, reading)
    # Synthetic rows were written for a label: if none is to be seen, its column has another name.
    mislaid = "label" not in table.headers and (table.rows["origin"] == "synthetic").any()
    if need_labels or mislaid:
        check_labelled(table)
    task = find_task(table, reading.get("task"), reading.get("negative"))
    table = spell_labels(table, task)
    _report_rows(table)
    rows = with_splits(table.rows)
    if (table.rows["split"] == "").all():
        _report_small_classes(rows)
    return Dataset(table.replace(rows=rows), task)


def open_table(source: Source, reading: Reading) -> Table:
    """The table as it is written, with its columns found by the options or else by the task."""
    named = reading.get("task")
    columns = Columns() if named is None else load_task(named).columns
    return read_table(
        source,
        text_column=reading.get("text_column"),
        label_column=reading.get("label_column"),
        likely=None if columns == Columns() else columns,
    )


def check_labelled(table: Table) -> None:
    """Refuse a table that has no labels."""
    if "label" not in table.headers:
        raise UserError(
            f"{table.name} has no column 'label', only {listing(table.original.columns)}. "
            "Name the right one with --label-column."
        )
    if not labelled(table.rows).any():
        raise UserError(f"{table.name} has no labelled rows. `annotate prelabel` can make a start.")


def find_task(
    table: Table, task: str | Path | Task | None, negative: str | Literal[False] | None
) -> Task:
    """The task that is named, or else the one beside the table, or else the table's own labels."""
    if task is None and table.path and table.path.with_name(TASK_FILE).is_file():
        task = table.path.with_name(TASK_FILE)
        note(f"Task: {task}")
    found = _infer_task(table) if task is None else load_task(task)
    if negative is not None:
        return found.with_negative(None if negative is False else str(negative))
    if "negative" not in found.model_fields_set:
        for name in filter(_LOOKS_NEGATIVE.match, found.names):
            raise UserError(
                f"The label {quote(name)} looks like a negative class. "
                f"Say so with --negative {quote(name)}, or give --no-negative."
            )
    return found


def spell_labels(table: Table, task: Task) -> Table:
    """The table with each label as the task spells it. A label outside the task is refused."""
    labels = table.rows["label"]
    spelt = {label: task.resolve(label) if label else "" for label in labels.unique()}
    if unknown := [label for label, name in spelt.items() if name is None]:
        raise UserError(
            f"{table.where(labels.tolist().index(unknown[0]))}: the label {quote(unknown[0])} "
            f"is not one of {listing(task.names)}. "
            "Correct it, or add it to the task file as a label or an alias."
        )
    if changes := [f"{quote(old)} as {quote(new)}" for old, new in spelt.items() if old != new]:
        note(f"Reading the label {', '.join(changes[:8])}{', ...' if changes[8:] else '.'}")
    aside = table.aside["label"].map(lambda label: task.resolve(label) or label).astype(str)
    return table.replace(
        rows=table.rows.assign(label=labels.map(spelt).astype(str)),
        aside=table.aside.assign(label=aside),
    )


def _infer_task(table: Table) -> Task:
    """The table's labels, each in its commonest spelling."""
    counts = table.rows["label"].value_counts().drop("", errors="ignore")
    spellings = defaultdict(list)
    for label, count in counts.items():
        spellings[label_key(str(label))].append((-count, " ".join(str(label).split())))
    whole = not any(re.fullmatch(r"-?\d+[.,]\d+", key) for key in spellings)
    names = sorted(
        key if whole and re.fullmatch(r"-?\d+", key) else min(found, key=_preference)[1]
        for key, found in spellings.items()
    )
    if not names:
        raise UserError(f"{table.name} has no labels. Say which there are with --task.")
    if len(names) == 1:
        raise UserError(
            f"{table.name} has only one class, {quote(names[0])}. Add rows of at least one other."
        )
    if len(names) > MAX_LABELS:
        raise UserError(
            f"{table.name} has {len(names):,} different labels, and the limit is {MAX_LABELS}. "
            "Is --label-column right?"
        )
    return Task(labels=dict.fromkeys(names, Label()))


def _preference(spelling: tuple[int, str]) -> tuple[int, str]:
    """The commonest spelling first; of two that are as common, the one in lower case."""
    return spelling[0], spelling[1].swapcase()


def _report_rows(table: Table) -> None:
    rows, usable = table.rows, labelled(table.rows)
    empty = (rows["label"] != "") & ~usable
    if empty.any():
        warn(
            f"{table.where(empty.index[empty][0])} has a label but no text. "
            f"Such rows ({empty.sum():,}) are kept, but not used."
        )
    labels = rows["label"][usable]
    keys = rows["text"][usable].map(lambda text: " ".join(text.lower().split()))
    torn = labels.groupby(keys).transform("nunique") > 1
    if torn.any():
        same = labels[keys == keys[torn].iloc[0]].drop_duplicates()
        warn(
            f"{table.where(same.index[0])} and row {table.numbers[same.index[1]]} have the same "
            f"text, labelled {listing(same)}. Texts with several labels: {keys[torn].nunique():,}. "
            "All are kept."
        )


def _report_small_classes(rows: pd.DataFrame) -> None:
    real = rows[labelled(rows) & (rows["origin"] == "real")]
    spread = groups(real).groupby(real["label"]).nunique()
    if small := spread.index[spread < FEWEST_GROUPS].tolist():
        unit = "papers" if (real["doc"] != "").any() else "sentences"
        warn(
            f"too small to split: {listing(small)}. A class in fewer than {FEWEST_GROUPS} {unit} "
            "goes to train whole, and cannot be scored until you label more of it."
        )
