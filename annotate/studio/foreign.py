"""Text-classification projects that `push` did not make: their tasks know nothing of our rows."""

import dataclasses
from collections.abc import Sequence

import pandas as pd

from annotate.studio import page
from annotate.studio.cards import Card
from equipoise.console import listing, quote
from equipoise.errors import UserError
from equipoise.formats import as_text

USUAL_TEXT = ("text", "sentence")


def with_text(cards: Sequence[Card], field: str | None) -> list[Card]:
    """The cards with their sentence under the name that ours have it."""
    names = list(dict.fromkeys(name for card in cards for name in card.data))
    usual = [name for name in names if name.lower() in USUAL_TEXT]
    found = [field] if field else usual[:1] or [name for name in names if name != "id"]
    if len(found) != 1 or found[0] not in names:
        asked = f"no field {quote(field)}" if field else "no one field of text"
        raise UserError(
            f"The tasks have {asked} among {listing(names)}. Name it with --text-field."
        )
    renamed = {page.TEXT: f"{page.TEXT} (input)", found[0]: page.TEXT}
    return [
        dataclasses.replace(card, data={renamed.get(k, k): v for k, v in card.data.items()})
        for card in cards
    ]


def as_rows(cards: Sequence[Card]) -> pd.DataFrame:
    """A row for each card, with no label yet: its fields, and its id or else the task's number."""
    rows = pd.DataFrame([card.data for card in cards], dtype=object)
    for ids in (rows.get("id", []), [card.number for card in cards]):
        if len(set(map(as_text, ids)) - {""}) == len(cards):
            rows["id"] = list(ids)
            break
    else:
        rows["id"] = range(1, len(cards) + 1)
    return rows.rename(columns=lambda name: f"{name} (input)" if name.lower() == "label" else name)
