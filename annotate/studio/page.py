"""The review page: Label Studio's configuration, and the names that its results come back under."""

import html
import xml.etree.ElementTree as xml
from importlib.resources import files

from equipoise.task import Task

TEXT, LABEL, CORRECTION = "text", "label", "correction"
REJECT = "Reject: "
REASONS = {
    "z": ("garbled", "Not one whole, readable sentence."),
    "x": ("implausible", "No author would write this."),
    "c": ("copy", "Barely differs from a sentence that it was written from."),
    "v": ("ambiguous", "Fits several labels equally, or none."),
}

_LABEL_KEYS = "1234567890qwertyiopasdfgjklbn"  # Label Studio has a use for the other letters.
_SHOWN = {
    "paper": "faint paper",
    "before": "faint",
    TEXT: "sentence",
    "after": "faint",
    "question": "question",
}


def configuration(task: Task) -> str:
    """The page as XML. One required choice holds the labels and the reasons to reject."""
    page = xml.Element("View", className="review")
    xml.SubElement(page, "Style").text = (files("annotate.studio") / "page.css").read_text("utf-8")
    for name, look in _SHOWN.items():
        view = xml.SubElement(page, "View", className=look)
        xml.SubElement(view, "Text", name=name, value=f"${name}")
    choices = xml.SubElement(
        page,
        "Choices",
        name=LABEL,
        toName=TEXT,
        choice="single-radio",
        required="true",
        requiredMessage="Nothing is chosen. The key of a label that is chosen already clears it.",
    )
    keys = iter(_LABEL_KEYS)
    for name, label in task.labels.items():
        _add_choice(choices, name, label.description, next(keys, ""))
    rejections = xml.SubElement(choices, "View", className="rejections")
    for key, (reason, description) in REASONS.items():
        _add_choice(rejections, REJECT + reason, description, key)
    hint = "Ctrl+Enter submits. To mend the sentence, edit it here and press Shift+Enter first."
    xml.SubElement(page, "Header", value=hint, size="5")
    xml.SubElement(
        page,
        "TextArea",
        name=CORRECTION,
        toName=TEXT,
        value=f"${TEXT}",
        rows="2",
        maxSubmissions="1",
        editable="true",
        showSubmitButton="false",
    )
    xml.indent(page)
    return xml.tostring(page, encoding="unicode")


def offered_labels(config: str) -> list[str]:
    """The labels that a page made by `configuration` offers; none for any other page."""
    page = xml.fromstring(config)
    if page.find(f".//TextArea[@name='{CORRECTION}']") is None:
        return []
    choices = page.findall(f".//Choices[@name='{LABEL}']//Choice")
    names = [choice.get("alias") or choice.get("value", "") for choice in choices]
    return [name for name in names if not name.startswith(REJECT)]


def _add_choice(parent: xml.Element, name: str, description: str, key: str) -> None:
    """Label Studio reads `$word` as a variable, except in `alias`, which it saves if there is one.

    Other labels get no alias, because there it reads `true` and `false` as booleans.
    """
    cells = map(html.escape, [key, name, " ".join(description.split())])
    shown = '<span class="row"><kbd>{}</kbd><b>{}</b><span>{}</span></span>'.format(*cells)
    attributes = {
        "value": name.replace("$", "＄"),
        "alias": name if "$" in name else "",
        "hotkey": key,
        "html": shown.replace("$", "&#36;"),
    }
    xml.SubElement(parent, "Choice", {name: value for name, value in attributes.items() if value})
