"""What every model can do, whatever its recipe."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from classify.recipes import Settings
from classify.scores import Floats
from equipoise import documents
from equipoise.columns import UNREAD_BY_MODELS
from equipoise.table import Source, Table, read_table, text_key
from equipoise.task import Task

LEAST_WORDS_TO_RECOGNISE = 4


class Provenance(BaseModel):
    """Where the training table was, from the model's folder, and which of its columns were read."""

    path: str
    text_column: str
    label_column: str


class Facts(BaseModel):
    """What a model was trained on, and what that took.

    Attributes:
        real, synthetic: The training rows of each class that were used.
        leaking_rows: Synthetic rows left out because they come from, or repeat, dev or test.
        truncated: Training sentences that were cut to the longest length that the encoder reads.
        fingerprints: Short hashes of the train and dev texts, by which `evaluate` knows them.
        table: Where `export` looks for the dev rows.
    """

    real: dict[str, int] = {}
    synthetic: dict[str, int] = {}
    leaking_rows: int = 0
    truncated: int = 0
    steps: int = 0
    best_epoch: int | None = None
    dev_macro_f1: float | None = None
    seconds: float = 0
    fingerprints: list[str] = []
    table: Provenance | None = None

    def note_table(self, table: Table, folder: Path | None) -> None:
        """Note where `table` is, if it is a file, for a model that is to be saved in `folder`."""
        if table.path and folder and table.path.resolve().anchor == folder.resolve().anchor:
            self.table = Provenance(
                path=Path(os.path.relpath(table.path.resolve(), folder.resolve())).as_posix(),
                text_column=str(table.headers["text"]),
                label_column=str(table.headers["label"]),
            )

    def count(self, rows: pd.DataFrame, task: Task) -> None:
        """Note `rows` as those that were trained on."""
        self.real, self.synthetic = (
            {
                name: int((rows["label"][rows["origin"] == origin] == name).sum())
                for name in task.names
            }
            for origin in ("real", "synthetic")
        )

    @property
    def real_rows(self) -> int:
        """How many real rows were trained on."""
        return sum(self.real.values())

    @property
    def synthetic_rows(self) -> int:
        """How many synthetic rows were trained on."""
        return sum(self.synthetic.values())


def fingerprints(texts: Iterable[str]) -> list[str]:
    """A hash of each text; "" for one so short that other papers hold it too, like a heading."""
    return [
        hashlib.blake2b(key.encode(), digest_size=7).hexdigest()
        if len(key.split()) >= LEAST_WORDS_TO_RECOGNISE
        else ""
        for key in map(text_key, texts)
    ]


class Model(ABC):
    """A sentence classifier. Its label is always the class to which it gives most probability."""

    exported = False

    def __init__(self, task: Task, settings: Settings) -> None:
        self.task = task
        self.settings = settings
        self.facts = Facts()

    @classmethod
    def fit(cls, rows: pd.DataFrame, task: Task, settings: Settings, resume: Path | None) -> Self:
        """Learn from the `train` rows and tune on the `dev` ones; there are no others."""
        raise TypeError(f"{cls.__name__} is made from a trained model.")

    @classmethod
    @abstractmethod
    def read(cls, folder: Path, task: Task, settings: Settings) -> Self:
        """The model whose parts `write` put in `folder`."""

    @abstractmethod
    def write(self, folder: Path) -> None:
        """Write this kind of model's own parts."""

    @abstractmethod
    def _probabilities(self, rows: pd.DataFrame) -> Floats:
        """As `probabilities`, for one or more rows that have a text and places of their own."""

    def routing(self, rows: pd.DataFrame) -> pd.DataFrame | None:
        """Each expert's share of each row, one column an expert; None if there are no experts."""
        return None

    def probabilities(self, rows: pd.DataFrame) -> Floats:
        """(rows, classes) for a table's `rows`, in the task's order; NaN where there is no label.

        Give whole papers: a sentence's context is the other rows of its paper.
        """
        result = np.full((len(rows), len(self.task.names)), np.nan)
        readable, same = distinct(rows)
        if len(readable):
            result[same >= 0] = self._probabilities(readable)[same[same >= 0]]
        return result

    def columns(self, probabilities: Floats) -> pd.DataFrame:
        """`predicted`, `confidence` and each `p_LABEL`; blank in a row that got no label."""
        names, confidence = self.task.names, probabilities.max(1)
        best = np.where(np.isnan(confidence), len(names), probabilities.argmax(1))
        chosen = pd.DataFrame({"predicted": np.array([*names, ""])[best], "confidence": confidence})
        return chosen.join(pd.DataFrame(probabilities, columns=[f"p_{name}" for name in names]))

    def label(self, table: Table) -> pd.DataFrame:
        """The table as it was read, with this model's `columns` in place of any earlier ones."""
        return with_columns(table.original, self.columns(self.probabilities(table.rows)))

    def predict(
        self, source: Source | Sequence[str], *, text_column: str | None = None
    ) -> pd.DataFrame:
        """Label a DataFrame, a list of sentences, or the table, paper or folder at a path."""
        if isinstance(source, str | Path):
            read = documents.read_inputs(source, text_column=text_column, unread=UNREAD_BY_MODELS)
            return self.label(read.table)
        frame = source if isinstance(source, pd.DataFrame) else pd.DataFrame({"text": list(source)})
        if not len(frame):
            return with_columns(frame, self.columns(np.zeros((0, len(self.task.names)))))
        table = read_table(frame, text_column=text_column, unread=UNREAD_BY_MODELS)
        return self.label(table).set_axis(frame.index)


def with_columns(frame: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """`frame` with a model's columns, in place of an earlier model's.

    Where no model has been, a `confidence` or a `p_value` is the user's: it stays, as `input_NAME`.
    """
    if "predicted" not in frame and not all(name in frame for name in added.filter(regex="^p_")):
        for name in added.columns.intersection(frame.columns):
            free = name
            while free in frame:
                free = f"input_{free}"
            frame = frame.rename(columns={name: free})
    return frame.drop(columns=added.columns, errors="ignore").join(added)


def distinct(rows: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows as a model reads them, and where each of `rows` is among those (-1: no text).

    A sentence that is listed twice is read once, and a synthetic row belongs to no paper.
    """
    synthetic = np.array([origin == "synthetic" for origin in rows["origin"].tolist()], bool)
    if synthetic.any():
        rows = rows.assign(doc=rows["doc"].mask(synthetic, ""))
    cells = zip(*(rows[name].tolist() for name in ("text", "doc", "position")), strict=True)
    places: dict[object, int] = {}
    kept: list[int] = []
    same = np.full(len(rows), -1)
    for row, (text, doc, position) in enumerate(cells):
        if text.strip():
            key = (doc, position) if doc and not pd.isna(position) else row
            same[row] = places.setdefault(key, len(places))
            if len(places) > len(kept):
                kept.append(row)
    return (rows if len(kept) == len(rows) else rows.iloc[kept]).reset_index(drop=True), same
