"""Applying decisions to a table. What the same cards decided before is taken back first."""

from collections.abc import Collection, Mapping

import pandas as pd

from annotate.deciding import outcomes
from annotate.deciding.consensus import Decision
from annotate.deciding.history import Field, read_histories, with_histories
from equipoise.columns import VERDICT_COLUMNS
from equipoise.leaks import find_leaks
from equipoise.splits import groups, with_splits
from equipoise.table import Table, labelled, text_key

_CHANGING: list[Field] = ["text", "label", "labelled_by", "review"]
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
    decided = [
        row
        for row, history in zip(aside["id"].tolist(), read_histories(aside), strict=True)
        if (decision := decisions.get(row))
        and (decision.state != "pending" or history.tasks.keys() & decision.cards)
    ]
    back = aside["id"].isin(decided) & (aside["reason"].isin(_REASONS) | (aside["review"] != ""))
    back |= aside["id"].isin(list(decisions)) & (aside["reason"] == "pending")
    if not back.any():
        return table
    return table.replace(aside=aside[~back]).add(aside[back].drop(columns=list(VERDICT_COLUMNS)))


def _revise(
    rows: pd.DataFrame, decisions: Mapping[str, Decision]
) -> tuple[pd.DataFrame, pd.Series]:
    """The rows as reviewed, and why each synthetic row that has to go aside does."""
    revised, reasons, histories = [], {}, read_histories(rows)
    lines = zip(*(rows[name].tolist() for name in ["id", "origin", *_CHANGING]), strict=True)
    for index, ((row, origin, *values), history) in enumerate(zip(lines, histories, strict=True)):
        cells = dict(zip(_CHANGING, values, strict=True))
        if decision := decisions.get(row):
            cells["review"] = outcomes.plain(cells["review"])
            history.undo(cells, decision.cards)
            if decision.state != "pending":
                history.apply(cells, decision.cards[0], _verdict(cells, decision, origin))
            if history.has_edit:
                cells["review"] = outcomes.edited(cells["review"])
            if origin == "synthetic" and not outcomes.is_kept(cells["review"]):
                reasons[index] = outcomes.reason(cells["review"])
        revised.append(list(cells.values()))
    changed = pd.DataFrame(revised, columns=_CHANGING, index=rows.index, dtype=str)
    rows = rows.assign(**{str(name): changed[name] for name in _CHANGING})
    return with_histories(rows, histories), pd.Series(reasons, dtype=str)


def _verdict(cells: Mapping[Field, str], decision: Decision, origin: str) -> dict[Field, str]:
    """The cells that a decision sets."""
    former = outcomes.former_label(cells["review"], cells["label"])
    if decision.state == "disputed":
        return {"label": cells["label"] or former, "review": f"disputed: {decision.answer}"}
    if decision.state == "rejected":
        label = former if origin == "synthetic" else ""
        review = outcomes.rejected(former, decision.answer)
    else:
        label, review = decision.answer, outcomes.kept(former, decision.answer)
    edit: dict[Field, str] = {"text": decision.correction} if decision.correction else {}
    reviewers = ";".join(f"reviewer:{name}" for name in decision.reviewers)
    return {**edit, "label": label, "labelled_by": reviewers, "review": review}


def _complete_split(rows: pd.DataFrame, by_model: Collection[str]) -> pd.DataFrame:
    """A paper or a lone sentence gets its split with its first label, and waits until then.

    What a model picked is kept for training.
    """
    blank = rows["split"] == ""
    if not blank.any():
        return rows
    together = groups(rows)
    picked = together.isin(together[rows["id"].isin(list(by_model))])
    dealt = with_splits(rows[~picked].assign(split=""))["split"]
    dealt = dealt.where(together.isin(together[labelled(rows)]), "")
    written = rows["split"].mask(blank).groupby(together).transform("first")
    split = written.fillna(dealt.reindex(rows.index, fill_value="train"))
    return rows.assign(split=rows["split"].mask(blank, split))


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
