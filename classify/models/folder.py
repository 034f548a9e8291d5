"""The model folder: it stands alone, and reading it runs no pickle and needs no network."""

import json
import shutil
from pathlib import Path
from typing import Any, Unpack

from pydantic import ValidationError
from safetensors import SafetensorError

from classify.models.base import Facts, Model
from classify.models.card import model_card
from classify.recipes import Running, Settings
from classify.scores import Scores
from equipoise.console import listing
from equipoise.errors import UserError
from equipoise.files import replacing_folder
from equipoise.task import load_task

FORMAT_VERSION = 1
MARKER = "equipoise.json"
TASK_FILE = "task.yaml"
TRAINING_FILE = "training.json"
SCORES_FILE = "scores.json"
CARD_FILE = "README.md"


def kind_of(settings: Settings, *, exported: bool = False) -> type[Model]:
    """The kind of model that some settings describe. Only that one is imported: PyTorch is slow."""
    if exported:
        from classify.exporting.model import ExportedModel

        return ExportedModel
    if settings.recipe == "prompt":
        from classify.models.prompted import PromptedModel

        return PromptedModel
    from classify.models.routed import RoutedModel
    from classify.models.single import SingleModel

    return RoutedModel if settings.head == "independent" else SingleModel


def save(
    model: Model, folder: str | Path, scores: dict[str, Scores], *, card_section: str = ""
) -> None:
    """Write a model with its scores for each split, all at once or not at all."""
    texts = {
        TASK_FILE: model.task.to_yaml(),
        TRAINING_FILE: model.facts.model_dump_json(),
        SCORES_FILE: json.dumps({split: s.summary() for split, s in scores.items()}, indent=2),
        CARD_FILE: model_card(model, scores) + card_section,
    }
    with replacing_folder(folder, MARKER) as draft:
        model.write(draft)
        parts = (path for path in sorted(draft.rglob("*")) if path.is_file())
        header = {
            "format_version": FORMAT_VERSION,
            "exported": model.exported,
            "settings": model.settings.model_dump(),
            "files": [path.relative_to(draft).as_posix() for path in parts],
        }
        for name, text in (texts | {MARKER: json.dumps(header, indent=2)}).items():
            (draft / name).write_text(text, encoding="utf-8")
        for weights in draft.rglob("*.safetensors"):  # written for their owner's eyes only
            shutil.copymode(draft / MARKER, weights)


def load(folder: str | Path, **running: Unpack[Running]) -> Model:
    """The model that `classify train` or `classify export` wrote to `folder`."""
    if unknown := running.keys() - Running.__annotations__.keys():
        raise TypeError(f"Unexpected keyword arguments: {listing(sorted(unknown))}")
    folder = Path(folder)
    if not (folder / MARKER).is_file():
        raise UserError(f"{folder} is not a model. Give a folder that `classify train` wrote.")
    given: dict[str, Any] = {name: value for name, value in running.items() if value is not None}
    try:
        header = json.loads((folder / MARKER).read_bytes())
        if header["format_version"] != FORMAT_VERSION:
            raise UserError(
                f"{folder} is in format {header['format_version']}, and this version of Equipoise "
                f"reads format {FORMAT_VERSION}. Upgrade Equipoise, or train the model again."
            )
        # Without some of its files, `transformers` makes up a tokenizer, or asks the hub.
        for name in header.get("files", []):
            if not (folder / name).is_file():
                raise FileNotFoundError(f"it has no {name}")
        settings = Settings(**header["settings"] | given)
        facts = Facts.model_validate_json((folder / TRAINING_FILE).read_bytes())
        task = load_task(folder / TASK_FILE)
        if task.names != list(facts.real):
            raise ValueError(f"the labels in {TASK_FILE} must be {listing(facts.real)}, in order")
        kind = kind_of(settings, exported=header.get("exported", False))
        model = kind.read(folder, task, settings)
    except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
        said = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
        cause = said.strip().split("\n")[0][:200]
        raise UserError(
            f"The model {folder} is damaged ({cause}). Copy or train it again."
        ) from None
    model.facts = facts
    return model
