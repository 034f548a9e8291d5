"""The `review` column: what a review decided, in words that a later `pull` can read back.

    accepted | labelled | relabelled from A        any of them followed by "; edited"
    rejected (garbled): was A
    disputed: A 1, B 1

A synthetic row's may end in "seed relabelled".
"""

import re

import pandas as pd

from equipoise.table import model_labelled

SEED_FLAG = "seed relabelled"

_EDITED = "; edited"
_FORMER = re.compile(
    r"(?:relabelled from |rejected[^:]*: was )(.*)|labelled|rejected[^:]*", re.DOTALL
)


def kept(former: str, label: str, *, edited: bool) -> str:
    """The words for a row that reviewers gave `label`."""
    words = "accepted" if former == label else f"relabelled from {former}" if former else "labelled"
    return words + (_EDITED if edited else "")


def rejected(former: str, reason: str) -> str:
    """The words for a row that reviewers rejected."""
    return f"rejected ({reason})" + (f": was {former}" if former else "")


def former_label(review: str, label: str) -> str:
    """The label that a row had before any review."""
    match = _FORMER.fullmatch(flagged(review, False).removesuffix(_EDITED))
    return label if match is None else match[1] or ""


def was_edited(review: str) -> bool:
    """Whether a reviewer has changed the row's text."""
    return flagged(review, False).endswith(_EDITED)


def is_settled(review: str) -> bool:
    """Whether reviewers have reached a decision on the row."""
    return review.startswith(("accepted", "labelled", "relabelled", "rejected"))


def flagged(review: str, flag: bool) -> str:
    """The words with or without the note that a seed has lost its label."""
    plain = review.removesuffix(SEED_FLAG).removesuffix("; ") if SEED_FLAG in review else review
    return "; ".join(filter(None, [plain, SEED_FLAG])) if flag else plain


def awaits_review(rows: pd.DataFrame) -> pd.Series:
    """Which rows reviewers have reached no decision on."""
    return ~rows["review"].map(is_settled).astype(bool)


def lacks_a_persons_label(rows: pd.DataFrame) -> pd.Series:
    """Which real rows have no label, or only a model's."""
    return (rows["origin"] == "real") & ((rows["label"] == "") | model_labelled(rows))
