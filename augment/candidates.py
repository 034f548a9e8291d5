"""`augment filter`: sentences that were made elsewhere, made into synthetic rows and screened."""

from pathlib import Path
from typing import Unpack, cast

import pandas as pd

from augment.options import Thresholds, take
from augment.outcome import Augmentation, compare_tables
from augment.screening.screen import Screen
from augment.screening.verdicts import REVIEWED, admit, check_output, without_leaks
from augment.seeds import digest
from equipoise.console import note, quote, warn
from equipoise.dataset import Dataset, Reading, check_labelled, load_dataset, spell_labels
from equipoise.errors import UserError
from equipoise.llm import LLMOptions, open_llm
from equipoise.splits import with_folds
from equipoise.table import Source, Table, read_table, text_key
from equipoise.task import Columns


class FilterOptions(Thresholds, LLMOptions, Reading, total=False):
    """The keywords of `filter`."""


def filter(
    table: Source | Table,
    candidates: Source,
    output: str | Path | None = None,
    *,
    judge: str | None = None,
    **options: Unpack[FilterOptions],
) -> Augmentation:
    """Add the candidates that pass the screen to the table, as synthetic training rows.

    They need `text` and `label` (with a judge, only `text`). `seeds`, the ids or the text of the
    rows that a candidate was made from, lets a seed in dev or test be noticed for certain.
    """
    connection, thresholds = take(options, LLMOptions), take(options, Thresholds)
    checker = open_llm(judge, **connection) if judge else None
    given, task = load_dataset(table, **cast(Reading, options))
    check_output(output, given)
    offered = _read(candidates, given)
    if output is not None and offered.path and offered.path.resolve() == Path(output).resolve():
        raise UserError(f"{output} holds the candidates. Write to another file.")
    if checker is None:
        check_labelled(offered)
    rows = _as_synthetic(spell_labels(offered, task), given)
    current = without_leaks(given.replace(rows=with_folds(given.rows)))
    screen = Screen(Dataset(current, task), thresholds, checker)
    rows = _new(_with_seeds(rows, current), current)
    given = given.replace(aside=given.aside[~given.aside["id"].isin(rows["id"])])
    current = admit(current, screen.examine(current, rows))
    if output is not None:
        current.write(output)
    models = [checker] if checker else []
    return compare_tables(Dataset(given, task), current, screen, models=models, output=output)


def _read(candidates: Source, table: Table) -> Table:
    """Candidates have the table's own names for text and label, or else the usual ones.

    An aside file always has the usual ones.
    """
    is_aside = not isinstance(candidates, pd.DataFrame) and ".aside." in Path(candidates).name
    return read_table(candidates, likely=Columns() if is_aside else table.columns)


def _as_synthetic(offered: Table, table: Table) -> pd.DataFrame:
    """The candidates under the table's column names, each with an id that means no other row."""
    rows = offered.rows
    owners = pd.concat([table.rows, table.aside]).drop_duplicates("id").set_index("id")
    owners = owners.reindex(rows["id"]).set_axis(rows.index)
    edited = (owners["origin"] == "synthetic") & (owners["review"] != "")
    free = owners["text"].isna() | (owners["text"] == rows["text"]) | edited
    content = rows[["text", "label", "seeds"]]
    counted = content.assign(n=content.groupby(list(content)).cumcount()).to_numpy().tolist()
    derived = pd.Series([f"c{digest(*parts):016x}" for parts in counted], dtype=str)
    ids = rows["id"].where(free & ("id" in offered.headers), derived)
    theirs = [name for name in table.headers.values() if name not in table.rows]
    rows = rows.rename(columns={name: f"{name} (candidate)" for name in theirs})
    return rows.assign(id=ids, origin="synthetic", split=rows["split"].replace("", "train"))


def _with_seeds(rows: pd.DataFrame, table: Table) -> pd.DataFrame:
    """The rows with real ids as seeds, and with their seeds' fold in place of a paper."""
    real = table.rows[table.rows["origin"] == "real"]
    folds = dict(zip(real["id"].tolist(), real["cv_fold"].tolist(), strict=True))
    papers = dict(zip(real["doc"].tolist(), real["id"].tolist(), strict=True))
    docs = dict(zip(real["id"].tolist(), real["doc"].tolist(), strict=True))
    texts = dict(zip(map(text_key, real["text"].tolist()), real["id"].tolist(), strict=True))
    made = pd.concat([table.rows.drop(index=real.index), table.aside, rows])
    parents = dict(zip(made["id"].tolist(), made["seeds"].tolist(), strict=True))

    def resolve(cell: str, doc: str) -> list[str]:
        whole = texts.get(text_key(cell)) if cell and cell not in folds else None
        names = [whole] if whole else [name.strip() for name in cell.split(";")]
        found: dict[str, None] = {}
        while names:
            if (name := names.pop(0)) and name not in found:
                found[name] = None
                names += [] if name in folds else parents.get(name, "").split(";")
        seeds = [name for name in found if name in folds or name not in parents]
        unnamed = doc and doc in papers and doc not in map(docs.get, seeds)
        return [*seeds, papers[doc]] if unnamed else seeds

    seeds = [resolve(cell, doc) for cell, doc in rows[["seeds", "doc"]].to_numpy()]
    if unknown := [name for names in seeds for name in names if name not in folds]:
        warn(
            f"{len(unknown):,} seeds, such as {quote(unknown[0])}, are not ids of {table.name}. "
            "Their candidates are compared with dev and test by their text alone."
        )
    shared = [{folds.get(name, "") for name in names} for names in seeds]
    return rows.assign(
        seeds=[";".join(names) for names in seeds],
        cv_fold=[fold.pop() if len(fold) == 1 else "" for fold in shared],
        doc="",
        position=None,
    )


def _new(rows: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Without those that are in the table or with reviewers. Others aside get a fresh hearing."""
    reviewed = table.aside["id"][table.aside["reason"].isin(REVIEWED)]
    known = rows["id"].isin(table.rows["id"]) | rows["id"].isin(reviewed)
    if "reason" in rows:  # the candidates are an aside file
        known |= rows["reason"].isin(REVIEWED)
    if known.any():
        note(f"{known.sum():,} candidates are in the table already, or have been sent for review.")
    return rows[~known]
