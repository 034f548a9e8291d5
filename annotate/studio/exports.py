"""Label Studio's export files: JSON, with a record a task, and CSV, with a row an annotation."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from annotate.studio import page
from annotate.studio.cards import ROW, Card, Opinion, read_card
from annotate.studio.foreign import USUAL_TEXT
from equipoise.console import listing, quote
from equipoise.errors import UserError
from equipoise.formats import as_text, read_frame

_OF_THE_ANNOTATION = ("annotation_id", "annotator", "created_at", "updated_at", "lead_time")
_OF_ENTERPRISE = ("agreement", "history")
_DATA = "_data_"  # What a CSV export puts before a field of the task that is named like a control.


def read_export(path: Path, field: str | None, text_field: str | None) -> list[Card]:
    """The cards in a JSON, JSON-MIN, CSV or TSV export. `field` names the label's control."""
    frame = read_frame(path, [*_OF_THE_ANNOTATION, "data", "annotations"])
    if frame.empty:
        raise UserError(f"{path} holds no tasks. Export again once some have been reviewed.")
    if {"annotation_id", "annotator"} <= set(frame):
        return _from_annotations(frame, path, field, text_field)
    try:
        tasks = [
            {name: cell for name, cell in task.items() if not isinstance(cell, float)}
            for task in frame.to_dict("records")
        ]
        return [read_card(task, {}, field) for task in tasks]  # type: ignore[arg-type]
    except (AttributeError, LookupError, TypeError):
        raise _not_an_export(path) from None


def _from_annotations(
    frame: pd.DataFrame, path: Path, field: str | None, text_field: str | None
) -> list[Card]:
    """A task is known by its id and its text, since any other column may be a reviewer's note."""
    names = [str(name) for name in frame if name not in (*_OF_THE_ANNOTATION, *_OF_ENTERPRISE)]
    texts = [name for name in names if name == text_field or name.lower() in USUAL_TEXT]
    if texts:  # A line with no sentence, such as a spreadsheet's total, is not a task.
        frame = frame[frame[texts].map(as_text).ne("").any(axis="columns")]
    if frame.empty or (ROW in frame and not texts):
        raise UserError(f"{path} has lost its column of sentences. Export the project again.")
    field = page.LABEL if ROW in frame else _label_field(names, texts, path, field)
    shown = [name for name in names if name not in (field, page.CORRECTION)]
    identity = [name for name in shown if not texts or name in ("id", ROW, *texts)]
    cards: dict[tuple[str, ...], Card] = {}
    for line, record in zip(frame.index, frame.to_dict("records"), strict=True):
        data = {name: record[name] for name in shown}
        key = tuple(as_text(record[name]) for name in identity)
        card = cards.setdefault(key, Card(as_text(record.get("id", line)), data, {}, []))
        if reviewer := as_text(record["annotator"]).strip().removesuffix(".0"):
            choices = tuple(map(as_text, _unpacked(record.get(field), "choices")))
            wording = "".join(_unpacked(record.get(page.CORRECTION), "text")[-1:])
            time = as_text(record.get("updated_at"))
            card.opinions.append(Opinion(reviewer, choices, wording, time))
    return list(cards.values())


def _label_field(names: list[str], texts: list[str], path: Path, field: str | None) -> str:
    """Nothing tells an answer from a column that was imported, even one named `label`."""
    others = [name for name in names if name not in ("id", *texts) and not name.startswith(_DATA)]
    found = [field] if field else others
    if len(found) != 1 or found[0] not in names:
        asked = f"no column {quote(field)}" if field else "no one column of labels"
        raise UserError(f"{path} has {asked} among {listing(names)}. Name it with --label-field.")
    return found[0]


def _unpacked(cell: Any, key: str) -> list[str]:
    """A flat export gives one value as it is, and several as JSON."""
    text = as_text(cell)
    try:
        content = json.loads(text) if text.startswith((f'{{"{key}"', '["')) else None
    except ValueError:
        content = None
    values = content.get(key) if isinstance(content, dict) else content
    return list(map(as_text, values)) if isinstance(values, list) else [text] if text else []


def _not_an_export(path: Path) -> UserError:
    return UserError(f"{path} is not an export of Label Studio. Export the project as JSON or CSV.")
