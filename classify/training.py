"""Training from a table: the model, its scores and its folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from classify.evaluation import Evaluation, evaluate_rows, predict_rows, scorable
from classify.fitting import fit
from classify.models.base import Model, with_columns
from classify.models.card import SPLIT_TITLES
from classify.models.folder import MARKER, save
from classify.models.prompted import PromptedModel
from classify.recipes import Options, Settings, configure
from classify.scores import Scores, percent
from classify.trainer.checkpoints import discard_checkpoints
from classify.trainer.crew import Crew, check_alone, joining
from equipoise.console import note
from equipoise.dataset import Dataset, Reading, load_dataset
from equipoise.errors import UserError
from equipoise.files import check_folder
from equipoise.formats import check_table_output
from equipoise.splits import hold_out, with_folds
from equipoise.table import Source, Table


class TrainingOptions(Options, Reading, total=False):
    """How to read the table, and how to train."""


@dataclass(frozen=True)
class Training:
    """A model with its `scores` for each split, and the cross-validation if there was one.

    Under `accelerate launch` every process of the `crew` gets one; the leading one wrote the files.
    """

    model: Model
    scores: dict[str, Scores]
    folder: Path | None
    out_of_fold: Evaluation | None
    crew: Crew

    def summary(self) -> dict[str, Any]:
        """The settings, what was trained on, and the scores, for JSON."""
        facts = self.model.facts
        scores = self.scores | (
            {"out_of_fold": self.out_of_fold.scores} if self.out_of_fold else {}
        )
        return {
            "model": self.folder and str(self.folder),
            "settings": self.model.settings.model_dump(),
            "processes": self.crew.size,
            "real_rows": facts.real_rows,
            "synthetic_rows": facts.synthetic_rows,
            **facts.model_dump(exclude={"fingerprints"}),
            "scores": {split: found.summary() for split, found in scores.items()},
        }

    def __str__(self) -> str:
        facts, parts = self.model.facts, []
        if split := next((name for name in ("test", "dev") if name in self.scores), None):
            parts.append(f"{SPLIT_TITLES[split]}\n\n{self.scores[split]}")
        else:
            parts.append("There are no dev or test rows, so there are no scores.")
        if self.out_of_fold:
            parts.append(f"Scores out of fold, pooled\n\n{self.out_of_fold}")
        lines = []
        if facts.steps:
            best = f", and kept epoch {facts.best_epoch}" if facts.best_epoch else ""
            lines.append(
                f"Trained on {facts.real_rows:,} real and {facts.synthetic_rows:,} synthetic rows "
                f"for {facts.steps:,} steps in {facts.seconds:,.0f} s{best}."
            )
        if len(self.scores) > 1:
            lines.append(f"Macro-F1 on dev was {percent(self.scores['dev'].macro_f1)}.")
        if self.folder:
            lines.append(f"The model is in {self.folder}.")
        return "\n\n".join([*parts, " ".join(lines)]).rstrip()


def train(
    table: Source,
    output: str | Path | None = None,
    *,
    out_of_fold: str | Path | None = None,
    **options: Unpack[TrainingOptions],
) -> Training:
    """Train a classifier, score it, and write it to the folder `output` if that is given.

    `out_of_fold` names a table to write, in which every real row is predicted by a model that was
    trained without its fold. A run with an `output` resumes if it is interrupted and run again.
    """
    given: Any = dict(options)
    reading: Any = {name: given.pop(name) for name in Reading.__annotations__ if name in given}
    settings = configure(**given)
    folder = None if output is None else Path(output)
    if folder:
        check_folder(folder, MARKER)
        _check_outside(folder, table, out_of_fold)
    if out_of_fold is not None:
        check_table_output(out_of_fold)
    if settings.recipe == "prompt":
        check_alone("The prompt recipe")
    with joining(settings.device):
        dataset = load_dataset(table, **reading)
        return _train(dataset, settings, folder, None if out_of_fold is None else Path(out_of_fold))


def _train(
    dataset: Dataset, settings: Settings, folder: Path | None, out_of_fold: Path | None
) -> Training:
    rows, crew = dataset.table.rows, Crew.current()
    resume = folder and Path(f"{folder.resolve()}.unfinished")
    if out_of_fold and with_folds(rows)["cv_fold"][scorable(rows)].nunique() < 2:
        raise UserError("--out-of-fold needs labelled rows in two folds or more. Mend `cv_fold`.")

    model = fit(rows, dataset.task, settings, resume)
    chosen = {split: scorable(rows) & (rows["split"] == split) for split in SPLIT_TITLES}
    if settings.recipe == "prompt" and chosen["test"].any():
        del chosen["dev"]  # nothing was tuned on it, and each sentence may be paid for
    scores = {
        s: evaluate_rows(model, rows, some).scores for s, some in chosen.items() if some.any()
    }
    if folder and crew.leading:
        model.facts.note_table(dataset.table, folder)
        save(model, folder, scores)
    pooled = None
    if out_of_fold:
        folds = _cross_validate(dataset, model, settings, resume)
        pooled = Evaluation.of(folds.rows[scorable(folds.rows)], dataset.task)
        if crew.leading:
            folds.write(out_of_fold)
    if resume and crew.leading:
        discard_checkpoints(resume)
    return Training(model, scores, folder, pooled, crew)


def _check_outside(folder: Path, *files: object) -> None:
    for file in files:
        if isinstance(file, str | Path) and Path(file).resolve().is_relative_to(folder.resolve()):
            raise UserError(
                f"{file} is inside {folder}, which training replaces. Put it elsewhere."
            )


def _cross_validate(
    dataset: Dataset, model: Model, settings: Settings, resume: Path | None
) -> Table:
    rows = with_folds(dataset.table.rows)
    real = rows["origin"] == "real"
    folds, parts = sorted(set(rows["cv_fold"][real])), []
    for number, fold in enumerate(folds, 1):
        note(f"Fold {number} of {len(folds)}.")
        member = fit(hold_out(rows, fold), dataset.task, settings, resume)
        if isinstance(member, PromptedModel) and isinstance(model, PromptedModel):
            member.llm = model.llm  # and with it, the one cap on spending
        parts.append(predict_rows(member, rows, real & (rows["cv_fold"] == fold)))
    added = pd.concat(parts).reindex(rows.index).fillna({"predicted": ""})
    return dataset.table.replace(rows=with_columns(rows, added))
