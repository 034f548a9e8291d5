"""The chance of each class before a sentence is read: from its place, heading and predecessor."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy import sparse
from scipy.special import log_softmax

from classify.decision.chains import marginals
from classify.decision.layout import Layout, heading_words, links
from classify.decision.regression import regress
from classify.scores import Floats, Integers

LEAST_PAPERS = 5
LEAST_PAPERS_FOR_WORD = 2
LEAST_PAPERS_FOR_READER = 20
LEAST_ROWS_FOR_READER = 6
MOST_WORDS = 1000
SPAN_MARGIN = 3
FREEDOM = 1.0
KINDS = ("order", "section", "order and section")


def _features(layout: Layout, words: list[str], kind: str) -> sparse.csr_array:
    blocks = [layout.place] if "order" in kind else []
    if "section" in kind:
        blocks.append(layout.headings(words))
    if kind == "order and section":
        blocks.append(layout.depth)
    return sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")


@dataclass(frozen=True)
class Surroundings:
    """What the context says of some rows, as odds against the plain class frequencies.

    Attributes:
        logits: Each class's logit before the previous sentence is counted, (rows, classes).
        previous: The previous sentence, where the order is trusted; or else -1.
        pulls: What each class of the previous sentence adds to the logits, (kinds, from, to).
        kinds: Which of those holds for each row; -1 where it says nothing.
    """

    layout: Layout
    logits: Floats
    previous: Integers
    pulls: Floats
    kinds: Integers
    log_prior: Floats

    @property
    def known(self) -> NDArray[np.bool_]:
        """The rows about which the context says anything."""
        return self.kinds >= 0

    def combine(self, scores: Floats, strength: float) -> Floats:
        """Class probabilities from the sentences' own `scores`, and the context at `strength`."""

        def moves(rows: Integers) -> Floats:
            pulls = self.layout.nearness[rows, None, None] * self.pulls[self.kinds[rows]]
            odds = np.exp(self.logits[rows, None] + pulls)
            result: Floats = (
                odds / odds.sum(2, keepdims=True) / np.exp(self.log_prior)
            ) ** strength
            return result

        starts = (self.known & (self.previous < 0))[:, None]
        opening = np.where(starts, log_softmax(self.logits, axis=1) - self.log_prior, 0)
        return marginals(scores + strength * opening, self.previous, moves)


class Context(BaseModel):
    """Logistic regressions of the label on its surroundings, fitted on real training rows only.

    There is one for each kind of surroundings that a row may come with. The network never sees any
    of this, so it cannot learn that a sentence with no paper is synthetic.

    Attributes:
        spans: The lengths of paper that the order is trusted for. What holds in abstracts says
            nothing about a full text, nor the other way round.
        usual: The commonest kind with an order, if many papers have it. The reader learns that one.
        familiar: The classes with enough real rows for the reader. It neither hears nor speaks of
            the others: it would learn only that they never occur.
    """

    log_prior: list[float]
    familiar: list[int]
    words: list[str]
    spans: tuple[float, float]
    weights: dict[str, list[list[float]]]
    usual: int | None = None

    @classmethod
    def fit(cls, rows: pd.DataFrame, labels: Integers, classes: int) -> "Context | None":
        """None if the rows have no context to learn from. An unlabelled row has `classes`."""
        layout, usable = Layout.of(rows), labels < classes
        papers = rows["doc"].mask(rows["doc"] == "", rows["id"]).to_numpy()
        headings = set(zip(papers[usable], layout.sections[usable], strict=True))
        seen = Counter(w for _, w in {(p, w) for p, h in headings for w in heading_words(h)})
        ranked = sorted((-count, word) for word, count in seen.items())[:MOST_WORDS]
        words = [word for count, word in ranked if -count >= LEAST_PAPERS_FOR_WORD]

        previous, nearness = links(rows[usable])
        labels, spans = labels[usable], layout.span[usable]
        before = sparse.diags_array(nearness) @ sparse.eye_array(classes).tocsr()[labels[previous]]
        has = {"order": spans > 0, "section": (layout.sections != "")[usable]}
        has["order and section"] = has["order"] & has["section"]
        weights = {}
        for kind in KINDS:
            if len(set(papers[usable][has[kind]])) >= LEAST_PAPERS and (words or kind == "order"):
                features = _features(layout, words, kind)[usable]
                features = sparse.hstack([features, before * ("order" in kind)], format="csr")
                chosen = features[has[kind]], labels[has[kind]], np.ones(has[kind].sum())
                weights[kind] = regress(*chosen, classes=classes, freedom=FREEDOM).tolist()
        if not weights:
            return None
        counts = np.bincount(labels, minlength=classes) + 1
        lengths = np.quantile(spans[spans > 0], [0.05, 0.95]) if "order" in weights else (0, 0)
        context = cls(
            log_prior=np.log(counts / counts.sum()).tolist(),
            familiar=np.flatnonzero(counts > LEAST_ROWS_FOR_READER).tolist(),
            words=words,
            spans=(lengths[0] / SPAN_MARGIN, lengths[1] * SPAN_MARGIN),
            weights=weights,
        )
        kinds = context.read(layout).kinds[usable]
        spread = {
            n: len(set(papers[usable][kinds == n])) for n, k in enumerate(KINDS) if "order" in k
        }
        if max(spread.values()) >= LEAST_PAPERS_FOR_READER and len(context.familiar) > 1:
            context.usual = max(spread, key=spread.__getitem__)
        return context

    def read(self, layout: Layout) -> Surroundings:
        """The surroundings of rows to be predicted."""
        rows, classes = len(layout.span), len(self.log_prior)
        ordered = (layout.span > self.spans[0]) & (layout.span <= self.spans[1])
        headed = layout.sections != ""
        kinds, logits = np.full(rows, -1), np.zeros((rows, classes))
        pulls = np.zeros((len(KINDS), classes, classes))
        for kind, chosen in (("section", headed), ("order", ordered), (KINDS[2], ordered & headed)):
            if kind in self.weights and chosen.any():
                weights = np.array(self.weights[kind])
                features = _features(layout, self.words, kind)[chosen]
                logits[chosen] = weights[0] + features @ weights[1:-classes]
                kinds[chosen], pulls[KINDS.index(kind)] = KINDS.index(kind), weights[-classes:]
        previous = np.where(ordered, layout.previous, -1)
        return Surroundings(layout, logits, previous, pulls, kinds, np.array(self.log_prior))
