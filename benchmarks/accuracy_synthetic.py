"""What synthetic rows add to the default recipe, beside controls that use no LLM.

python -m benchmarks.accuracy_synthetic data.jsonl augmented.jsonl --rare contribution,implication

The first table gives the real rows, and the second the synthetic ones.

With --keep, each --rare set of classes is thinned to that many training rows. Their other rows
are scored, weighted so that every class has the share that it has in training. It suits a
table without papers.
"""

from dataclasses import replace
from itertools import product
from pathlib import Path

import click
import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, f1_score

from benchmarks.accuracy_sets import Turn, turns_of
from benchmarks.accuracy_table import run
from classify.scores import Floats, encode, percent
from equipoise.console import grid
from equipoise.leaks import find_leaks
from equipoise.table import read_table

ARMS = ("real", "weighted", "repeated", "synthetic")


def thinned(turn: Turn, rare: list[str], keep: int) -> Turn:
    """Dev is thinned in step with train. Synthetic rows stay only if their seeds do."""
    rows = turn.rows.sample(frac=1, random_state=0)
    real, is_rare = rows["origin"] == "real", rows["label"].isin(rare)
    room = rows["split"].map({"train": keep, "dev": -(-keep // 8), "test": 0})
    surplus = real & is_rare & (rows.groupby(["origin", "split", "label"]).cumcount() >= room)
    rows = rows.assign(split=rows["split"].mask(surplus, "test"))
    trained = set(rows["id"][real & (rows["split"] == "train")])
    seeded = rows["seeds"].str.split(";").map(trained.issuperset)
    rows = rows[real | (seeded & is_rare)].sort_index()
    return replace(turn, name=f"{turn.name} {' '.join(rare)}", rows=rows)


def arm_of(turn: Turn, arm: str) -> Turn:
    """`repeated` puts the text of a real training row of its class in each synthetic row."""
    real = turn.rows[turn.rows["origin"] == "real"]
    if arm in ("real", "weighted"):
        return replace(turn, rows=real)
    if arm == "synthetic":
        return turn
    made = turn.rows.drop(index=[*real.index, *find_leaks(turn.rows).index])
    for label, some in made.groupby("label"):
        seeds = real[(real["label"] == label) & (real["split"] == "train")]
        copies = seeds.iloc[np.arange(len(some)) % len(seeds)]
        made.loc[some.index, ["text", "seeds"]] = copies[["text", "id"]].to_numpy()
    return replace(turn, rows=pd.concat([real, made]))


def scores(turns: list[Turn], found: list[Floats], rare: list[str], weigh: bool) -> list[float]:
    """On the test rows of all turns: the rare classes' F1 and average precision, and macro-F1."""
    gold = np.concatenate([turn.labels("test") for turn in turns])
    chances = np.concatenate(
        [p[t.held["split"] == "test"] for t, p in zip(turns, found, strict=True)]
    )
    weights = (np.bincount(turns[0].labels("train")) / np.bincount(gold))[gold] if weigh else None
    wanted = encode(rare, turns[0].task.names)
    each = f1_score(gold, chances.argmax(1), average=None, sample_weight=weights)
    ranked = [
        average_precision_score(gold == c, chances[:, c], sample_weight=weights) for c in wanted
    ]
    return [each[wanted].mean(), float(np.mean(ranked)), each.mean()]


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.argument("augmented", type=Path)
@click.option("--rare", "sets", multiple=True, required=True, help="Classes, joined by commas.")
@click.option("--keep", type=int, help="Thin the rare classes to this many training rows.")
@click.option("--arm", "arms", multiple=True, type=click.Choice(ARMS), default=ARMS)
@click.option("--seeds", default=1, show_default=True)
@click.option("--work", type=Path, default="build/accuracy", show_default=True)
def main(
    data: Path,
    augmented: Path,
    sets: list[str],
    keep: int | None,
    arms: list[str],
    seeds: int,
    work: Path,
) -> None:
    real, made = (read_table(table).to_frame() for table in (data, augmented))
    made = made[~made["id"].isin(real["id"])].assign(origin="synthetic")
    whole = turns_of(pd.concat([real, made]))
    found: dict[str, list[list[float]]] = {}
    for rare in (one.split(",") for one in sets):
        turns = [thinned(turn, rare, keep) for turn in whole] if keep else whole
        for arm, seed in product(arms, range(seeds)):
            settings = {"balance": 1} if arm == "weighted" else {}
            runs = [run("default", settings, arm_of(turn, arm), seed, work) for turn in turns]
            for view in ["", "no context"] if "with the chain" in runs[0] else [""]:
                figures = scores(turns, [views[view] for views in runs], rare, bool(keep))
                found.setdefault(f"{arm} {view}", []).append(figures)
    cells = [
        [name, *map(percent, np.mean(each, axis=0)), " ".join(percent(one[0]) for one in each)]
        for name, each in found.items()
    ]
    click.echo(grid(["rows", "rare F1", "rare AP", "macro-F1", "rare F1 of each run"], cells))


if __name__ == "__main__":
    main()
