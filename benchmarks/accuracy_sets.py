"""What the accuracy benchmarks share: a data set's turns, kept predictions and their scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from classify.evaluation import scorable
from classify.scores import Floats, Integers, Scores, encode, score
from equipoise.dataset import load_dataset
from equipoise.splits import hold_out
from equipoise.table import read_table
from equipoise.task import Task

NEGATIVE = "none"

Views = dict[str, Floats]
"""Probabilities for a turn's dev and test rows, under the name of whatever gave them."""


@dataclass(frozen=True)
class Turn:
    """Rows with a split: the table's own, or one fold of its cross-validation."""

    name: str
    rows: pd.DataFrame
    task: Task

    def part(self, *splits: str) -> pd.DataFrame:
        """The real, labelled rows of some splits."""
        return self.rows[scorable(self.rows) & self.rows["split"].isin(splits)]

    def labels(self, *splits: str) -> Integers:
        """Their class numbers."""
        return encode(self.part(*splits)["label"], self.task.names)

    @property
    def fingerprint(self) -> int:
        """A number that changes with anything in the rows that training reads."""
        read = ["text", "label", "doc", "position", "section", "split", "origin", "seeds"]
        return int(pd.util.hash_pandas_object(self.rows[read].reset_index(drop=True)).sum())

    @property
    def held(self) -> pd.DataFrame:
        """The rows that get predictions."""
        return self.part("dev", "test")


def turns_of(data: str | pd.DataFrame) -> list[Turn]:
    """A table's turns."""
    frame = read_table(data).to_frame()
    negative = NEGATIVE if (frame["label"] == NEGATIVE).any() else None
    table, task = load_dataset(frame, negative=negative or False)
    folds = sorted(set(table.rows["cv_fold"][table.rows["origin"] == "real"]) - {""})
    parts = {f"fold {fold}": hold_out(table.rows, fold) for fold in folds} or {"all": table.rows}
    return [Turn(name, rows.reset_index(drop=True), task) for name, rows in parts.items()]


def kept(file: Path, work: Callable[[], Views]) -> Views:
    """What `work` gives, done once: a benchmark that is stopped carries on from here."""
    if not file.is_file():
        views = work()
        file.parent.mkdir(parents=True, exist_ok=True)
        np.savez(file, allow_pickle=False, **views)
    return dict(np.load(file))


def pooled(turns: Sequence[Turn], probabilities: Sequence[Floats], split: str) -> Scores:
    """The scores of one split's rows, over all the turns together."""
    found = [p[turn.held["split"] == split] for turn, p in zip(turns, probabilities, strict=True)]
    gold, chances = pd.concat([turn.part(split) for turn in turns])["label"], np.concatenate(found)
    task = turns[0].task
    return score(gold, np.array(task.names)[chances.argmax(1)], task, chances)
