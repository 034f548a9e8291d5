"""Exporting a model: the fastest one that is as good on dev, in a folder of its own."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from classify.evaluation import Evaluation, scorable
from classify.exporting.judge import Judge, Verdict
from classify.exporting.material import find_rows, gather
from classify.exporting.model import BUILD_FILE, ExportedModel
from classify.models.base import Model
from classify.models.folder import load, save
from classify.scores import percent
from equipoise.console import warn
from equipoise.errors import UserError
from equipoise.files import check_folder
from equipoise.table import Source

if TYPE_CHECKING:
    from classify.models.single import SingleModel

MAX_LOSS, MAX_LOSS_OF_STUDENT = 0.5, 1.0


@dataclass(frozen=True)
class Export:
    """An exported `model`, its `folder`, and the `verdict` on it."""

    model: ExportedModel
    verdict: Verdict
    folder: Path

    def summary(self) -> dict[str, Any]:
        """How it was made and how close it is, for JSON."""
        return {"model": str(self.folder), **self.model.build.model_dump(), **asdict(self.verdict)}

    def __str__(self) -> str:
        return f"Exported to {self.folder}: {self.model.build}.\n{_account(self.verdict)}"


def export(
    model: Model | str | Path,
    output: str | Path,
    *,
    table: Source | None = None,
    max_loss: float | None = None,
    int8: bool = True,
    early_exit: bool = True,
    distil: bool = False,
    student: str | Path | None = None,
    unlabelled: Source | Sequence[Source] = (),
    seed: int = 0,
    device: str | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
) -> Export:
    """Write the fastest ONNX model that loses at most `max_loss` points of macro-F1 on dev.

    Dev is that of `table`, by default the one that the model was trained on. With `distil`, a
    small `student` learns from the model, on the train rows and any `unlabelled` text.
    """
    if not all(map(find_spec, ("onnx", "onnxscript", "onnxruntime"))):
        raise UserError("Exporting needs more: pip install 'equipoise[export]'")
    output, distil = Path(output), distil or student is not None
    unlabelled = [unlabelled] if isinstance(unlabelled, Source) else list(unlabelled)
    if max_loss is not None and not 0 <= max_loss <= 100:
        raise UserError("--max-loss is in points of macro-F1. Give a number from 0 to 100.")
    check_folder(output, BUILD_FILE)
    original = model if isinstance(model, Model) else load(model, device=device)
    _check_exportable(original, distil)
    folder = None if isinstance(model, Model) else Path(model).resolve()
    rows = find_rows(original, folder, table, text_column=text_column, label_column=label_column)
    lost = "the model's training table is not to be found, has changed or has no dev rows"
    if rows is None and (distil or unlabelled):
        raise UserError(f"There is nothing to judge by: {lost}. Give one with --table.")
    if rows is None and (int8 or early_exit):
        warn(f"{lost}, so int8 and early exits cannot be judged. For them, give --table.")
    material = gather(rows, unlabelled, seed)

    from classify.exporting import student as students
    from classify.exporting.search import Search
    from classify.fitting import CPU_ENCODER

    pupil = str(student or CPU_ENCODER) if distil else None
    search = Search(
        original=original,
        decider=getattr(original, "decider", None),
        network=students.distil(original, material.texts, pupil, seed)
        if pupil
        else cast("SingleModel", original).network,
        student=pupil,
        texts=material.texts,
        judge=Judge(original, material.dev),
        max_loss=(MAX_LOSS_OF_STUDENT if distil else MAX_LOSS) if max_loss is None else max_loss,
    )
    exported, probabilities = search.fastest(int8=int8, early_exit=early_exit)
    verdict = search.judge.verdict(probabilities)
    exported.facts = original.facts.model_copy(
        update={"table": None, "dev_macro_f1": verdict.macro_f1}
    )
    dev = material.dev.assign(**exported.columns(probabilities))[scorable(material.dev)]
    scores = {"dev": Evaluation.of(dev, exported.task).scores} if len(dev) else {}
    section = f"\n## Export\n\nONNX: {exported.build}. {_account(verdict)}\n"
    save(exported, output, scores, card_section=section)
    return Export(exported, verdict, output)


def _check_exportable(model: Model, distil: bool) -> None:
    settings = model.settings
    if model.exported:
        raise UserError("This model is an export already. Give the one that it was made from.")
    if settings.recipe == "prompt":
        raise UserError(
            "A prompt model has no network to export. "
            "Label sentences with `annotate prelabel`, and train a model on those."
        )
    from classify.decoders.decoder import Decoder

    if settings.head == "independent":
        obstacle = "has an encoder for each class"
    elif settings.topic or settings.structure or settings.head == "semantic":
        obstacle = "has semantic features"
    elif isinstance(cast("SingleModel", model).network.encoder, Decoder):
        obstacle = "is built on a decoder"
    else:
        return
    if not distil:
        raise UserError(f"This model {obstacle}, so only a student can be exported. Add --distil.")


def _account(verdict: Verdict) -> str:
    same = f"{verdict.agreement:.1%} get the same label"
    if verdict.macro_f1 is None:
        return f"Of {verdict.rows:,} sample sentences, {same} as from the original."
    return (
        f"Macro-F1 on dev is {percent(verdict.macro_f1)}, and the original's "
        f"{percent(verdict.original_macro_f1)}. Of its {verdict.rows:,} rows, {same}."
    )
