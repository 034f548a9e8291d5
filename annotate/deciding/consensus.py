"""From several reviewers' opinions on a sentence to one decision."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from annotate.studio.cards import Card, Opinion
from annotate.studio.page import REJECT

Resolver = Callable[[str], str | None]
"""Gives the label that a choice stands for, if there is one."""


class Vote(NamedTuple):
    """One reviewer's answer. A rejection has the label `REJECT` and a reason."""

    label: str
    reason: str
    correction: str


class Decision(NamedTuple):
    """`answer` is the label if kept, the reason if rejected, and the count if disputed.

    `cards` are the numbers of the row's cards, the one that decided first.
    """

    state: Literal["kept", "rejected", "disputed", "pending"]
    answer: str = ""
    correction: str = ""
    reviewers: tuple[str, ...] = ()
    cards: tuple[str, ...] = ()


def read_vote(opinion: Opinion, text: str, resolve: Resolver) -> Vote | None:
    """What an opinion votes for; nothing, unless it makes exactly one choice that is on offer.

    The page submits its text box even when untouched, so only other words are a correction.
    """
    if len(opinion.choices) != 1:
        return None
    [choice] = opinion.choices
    if choice.startswith(REJECT):
        return Vote(REJECT, choice.removeprefix(REJECT), "")
    label = resolve(choice)
    changed = opinion.wording.split() not in ([], text.split())
    return Vote(label, "", opinion.wording.strip() if changed else "") if label else None


def votes(cards: Sequence[Card], resolve: Resolver, in_round: int = 1) -> dict[str, Vote]:
    """Each reviewer's latest vote on a row's cards, so that nobody counts twice."""
    cast = [
        (opinion.time, opinion.reviewer, vote)
        for card in cards
        if card.opinions and card.count("round") == in_round
        for opinion in card.opinions
        if (vote := read_vote(opinion, card.text, resolve))
    ]
    return {reviewer: vote for _, reviewer, vote in sorted(cast, key=lambda entry: entry[0])}


def decide(cards: Sequence[Card], resolve: Resolver) -> Decision:
    """The decision on one row: that of the latest round in which anyone has voted."""
    cards = sorted(cards, key=lambda card: (not card.opinions, -card.count("round")))
    numbers = tuple(card.number for card in cards)
    for card in cards:
        if cast := votes(cards, resolve, card.count("round")):
            return majority(cast, card.count("reviewers"))._replace(cards=numbers)
    return Decision("pending", cards=numbers)


def majority(cast: dict[str, Vote], needed: int) -> Decision:
    """More than half of those who were asked, or of those who answered if they are more.

    Among the majority, the commonest wording wins, and a correction wins a tie with the original.
    """
    counts = Counter(vote.label for vote in cast.values())
    [(label, most)] = counts.most_common(1)
    if 2 * most <= max(needed, len(cast)):
        if len(cast) < needed:
            return Decision("pending")
        tally = [
            f"{'reject' if name == REJECT else name} {n}" for name, n in sorted(counts.items())
        ]
        return Decision("disputed", ", ".join(tally), "", tuple(sorted(cast)))
    side = {reviewer: vote for reviewer, vote in cast.items() if vote.label == label}
    reviewers = tuple(sorted(side))
    if label == REJECT:
        reasons = sorted({vote.reason for vote in side.values()})
        return Decision("rejected", ", ".join(reasons), "", reviewers)
    wordings = Counter(vote.correction for vote in side.values())
    correction = max(wordings, key=lambda wording: (wordings[wording], bool(wording)))
    return Decision("kept", label, correction, reviewers)
