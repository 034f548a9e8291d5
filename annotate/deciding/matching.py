"""Which cards are about which row of a table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import pandas as pd

from annotate.deciding.history import read_histories
from annotate.studio.cards import Card
from equipoise.table import text_key


def cards_by_row(cards: Iterable[Card], rows: pd.DataFrame) -> dict[str, list[Card]]:
    """The cards of each row, by its id. A review of another text under that id does not count."""
    pushed = defaultdict(list)
    for card in cards:
        pushed[card.row].append(card)
    found = {}
    for row, text, history in zip(
        rows["id"].tolist(), rows["text"].tolist(), read_histories(rows), strict=True
    ):
        if same := [card for card in pushed.get(row, []) if _shows(card, history.wordings(text))]:
            found[row] = same
    return found


def cards_by_text(cards: Iterable[Card], rows: pd.DataFrame) -> dict[str, list[Card]]:
    """The same for someone else's cards, which know no id: those with the row's text."""
    shown = defaultdict(list)
    for card in cards:
        shown[text_key(card.text)].append(card)
    keys = zip(rows["id"].tolist(), map(text_key, rows["text"].tolist()), strict=True)
    return {row: shown[key] for row, key in keys if key and key in shown}


def _shows(card: Card, wordings: Sequence[str]) -> bool:
    if card.text in wordings:
        return True
    shown = filter(None, [card.text, *(opinion.wording for opinion in card.opinions)])
    return not set(map(text_key, shown)).isdisjoint(map(text_key, wordings))
