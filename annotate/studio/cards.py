"""Cards: Label Studio's tasks, each a sentence to review, with what reviewers said about it.

They are called cards here because a task, in Equipoise, is a set of labels.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from annotate.studio import page
from equipoise.console import listing
from equipoise.errors import UserError
from equipoise.formats import as_text

ROW = "equipoise_id"
FORMAT, FORMAT_VERSION = "equipoise_format", 1

Scope = Literal["all", "sample", "model"]
"""What a card was pushed among: all rows of its kind, a sample of them, or a model's choice."""


class Opinion(NamedTuple):
    """One annotation. `choices` holds one label or reason to reject, unless it is malformed."""

    reviewer: str
    choices: tuple[str, ...]
    wording: str = ""
    time: str = ""


@dataclass(frozen=True, slots=True)
class Card:
    """A task of ours or of someone else's. Skips are only counted, and drafts are not read."""

    number: str
    data: Mapping[str, Any]
    meta: Mapping[str, Any]
    opinions: list[Opinion]
    skips: int = 0
    overlap: int = 1
    """How many people the server shows it to."""

    def __post_init__(self) -> None:
        if self.count(FORMAT) > FORMAT_VERSION:
            raise UserError("These tasks were pushed by a newer Equipoise. Upgrade this one.")

    @property
    def row(self) -> str:
        """The id of the row that it was made from; blank if `push` did not make it."""
        return as_text(self.data.get(ROW))

    @property
    def text(self) -> str:
        """The sentence as it was pushed."""
        return as_text(self.data.get(page.TEXT))

    def count(self, name: str) -> int:
        """A number in its data, such as `reviewers` or `round`; 1 if there is none."""
        written = as_text(self.data.get(name)).removesuffix(".0") if self.row else ""
        return int(written) if written.isdecimal() else 1


def read_card(task: Mapping[str, Any], emails: Mapping[int, str], field: str | None) -> Card:
    """The card of a task from the API or a JSON export. `field` names the label's control."""
    annotations = task.get("annotations") or []
    opinions = [
        Opinion(
            _reviewer(annotation.get("completed_by"), emails),
            *_answers(annotation.get("result") or [], page.LABEL if ROW in task["data"] else field),
            annotation.get("updated_at") or "",
        )
        for annotation in annotations
        if not annotation.get("was_cancelled")
    ]
    skips = len(annotations) - len(opinions)
    number, meta = as_text(task.get("id")), task.get("meta") or {}
    return Card(number, task["data"], meta, opinions, skips, task.get("overlap", 1))


def _reviewer(user: Any, emails: Mapping[int, str]) -> str:
    if isinstance(user, dict):
        return str(user.get("email") or user.get("id"))
    return emails.get(user) or as_text(user) or "unknown"


def _answers(results: list[dict[str, Any]], field: str | None) -> tuple[tuple[str, ...], str]:
    """The choices and the corrected wording among an annotation's results."""
    chosen: dict[str, list[str]] = {}
    wording = ""
    for result in results:
        name, value = result.get("from_name", ""), result.get("value") or {}
        if name == page.CORRECTION and result.get("type") == "textarea":
            typed = value.get("text") or [""]
            wording = typed if isinstance(typed, str) else str(typed[-1])
        elif choices := value.get("choices") or [path[-1] for path in value.get("taxonomy", [])]:
            chosen[name] = [choices] if isinstance(choices, str) else choices
    if field is None and len(chosen) > 1:
        raise UserError(f"The reviews answer {listing(chosen)}. Name one with --label-field.")
    choices = chosen.get(field or next(iter(chosen), ""), [])
    return tuple(map(as_text, choices)), wording
