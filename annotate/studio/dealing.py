"""Rows as the tasks that Label Studio imports: each sentence with its context."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from annotate.studio import page
from annotate.studio.cards import FORMAT, FORMAT_VERSION, ROW, Scope

_NEIGHBOURS = 2


class Ruling(NamedTuple):
    """A further round for a disputed row, and how the votes fell in the last."""

    round: int
    tally: str


class Dealer:
    """Makes tasks for the rows of one table.

    A task's `data` is on show to reviewers, so its label is only in `meta`, which is not. Dev and
    test rows are always blind: reviewers adopt what they are shown, which would flatter the scores.
    """

    def __init__(self, rows: pd.DataFrame, *, scope: Scope, reviewers: int, blind: bool) -> None:
        self._texts = dict(zip(rows["id"].tolist(), rows["text"].tolist(), strict=True))
        self._context = _neighbours(rows)
        self._scope, self._reviewers, self._blind = scope, reviewers, blind

    def tasks(self, rows: pd.DataFrame, rulings: Mapping[str, Ruling]) -> list[dict[str, Any]]:
        """One task for each row, in their order."""
        names = ["id", "text", "label", "doc", "section", "split", "seeds", "template", "generator"]
        cells = zip(*(rows[name].tolist() for name in names), strict=True)
        records = (dict(zip(names, values, strict=True)) for values in cells)
        return [self._task(row, rulings.get(row["id"])) for row in records]

    def _task(self, row: dict[str, str], ruling: Ruling | None) -> dict[str, Any]:
        hidden = self._blind or row["split"] in ("dev", "test")
        proposal = "" if hidden or ruling else row["label"]
        question = f"Proposed: {proposal}" if proposal else "Which label fits?"
        if ruling and not hidden:
            question = f"Reviewers disagreed ({ruling.tally}). Which label fits?"
        before, after = self._context.get(row["id"], ("", ""))
        if seeds := [self._texts[seed] for seed in row["seeds"].split(";") if seed in self._texts]:
            after = "\n• ".join(["Written from:", *seeds])
        task: dict[str, Any] = {
            "data": {
                page.TEXT: row["text"],
                "question": question,
                "paper": "  ·  ".join(filter(None, [row["doc"], row["section"]])),
                "before": before,
                "after": after,
                ROW: row["id"],
                FORMAT: FORMAT_VERSION,
                "blind": hidden,
                "scope": self._scope,
                "reviewers": 1 if ruling else self._reviewers,
                "round": ruling.round if ruling else 1,
            },
            "meta": {name: row[name] for name in ("label", "template", "generator")},
        }
        if proposal:
            task["predictions"] = [{"model_version": "proposed", "result": [choice(proposal)]}]
        return task


def choice(label: str) -> dict[str, Any]:
    """A label in the form that the page submits it."""
    value = {"choices": [label]}
    return {"from_name": page.LABEL, "to_name": page.TEXT, "type": "choices", "value": value}


def _neighbours(rows: pd.DataFrame) -> dict[str, tuple[str, str]]:
    """The sentences before and after each one in its paper, by `position`, not by row order."""
    placed = rows[(rows["doc"] != "") & rows["position"].notna() & (rows["origin"] == "real")]
    placed = placed.sort_values("position", kind="stable")
    papers = defaultdict(list)
    for doc, *sentence in zip(*(placed[c].tolist() for c in ("doc", "id", "text")), strict=True):
        papers[doc].append(sentence)
    context = {}
    for paper in papers.values():
        ids, texts = zip(*paper, strict=True)
        for place, row in enumerate(ids):
            before = texts[max(0, place - _NEIGHBOURS) : place]
            context[row] = " ".join(before), " ".join(texts[place + 1 : place + 1 + _NEIGHBOURS])
    return context
