"""Applying decisions to a table. Applying them to the result again changes nothing."""

from collections.abc import Collection, Mapping

import pandas as pd

from annotate.deciding import outcomes
from annotate.deciding.consensus import Decision
from equipoise.columns import VERDICT_COLUMNS
from equipoise.leaks import find_leaks
from equipoise.splits import groups, with_splits
from equipoise.table import Table, text_key

_CHANGING = ["text", "label", "labelled_by", "review"]
_REASONS = ["rejected", "disputed", "pending"]


def apply_decisions(
    table: Table, decisions: Mapping[str, Decision], by_model: Collection[str]
) -> Table:
    """The table after review, with the synthetic rows that are not fit to train on set aside.

    `decisions` are by row id, and `by_model` holds the ids of the rows that a model picked.
    """
    staying = len(table.rows)
    table = _bring_back(table, decisions)
    before = table.rows
    rows, reasons = _revise(before, decisions)
    rows = _flag_orphans(_complete_split(rows, by_model))
    table = table.replace(rows=rows).set_aside(reasons.to_frame("reason"))

    edited = rows["text"] != before["text"]
    fresh = edited | (rows.index >= staying)
    moved = edited | (rows["split"] != before["split"])
    if (moved & rows["split"].isin(["dev", "test"])).any() or "split" not in table.headers:
        fresh[:] = True
    among = fresh.drop(index=reasons.index).reset_index(drop=True)
    return table.set_aside(find_leaks(table.rows, among=among))


def edits_into_held_out(rows: pd.DataFrame, decisions: Mapping[str, Decision]) -> list[str]:
    """The real training rows that an edit would turn into a dev or test row's text."""
    is_held = rows["split"].isin(["dev", "test"])
    real = rows["id"][~is_held & (rows["origin"] == "real")].tolist()
    edits = {row: decisions[row].correction for row in real if row in decisions}
    held = set(map(text_key, rows["text"][is_held].tolist())) if any(edits.values()) else set()
    return [row for row, text in edits.items() if text and text_key(text) in held]


def _bring_back(table: Table, decisions: Mapping[str, Decision]) -> Table:
    """Rows that a review put aside return, to be decided anew. The filter's verdicts stand."""
    aside = table.aside
    decided = [row for row, decision in decisions.items() if decision.state != "pending"]
    back = aside["id"].isin(decided) & (aside["reason"].isin(_REASONS) | (aside["review"] != ""))
    back |= aside["id"].isin(list(decisions)) & (aside["reason"] == "pending")
    if not back.any():
        return table
    return table.replace(aside=aside[~back]).add(aside[back].drop(columns=list(VERDICT_COLUMNS)))


def _revise(
    rows: pd.DataFrame, decisions: Mapping[str, Decision]
) -> tuple[pd.DataFrame, pd.Series]:
    """The rows as reviewed, and why each synthetic row that has to go aside does."""
    revised, reasons = [], {}
    cells = zip(*(rows[name].tolist() for name in ["id", "origin", *_CHANGING]), strict=True)
    for index, (row, origin, text, label, labelled_by, review) in enumerate(cells):
        decision = decisions.get(row)
        if decision is not None and decision.state == "pending" and outcomes.is_settled(review):
            decision = None
        if decision is not None:
            former = outcomes.former_label(review, label)
            reviewers = ";".join(f"reviewer:{name}" for name in decision.reviewers)
            if decision.state == "kept":
                was_edited = outcomes.was_edited(review) and text not in decision.originals
                edited = bool(decision.correction) or was_edited
                text = decision.correction or decision.originals.get(text, text)
                label, labelled_by = decision.answer, reviewers
                review = outcomes.kept(former, label, edited=edited)
            elif decision.state == "rejected":
                label, labelled_by = former if origin == "synthetic" else "", reviewers
                review = outcomes.rejected(former, decision.answer)
            elif decision.state == "disputed":
                review = f"disputed: {decision.answer}"
                label = label or former
            if origin == "synthetic" and decision.state != "kept":
                reasons[index] = decision.state
        revised.append((text, label, labelled_by, review))
    changed = pd.DataFrame(revised, columns=_CHANGING, index=rows.index, dtype=str)
    return rows.assign(**{name: changed[name] for name in _CHANGING}), pd.Series(reasons, dtype=str)


def _complete_split(rows: pd.DataFrame, by_model: Collection[str]) -> pd.DataFrame:
    """A table that had no labels gets its split now. What a model picked is kept for training."""
    if (rows["split"] != "").all():
        return rows
    together = groups(rows)
    picked = together.isin(together[rows["id"].isin(list(by_model))])
    dealt = with_splits(rows[~picked])["split"]
    return rows.assign(split=dealt.reindex(rows.index, fill_value="train"))


def _flag_orphans(rows: pd.DataFrame) -> pd.DataFrame:
    """Flag the synthetic rows whose label a review has taken from one of their seeds."""
    changed = rows[rows["review"].str.startswith(("relabelled", "rejected"))]
    lost = {
        (row, outcomes.former_label(review, label))
        for row, label, review in changed[["id", "label", "review"]].itertuples(index=False)
    }
    cells = zip(*(rows[name].tolist() for name in ("seeds", "label", "review")), strict=True)
    review = [
        outcomes.flagged(review, any((seed, label) in lost for seed in seeds.split(";")))
        for seeds, label, review in cells
    ]
    return rows.assign(review=pd.Series(review, index=rows.index, dtype=str))
