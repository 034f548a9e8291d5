"""The rows that a classifier picks for review. Dev and test rows are never among them."""

import numpy as np
import pandas as pd

from annotate.deciding.outcomes import awaits_review, lacks_a_persons_label
from annotate.picking import ranking
from equipoise.console import listing
from equipoise.dataset import Dataset
from equipoise.errors import UserError

DEFAULT_UNCERTAIN = 200

_NEIGHBOURS = (1, -1, 2, -2)


def uncertain(dataset: Dataset, limit: int | None) -> pd.DataFrame:
    """Unlabelled rows, likely rare ones first. If all have labels: those that may be rarer."""
    table, task = dataset
    rows, probabilities = _open_to_a_model(dataset, table.rows, "classify predict")
    known = table.rows[(table.rows["origin"] == "real") & (table.rows["split"] == "train")]
    sizes = known["label"][~lacks_a_persons_label(known)].value_counts()
    counts = np.array([sizes.get(name, 0) for name in task.names], dtype=np.float64)
    if not counts.all():  # The model learnt from labels that are not in this table.
        counts = counts + probabilities.sum(axis=0)
    waiting = awaits_review(rows)
    if (waiting & lacks_a_persons_label(rows)).any():
        waiting &= lacks_a_persons_label(rows)
    else:
        probabilities = probabilities * (rows["label"].to_numpy()[:, None] != np.array(task.names))
    rarity = pd.Series(ranking.rarity(probabilities, counts), rows.index)[waiting]
    return rows.loc[(-rarity).sort_values(kind="stable").index][: limit or DEFAULT_UNCERTAIN]


def suspect(dataset: Dataset, limit: int | None) -> pd.DataFrame:
    """Labelled rows, the most doubtful first; without a limit, those that are probably wrong."""
    table, task = dataset
    labelled = table.rows[table.rows["label"] != ""]
    rows, probabilities = _open_to_a_model(dataset, labelled, "classify train --out-of-fold")
    labels = rows["label"].map(task.names.index).to_numpy(dtype=np.intp)
    support = pd.Series(ranking.support(probabilities, labels, _contexts(rows)), rows.index)
    support = support[awaits_review(rows)].sort_values(kind="stable")
    doubtful = int((support < ranking.probably_wrong(len(task.names))).sum())
    return rows.loc[support.index][: limit or doubtful]


def _open_to_a_model(
    dataset: Dataset, rows: pd.DataFrame, command: str
) -> tuple[pd.DataFrame, ranking.Floats]:
    """The rows outside dev and test that have a text and probabilities, and those."""
    name, columns = dataset.table.name, [f"p_{name}" for name in dataset.task.names]
    if missing := [column for column in columns if column not in rows]:
        raise UserError(f"{name} has no column {listing(missing)}. Push what `{command}` writes.")
    rows = rows[~rows["split"].isin(["dev", "test"]) & (rows["text"].str.strip() != "")]
    rows = rows.sort_values("id")
    cells = rows[columns].astype(str).replace(",", ".", regex=True)
    numbers = cells.apply(pd.to_numeric, errors="coerce").astype(float)
    usable = ((numbers >= 0) & (numbers <= 1)).all(axis="columns") & numbers.any(axis="columns")
    if len(rows) and not usable.any():
        raise UserError(f"{listing(columns)} of {name} hold no probabilities. Run `{command}`.")
    return rows[usable], numbers[usable].to_numpy(dtype=float)


def _contexts(rows: pd.DataFrame) -> list[ranking.Integers]:
    """The label of each near neighbour in the paper, and the paper itself."""
    placed = rows[(rows["doc"] != "") & rows["position"].notna()]
    if placed.empty:
        return []
    papers = placed.sort_values("position", kind="stable").groupby("doc")["label"]
    around = [papers.shift(step).reindex(rows.index).fillna("") for step in _NEIGHBOURS]
    return [pd.factorize(context)[0] for context in [*around, rows["doc"]]]
