"""Scoring a model on labelled rows that it has not seen."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from classify.models.base import Model, fingerprints, with_columns
from classify.models.folder import load
from classify.recipes import Running
from classify.scores import Scores, score_rows
from equipoise.console import note, warn
from equipoise.dataset import check_labelled, spell_labels
from equipoise.errors import UserError
from equipoise.files import check_output
from equipoise.splits import with_splits
from equipoise.table import Source, labelled, read_table
from equipoise.task import Task


@dataclass(frozen=True)
class Evaluation:
    """The `scores`, and the rows that were scored with their predictions."""

    predictions: pd.DataFrame
    scores: Scores

    @classmethod
    def of(cls, rows: pd.DataFrame, task: Task) -> "Evaluation":
        """From labelled rows that carry a model's columns."""
        return cls(rows, score_rows(rows, task))

    def summary(self) -> dict[str, Any]:
        """The scores, for JSON."""
        return self.scores.summary()

    def __str__(self) -> str:
        return str(self.scores)


def predict_rows(model: Model, rows: pd.DataFrame, chosen: pd.Series) -> pd.DataFrame:
    """The model's columns for the `chosen` rows, each read with the rest of its paper."""
    read = chosen
    if model.settings.context:
        read = chosen | ((rows["doc"] != "") & rows["doc"].isin(rows["doc"][chosen]))
    return model.columns(model.probabilities(rows[read])).set_axis(rows.index[read])[chosen[read]]


def evaluate_rows(model: Model, rows: pd.DataFrame, chosen: pd.Series) -> Evaluation:
    """Score the `chosen` rows of a table's `rows`."""
    scored = with_columns(rows[chosen], predict_rows(model, rows, chosen))
    return Evaluation.of(scored, model.task)


def scorable(rows: pd.DataFrame) -> pd.Series:
    """Which rows may count in a score: the real ones that have a label."""
    return labelled(rows) & (rows["origin"] == "real")


def evaluate(
    model: Model | str | Path,
    table: Source,
    *,
    split: str | None = None,
    report: str | Path | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    **running: Unpack[Running],
) -> Evaluation:
    """Score a model on a table, and perhaps write an HTML `report`.

    By default that is on the `test` rows or, if the table has no split and is not the one that the
    model was trained on, on all that are new to it. `split` is train, dev, test or all.
    """
    if report is not None:
        if Path(report).suffix.lower() not in (".html", ".htm"):
            raise UserError(f"The report is a web page, so {report} will not do. End it in .html.")
        check_output(report)
    found = read_table(table, text_column=text_column, label_column=label_column)
    check_labelled(found)
    name = model.settings.recipe if isinstance(model, Model) else Path(model).resolve().name
    model = model if isinstance(model, Model) else load(model, **running)
    rows = spell_labels(found, model.task).rows
    chosen = _choose(model, rows, split)
    if not chosen.any():
        kind = f"in the {split} split" if split else "that the model was not trained or tuned on"
        raise UserError(f"{found.name} has no labelled real rows {kind}. Choose some with --split.")
    evaluation = evaluate_rows(model, rows, chosen)
    if report is not None:
        from classify.report import write_model_report

        write_model_report(
            report,
            rows=rows,
            predictions=evaluation.predictions,
            task=model.task,
            name=name,
            experts=model.routing(evaluation.predictions),
        )
    return evaluation


def _choose(model: Model, rows: pd.DataFrame, split: str | None) -> pd.Series:
    usable, splits = scorable(rows), with_splits(rows)["split"]
    prints = pd.Series(fingerprints(rows["text"]), index=rows.index)
    seen = usable & prints.isin(model.facts.fingerprints)
    new = usable & ~seen & (prints != "")
    same_table = (splits[usable] == "test").any() and not (new & (splits != "test")).any()
    if split is None and not (rows["split"] == "test").any() and not (same_table and seen.any()):
        if seen.any():
            note(f"Leaving out {seen.sum():,} rows that the model was trained or tuned on.")
        return usable & ~seen & ~rows["split"].isin(["train", "dev"] if seen.any() else [])
    chosen = usable if split == "all" else usable & (splits == (split or "test"))
    note(f"Rows scored: {split or 'test'}.")
    if repeats := (chosen & seen).sum():
        warn(
            f"{repeats:,} of these {chosen.sum():,} sentences are among those that the model was "
            "trained or tuned on, which flatters it."
        )
    return chosen
