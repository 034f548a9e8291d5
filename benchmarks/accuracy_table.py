"""Macro-F1 of recipes and peers on one table, pooled over `cv_fold` if the table has it.

python -m benchmarks.accuracy_table data/raamove.jsonl default flat,learning_rate=1e-4/2e-4 tf-idf

A system is a recipe or a peer (tf-idf, setfit, model2vec, trainer) with any settings. Of values
joined by `/`, the first fold's dev rows choose one. Finished runs are kept in --work:
clear it after a change to the code.
"""

import hashlib
import json
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.accuracy_peers import PEERS
from benchmarks.accuracy_recipes import recipe
from benchmarks.accuracy_sets import Turn, Views, kept, pooled, turns_of
from classify.fitting import CPU_ENCODER
from classify.scores import Scores, percent
from equipoise.console import grid, note


def candidates(settings: list[str]) -> Iterator[dict[str, Any]]:
    """Every combination of the values that `KEY=A/B` settings offer."""
    offered = dict(setting.split("=") for setting in settings)
    for values in product(*(choices.split("/") for choices in offered.values())):
        yield {
            k: v if v[0].isalpha() else json.loads(v) for k, v in zip(offered, values, strict=True)
        }


def run(name: str, settings: dict[str, Any], turn: Turn, seed: int, work: Path) -> Views:
    """One system's views of one turn."""
    train = PEERS.get(name) or partial(recipe, recipe=name, encoder=CPU_ENCODER)
    key = hashlib.sha256(repr((sorted(settings.items()), turn.fingerprint, seed)).encode())
    return kept(work / f"{name}-{key.hexdigest()[:16]}.npz", lambda: train(turn, seed, **settings))


def measure(
    system: str, fixed: dict[str, Any], turns: list[Turn], seeds: int, work: Path
) -> dict[str, list[Scores]]:
    """The test scores of each of a system's views, seed by seed."""
    name, *offered = system.split(",")

    def on_dev(settings: dict[str, Any], some: list[Turn]) -> dict[str, float]:
        found = [run(name, settings, turn, 0, work) for turn in some]
        views = found[0] if name in PEERS else [""]
        return {view: pooled(some, [f[view] for f in found], "dev").macro_f1 for view in views}

    options = [one | fixed for one in candidates(offered)]
    tried = [(max(on_dev(one, turns[:1]).values()), one) for one in options]
    note(f"{name} on dev: {'; '.join(f'{percent(f1)} with {one}' for f1, one in tried)}")
    best = max(tried, key=lambda pair: pair[0])[1]
    runs = [[run(name, best, turn, seed, work) for turn in turns] for seed in range(seeds)]
    merits = on_dev(best, turns)
    views = [max(merits, key=merits.__getitem__)] if name in PEERS else runs[0][0]
    title = " ".join([name, *(f"{key}={value}" for key, value in best.items())])
    return {
        f"{title} {view}".strip(): [pooled(turns, [f[view] for f in r], "test") for r in runs]
        for view in views
    }


def results(found: dict[str, list[Scores]]) -> str:
    """Means over the seeds, and each seed's macro-F1."""
    first = next(iter(found.values()))[0]
    names = [name for name, one in first.end_to_end.classes.items() if one.support]

    def mean(values: list[float | None]) -> float:
        return float(np.mean([value or 0 for value in values]))

    cells = [
        [
            title,
            percent(mean([s.macro_f1 for s in seeds])),
            " ".join(percent(s.macro_f1) for s in seeds),
            percent(mean([s.phase1 and [*s.phase1.classes.values()][-1].f1 for s in seeds])),
            f"{mean([s.calibration_error for s in seeds]):.3f}",
            *(percent(mean([s.end_to_end.classes[name].f1 for s in seeds])) for name in names),
        ]
        for title, seeds in found.items()
    ]
    return grid(["system", "macro-F1", "seeds", "phase 1", "ECE", *names], cells)


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.argument("systems", nargs=-1, required=True)
@click.option("--seeds", default=1, show_default=True)
@click.option("--encoder", help="For the recipes, in place of MiniLM-L6, which the peers use.")
@click.option("--work", type=Path, default="build/accuracy", show_default=True)
def main(data: Path, systems: list[str], seeds: int, encoder: str | None, work: Path) -> None:
    if encoder and any(system.split(",")[0] in PEERS for system in systems):
        raise click.UsageError("--encoder is for recipes alone.")
    turns = turns_of(str(data))
    found: dict[str, list[Scores]] = {}
    for system in systems:
        found |= measure(system, {"encoder": encoder} if encoder else {}, turns, seeds, work)
    click.echo(results(found))


if __name__ == "__main__":
    main()
