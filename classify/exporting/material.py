"""The sentences that an export learns from and is judged on. Test rows are never among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

from classify.evaluation import scorable
from classify.models.base import Model, distinct, fingerprints
from equipoise.console import note, warn
from equipoise.dataset import check_labelled, spell_labels
from equipoise.documents import read_inputs
from equipoise.errors import UserError
from equipoise.leaks import find_leaks
from equipoise.splits import with_splits
from equipoise.table import Source, read_table, text_key

ROWS_TO_COMPARE = 200


@dataclass(frozen=True)
class Material:
    """`texts` to learn from, in random order, and the `dev` rows with their papers.

    With no table there are no texts, and `dev` holds unlabelled sentences from the sample.
    """

    texts: list[str]
    dev: pd.DataFrame


def find_rows(
    model: Model,
    folder: Path | None,
    table: Source | None,
    text_column: str | None = None,
    label_column: str | None = None,
) -> pd.DataFrame | None:
    """The rows of `table` or else, if it is still as it was, of the model's own."""
    if table is not None:
        rows = _read(model, table, text_column, label_column)
        if not (scorable(rows) & (rows["split"] == "dev")).any():
            raise UserError(
                "--table has no labelled dev rows. Give the one that trained the model."
            )
        return rows
    noted = model.facts.table
    if not (noted and folder and (path := (folder / noted.path).resolve()).is_file()):
        return None
    try:
        rows = _read(model, path, noted.text_column, noted.label_column)
    except UserError:
        return None
    known = rows[scorable(rows) & (rows["split"] != "test")]
    unknown = {*fingerprints(known["text"])} - {"", *model.facts.fingerprints}
    if unknown or not (known["split"] == "dev").any():
        return None
    note(f"Table: {path}")
    return rows


def _read(model: Model, source: Source, text: str | None, label: str | None) -> pd.DataFrame:
    table = read_table(source, text_column=text, label_column=label)
    check_labelled(table)
    return with_splits(spell_labels(table, model.task).rows)


def gather(rows: pd.DataFrame | None, unlabelled: Sequence[Source], seed: int) -> Material:
    """The train rows and the `unlabelled` sentences, but for any that carry dev or test."""
    if rows is None:
        sample = read_table(Path(str(files("equipoise") / "sample.csv"))).rows[:ROWS_TO_COMPARE]
        return Material([], distinct(sample.assign(label=""))[0])
    held = rows[rows["split"].isin(["dev", "test"])]
    papers, keys = {*held["doc"]} - {""}, {*map(text_key, held["text"])}
    texts = rows["text"][(rows["split"] == "train") & ~rows.index.isin(find_leaks(rows).index)]
    if unlabelled:
        more = read_inputs(unlabelled).table.rows
        leaking = more["doc"].isin(papers) | more["text"].map(text_key).isin(keys)
        leaking |= more["split"].isin(["dev", "test"])
        both = pd.concat([more, held], ignore_index=True)
        leaking |= both.index[: len(more)].isin(find_leaks(both).index)
        if leaking.any():
            warn(f"{leaking.sum():,} unlabelled sentences carry dev or test, and are left out.")
        texts = pd.concat([texts, more["text"][~leaking]])
    kept = sorted({text for text in texts if text.strip() and text_key(text) not in keys})
    if not kept:
        raise UserError("--table has no train rows. Give the one that trained the model.")
    dev = rows[(rows["split"] == "dev") & (rows["origin"] == "real")]
    dev = dev[scorable(dev) | dev["doc"].isin({*dev["doc"][scorable(dev)]} - {""})]
    order = np.random.default_rng(seed).permutation(len(kept))
    return Material([kept[place] for place in order], distinct(dev)[0])
