"""Choosing the rows to review. A choice depends on the table and the seed alone, so it repeats."""

import hashlib
from collections.abc import Collection
from typing import NamedTuple

import pandas as pd

from annotate.choices import PICKS, Pick
from annotate.deciding.outcomes import awaits_review, lacks_a_persons_label
from annotate.picking.model_picks import suspect, uncertain
from annotate.studio.cards import Scope
from equipoise.console import listing
from equipoise.dataset import Dataset
from equipoise.errors import UserError
from equipoise.table import Table


class Picked(NamedTuple):
    """Rows in the order that reviewers get them, and how they were chosen."""

    rows: pd.DataFrame
    pick: Pick
    scope: Scope


def reviewable(table: Table) -> pd.DataFrame:
    """The rows that have a text, with those that are aside only until a review settles them."""
    waiting = table.aside[table.aside["reason"].isin(["pending", "disputed"])]
    rows = pd.concat([table.rows, waiting], ignore_index=True) if len(waiting) else table.rows
    return rows[rows["text"].str.strip() != ""]


def pick_rows(
    dataset: Dataset, pick: Pick | None, limit: int | None, seed: int, tied: Collection[str] = ()
) -> Picked:
    """The rows to review. A higher limit gives the same rows, and more.

    `tied` holds the ids of rows that are disputed in the project, though not yet in the table.
    """
    if pick is not None and pick not in PICKS:
        raise UserError(f"There is no pick {pick!r}. Choose among {listing(PICKS)}.")
    rows = reviewable(dataset.table)
    unsettled = rows[awaits_review(rows)]
    pools = {
        "synthetic": unsettled[unsettled["origin"] == "synthetic"],
        "unlabelled": unsettled[lacks_a_persons_label(unsettled)],
        "disputed": rows[rows["review"].str.startswith("disputed") | rows["id"].isin(list(tied))],
    }
    pick = pick or _default(rows, len(pools["unlabelled"]))
    if pick in ("uncertain", "suspect"):
        ranked = uncertain(dataset, limit) if pick == "uncertain" else suspect(dataset, limit)
        return Picked(ranked, pick, "model")
    pool = pools.get(pick, rows)
    pool = pool.assign(draw=[_draw(seed, row) for row in pool["id"].tolist()])
    sampled = limit is not None and limit < len(pool)
    pool = _stratified(pool)[:limit] if sampled else pool
    # Papers are read in order. Other rows are shuffled, since a run of one label gives it away.
    pool = pool.sort_values(["doc", "position", "draw"])
    return Picked(pool, pick, "sample" if sampled or pick == "disputed" else "all")


def _default(rows: pd.DataFrame, unlabelled: int) -> Pick:
    if (rows["origin"] == "synthetic").any():
        return "synthetic"
    return "unlabelled" if unlabelled or (rows["review"] != "").any() else "all"


def _draw(seed: int, row: str) -> str:
    return hashlib.blake2b(f"{seed}:{row}".encode(), digest_size=8).hexdigest()


def _stratified(rows: pd.DataFrame) -> pd.DataFrame:
    """An order whose every beginning has each label, template and generator in proportion.

    Every label comes once before any comes twice.
    """
    rows = rows.sort_values("draw")
    strata = rows.groupby(["label", "template", "generator"])["draw"]
    turn = (strata.cumcount() + 0.5) / strata.transform("size")
    return rows.loc[turn.where(rows["label"].duplicated(), 0).sort_values(kind="stable").index]
