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


def kept(former: str, label: str) -> str:
    """The words for a row that reviewers gave `label`."""
    return "accepted" if former == label else f"relabelled from {former}" if former else "labelled"


def edited(review: str) -> str:
    """The words with the note that the text is a reviewer's, if they say that the row is kept."""
    return review + _EDITED if is_kept(review) else review


def rejected(former: str, reason: str) -> str:
    """The words for a row that reviewers rejected."""
    return f"rejected ({reason})" + (f": was {former}" if former else "")


def former_label(review: str, label: str) -> str:
    """The label that a row had before any review."""
    match = _FORMER.fullmatch(plain(review))
    return label if match is None else match[1] or ""


def plain(review: str) -> str:
    """The words without the notes on an edit and on a seed."""
    return flagged(review, False).removesuffix(_EDITED)


def reason(review: str) -> str:
    """Why a synthetic row that was pushed, and is not kept, is aside."""
    return next(filter(review.startswith, ("rejected", "disputed")), "pending")


def is_kept(review: str) -> bool:
    """Whether reviewers have given the row a label."""
    return review.startswith(("accepted", "labelled", "relabelled"))


def is_settled(review: str) -> bool:
    """Whether reviewers have reached a decision on the row."""
    return is_kept(review) or review.startswith("rejected")


def flagged(review: str, flag: bool) -> str:
    """The words with or without the note that a seed has lost its label."""
    words = review.removesuffix(SEED_FLAG).removesuffix("; ") if SEED_FLAG in review else review
    return "; ".join(filter(None, [words, SEED_FLAG])) if flag else words


def awaits_review(rows: pd.DataFrame) -> pd.Series:
    """Which rows reviewers have reached no decision on."""
    return ~rows["review"].map(is_settled).astype(bool)


def lacks_a_persons_label(rows: pd.DataFrame) -> pd.Series:
    """Which real rows have no label, or only a model's."""
    return (rows["origin"] == "real") & ((rows["label"] == "") | model_labelled(rows))
