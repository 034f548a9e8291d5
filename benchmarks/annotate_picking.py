"""Simulate `--pick uncertain` and `--pick suspect`, with the gold labels standing in for reviewers.

    pip install cleanlab
    python -m benchmarks.annotate_picking data/raamove.jsonl work/raamove --papers 200

Predictions are kept in the work folder, so a second run only ranks.
"""

from pathlib import Path

import click
import numpy as np
import pandas as pd
from cleanlab.filter import find_label_issues
from cleanlab.rank import get_label_quality_scores

import annotate
import classify
from equipoise.console import grid
from equipoise.formats import read_frame
from equipoise.table import read_table

REVIEWS = 200
RARE = 0.05
ERRORS = 0.05
FOLDS = 3
# Each of cleanlab's scores, with and without its adjustment for imbalance where it has one.
CLEANLAB_SCORES = [
    ("self_confidence", False),
    ("self_confidence", True),
    ("normalized_margin", False),
    ("normalized_margin", True),
    ("confidence_weighted_entropy", False),
]


def divide(data: str, every: int, papers: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Some papers to start from, drawn at random, and the others."""
    rows = read_table(data).rows
    kept = (
        rows.drop_duplicates("doc").groupby("split")["doc"].nth(slice(None, None, every)).to_numpy()
    )
    order = {doc: place for place, doc in enumerate(np.random.default_rng(seed).permutation(kept))}
    rows = rows[rows["doc"].isin(list(order))]
    place = rows["doc"].map(order)
    rows = rows[["id", "text", "label", "doc", "position", "section"]]
    start = rows.assign(split="train", cv_fold=place % FOLDS)[place < papers]
    return start, rows[place >= papers]


def uncertain(start: pd.DataFrame, pool: pd.DataFrame, work: Path, seed: int) -> str:
    """How many rare sentences each way of choosing finds among the unlabelled papers."""
    predicted = work / "predicted.csv"
    if not predicted.exists():
        classify.train(start, work / "model", negative="none", seed=seed)
        classify.predict(work / "model", [pool.drop(columns="label")], predicted)
    gold = pool.set_index("id")["label"]
    shares = pd.concat([start, pool])["label"].value_counts(normalize=True)
    rare = shares.index[shares < RARE]
    table = read_frame(predicted)
    picks = {
        "--pick uncertain": annotate.push(
            predicted, export=work / "tasks.json", pick="uncertain", limit=REVIEWS
        ).rows["id"],
        "least confident": table["id"].iloc[
            np.argsort(table["confidence"].astype(float))[:REVIEWS]
        ],
    }
    found = {name: gold[ids].value_counts() for name, ids in picks.items()}
    found["random, expected"] = gold.value_counts() * REVIEWS / len(gold)
    counts = pd.DataFrame(found).reindex(rare).fillna(0)
    counts.loc["all rare"] = counts.sum()
    title = f"{len(start):,} labelled, {len(pool):,} not"
    return grid([title, *found], counts.round(1).itertuples())


def plant_errors(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The rows with some labels changed to another, drawn uniformly."""
    random, names = np.random.default_rng(seed), sorted(set(rows["label"]))
    labels = np.searchsorted(names, rows["label"])
    wrong = random.choice(len(rows), round(ERRORS * len(rows)), replace=False)
    labels[wrong] += random.integers(1, len(names), len(wrong))
    return rows.assign(label=np.take(names, labels, mode="wrap"), gold=rows["label"])


def suspect(start: pd.DataFrame, work: Path, seed: int) -> str:
    """Precision in finding planted errors. cleanlab gets the same rows and probabilities.

    Only `suspect` also reads the labels around a row, which errors planted at random leave intact.
    """
    folds = work / "folds.csv"
    if not folds.exists():
        classify.train(plant_errors(start, seed), out_of_fold=folds, negative="none", seed=seed)
    rows = read_table(folds).rows.query("split == 'train'").set_index("id")
    wrong = rows["label"] != rows["gold"]
    names = sorted(set(rows["label"]))
    labels = np.searchsorted(names, rows["label"])
    probabilities = rows[[f"p_{name}" for name in names]].to_numpy(dtype=float)
    probabilities = probabilities / probabilities.sum(axis=1, keepdims=True)

    def ours(limit: int | None) -> pd.Series:
        pushed = annotate.push(folds, export=work / "tasks.json", pick="suspect", limit=limit)
        return wrong[pushed.rows["id"]]

    issues = wrong[find_label_issues(labels, probabilities, n_jobs=1)]
    picks = {
        "cleanlab, find_label_issues": issues,
        "--pick suspect, as many": ours(len(issues)),
        "--pick suspect, no limit": ours(None),
        "--pick suspect, one for each error": ours(int(wrong.sum())),
    }
    for method, adjusted in CLEANLAB_SCORES:
        scores = get_label_quality_scores(
            labels, probabilities, method=method, adjust_pred_probs=adjusted
        )
        name = f"cleanlab, {method}{', adjusted' * adjusted}, one for each error"
        picks[name] = wrong.iloc[np.argsort(scores)[: wrong.sum()]]
    lines = [(name, len(hits), hits.sum(), f"{hits.mean():.1%}") for name, hits in picks.items()]
    return grid([f"{wrong.sum()} errors in {len(rows):,}", "picked", "errors", "precision"], lines)


@click.command()
@click.argument("data", type=click.Path(exists=True))
@click.argument("work", type=click.Path(path_type=Path))
@click.option("--papers", type=int, required=True, help="How many are labelled at the start.")
@click.option("--every", default=1, help="Use every Nth paper of each split.")
@click.option("--seed", default=0)
def main(data: str, work: Path, papers: int, every: int, seed: int) -> None:
    """DATA is a labelled table of papers whose negative class is `none`."""
    work /= f"{Path(data).name}-{every}-{papers}-{seed}"
    work.mkdir(parents=True, exist_ok=True)
    start, pool = divide(data, every, papers, seed)
    print(uncertain(start, pool, work, seed), flush=True)
    print(suspect(start, work, seed))


if __name__ == "__main__":
    main()
