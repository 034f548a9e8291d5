"""`status`: how far a review has come, how often proposals are accepted, and who agrees."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, Unpack

from annotate.deciding.agreement import cohen_kappa, krippendorff_alpha, wilson_interval
from annotate.deciding.consensus import Decision, Resolver, Vote, decide, votes
from annotate.reading import Fields, read_reviews
from annotate.studio.cards import Card
from annotate.studio.connection import Access
from equipoise.console import grid
from equipoise.errors import UserError

_FATES = ("accepted", "relabelled", "labelled", "rejected", "disputed", "pending")
_GROUPINGS = ("label", "template", "generator")


class StatusOptions(Access, Fields, total=False):
    """How to reach the server, and read someone else's project."""


@dataclass(frozen=True)
class Rate:
    """How many reviewed rows kept their label, and the 95% interval of that share."""

    accepted: int
    reviewed: int
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class Kappa:
    """Cohen's kappa of two reviewers, over the sentences that both have reviewed."""

    reviewers: tuple[str, str]
    sentences: int
    kappa: float | None


@dataclass(frozen=True)
class Status:
    """The state of a project. Agreement is over first opinions, with "reject" as an answer."""

    sentences: int
    fates: dict[str, int]
    skips: int
    reviews: dict[str, int]
    acceptance: dict[str, dict[str, Rate]]
    rejections: dict[str, int]
    alpha: float | None
    kappas: list[Kappa]

    def summary(self) -> dict[str, Any]:
        """Every figure, with shares out of 1."""
        return asdict(self)

    def __str__(self) -> str:
        done = self.sentences - self.fates["pending"]
        parts = [
            f"{done:,} of {self.sentences:,} sentences reviewed: {_tally(self.fates) or 'none'}."
            + f"\nSkipped: {self.skips:,}." * bool(self.skips)
            + f"\nReasons to reject: {_tally(self.rejections)}." * bool(self.rejections)
        ]
        if self.reviews:
            parts.append(
                grid(["reviewer", "reviews"], [(k, f"{n:,}") for k, n in self.reviews.items()])
            )
        if rates := [
            (
                f"{by} {name}".strip(),
                f"{rate.accepted:,} of {rate.reviewed:,}",
                f"{rate.share:.0%}",
                f"{rate.low:.0%} to {rate.high:.0%}",
            )
            for by, group in self.acceptance.items()
            for name, rate in group.items()
        ]:
            parts.append(grid(["proposals", "accepted", "share", "95% interval"], rates))
        if self.kappas:
            pairs = [
                (" and ".join(k.reviewers), k.sentences, _figure(k.kappa)) for k in self.kappas
            ]
            parts.append(grid(["pair", "sentences", "Cohen's kappa"], pairs))
            parts.append(f"Krippendorff's alpha: {_figure(self.alpha)}")
        return "\n\n".join(parts)


def status(
    project: str | None = None,
    *,
    export: str | Path | None = None,
    **options: Unpack[StatusOptions],
) -> Status:
    """Progress, acceptance and agreement in a project, or in a JSON export of one."""
    reviews = read_reviews(project, export, options)
    ours = any(card.row for card in reviews.cards)
    if any(card.row and not card.meta for card in reviews.cards):
        raise UserError("These tasks do not say which labels were proposed. Export them as JSON.")
    sentences = defaultdict(list)
    for place, card in enumerate(reviews.cards):
        if card.row or not ours:
            sentences[card.row or place, card.text].append(card)
    offered = reviews.labels
    resolve: Resolver = {name: name for name in offered}.get if offered else str.strip
    decided = [(own[0], decide(own, resolve)) for own in sentences.values()]
    fates = Counter(_fate(card, decision) for card, decision in decided)
    opinions = [votes(own, resolve) for own in sentences.values()]
    return Status(
        sentences=len(sentences),
        fates={fate: fates[fate] for fate in _FATES},
        skips=sum(card.skips for card in reviews.cards),
        reviews=dict(Counter(name for cast in opinions for name in cast).most_common()),
        acceptance=_acceptance(decided),
        rejections=dict(
            Counter(d.answer for _, d in decided if d.state == "rejected").most_common()
        ),
        alpha=krippendorff_alpha([vote.label for vote in cast.values()] for cast in opinions),
        kappas=_kappas(opinions),
    )


def _fate(card: Card, decision: Decision) -> str:
    if decision.state != "kept":
        return decision.state
    proposed = card.meta.get("label")
    return "accepted" if proposed == decision.answer else "relabelled" if proposed else "labelled"


def _acceptance(decided: Iterable[tuple[Card, Decision]]) -> dict[str, dict[str, Rate]]:
    """A disputed row counts as not accepted: leaving it out would flatter the share."""
    groups: dict[str, dict[str, list[bool]]] = {
        by: defaultdict(list) for by in ("all", *_GROUPINGS)
    }
    for card, decision in decided:
        if card.meta.get("label") and decision.state != "pending":
            accepted = _fate(card, decision) == "accepted"
            groups["all"][""].append(accepted)
            for by in filter(card.meta.get, _GROUPINGS):
                groups[by][card.meta[by]].append(accepted)
    return {
        by: {name: _rate(group[name]) for name in sorted(group)} for by, group in groups.items()
    }


def _rate(accepted: Sequence[bool]) -> Rate:
    hits, size = sum(accepted), len(accepted)
    return Rate(hits, size, hits / size, *wilson_interval(hits, size))


def _kappas(opinions: Iterable[Mapping[str, Vote]]) -> list[Kappa]:
    shared = defaultdict(list)
    for cast in opinions:
        for one, other in combinations(sorted(cast), 2):
            shared[one, other].append((cast[one].label, cast[other].label))
    return [Kappa(pair, len(both), cohen_kappa(both)) for pair, both in sorted(shared.items())]


def _tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def _figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.2f}"
