"""Calibrated probabilities from all the evidence, with a few weights that are tuned on dev."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel
from scipy.special import log_softmax, logsumexp, softmax

from classify.decision.context import Surroundings
from classify.decision.rule import choose, find_thresholds, with_choice_ahead
from classify.scores import Floats, Integers

NEVER = -30.0

Cells = tuple[Integers, ...]


class Weights(BaseModel):
    """How far each kind of evidence is trusted. The defaults hold when dev is too small to say.

    Attributes:
        words: The sentence's own words: one over their temperature.
        wording: The wording's share of that; the network has the rest.
        prior: The real class frequencies. Under 1, since a model that has seen few rows of a class
            gives its new rows too little.
        synthetic: The shift that synthetic rows gave the frequencies, which is taken back.
        context: The place in the paper, the heading and the previous label.
        reader: The reader's share of the last word; the chain has the rest.
        sharpness: All of it together. Dev may move this one most: it changes no ranking.
    """

    words: float = 0.86
    wording: float = 0.44
    prior: float = 0.7
    synthetic: float = 0.5
    context: float = 0.7
    reader: float = 0.45
    sharpness: float = 1.0


# Dev does not weigh `words` against `prior`: its log loss is nearly all the common classes', and
# their noise would tune the rare ones away.
SPREAD = {"wording": 0.12, "synthetic": 0.25, "sharpness": 0.4}
SPREAD_IN_CONTEXT = SPREAD | {"context": 0.06, "reader": 0.12}
MOST_SPREADS = 3


@dataclass(frozen=True)
class Evidence:
    """What is known of some rows.

    Attributes:
        network, wording: Their log-probabilities, (rows, classes).
        reading: From every row's own probabilities, the rows and the classes that the reader speaks
            of, and its logits for those.
    """

    network: Floats
    wording: Floats
    around: Surroundings | None = None
    reading: Callable[[Floats], tuple[Cells, Floats]] | None = None


class Blend(BaseModel):
    """The class frequencies, as log shares, and all that is tuned on dev.

    Attributes:
        real: The frequencies among real training rows: the prior, which is counted once.
        drawn: Those among the real rows of an epoch, as weighted, which the network has learnt.
        shift: What synthetic rows added to `drawn`.
        unseen: The classes that had no training row.
        lone, placed: The weights for sentences without context, and with it.
        thresholds: Those of the rule, for the same two kinds of sentence.
    """

    real: list[float]
    drawn: list[float]
    shift: list[float]
    unseen: list[int]
    lone: Weights = Weights()
    placed: Weights = Weights(words=0.63, prior=0.75)
    thresholds: list[list[float]]

    @classmethod
    def untuned(cls, real: Floats, drawn: Floats, synthetic: Floats) -> "Blend":
        """From each class's real rows, and the weight of its real and synthetic ones an epoch."""
        prior, learnt = log_softmax(np.log(real + 1)), log_softmax(np.log(drawn + 1))
        return cls(
            real=prior.tolist(),
            drawn=learnt.tolist(),
            shift=(log_softmax(np.log(drawn + synthetic + 1)) - learnt).tolist(),
            unseen=np.flatnonzero(real + synthetic == 0).tolist(),
            thresholds=[find_thresholds(np.zeros((0, len(real))), np.exp(prior)).tolist()] * 2,
        )

    def _logits(self, evidence: Evidence, weights: Weights) -> Floats:
        learnt = np.array(self.drawn) + weights.synthetic * np.array(self.shift)
        said = evidence.network + weights.wording * (evidence.wording - evidence.network)
        logits: Floats = weights.words * (said - learnt) + weights.prior * np.array(self.real)
        logits[:, self.unseen] = NEVER
        return logits

    def alone(self, evidence: Evidence, weights: Weights) -> Floats:
        """Calibrated probabilities from each sentence's own words."""
        probabilities: Floats = softmax(weights.sharpness * self._logits(evidence, weights), axis=1)
        return probabilities

    def _in_context(self, evidence: Evidence, around: Surroundings) -> Callable[[Weights], Floats]:
        # The reader learnt from the wording alone, which is less sure of itself than the blend.
        modest = self.lone.model_copy(update={"words": self.lone.prior, "sharpness": 1})
        reading = evidence.reading and evidence.reading(self.alone(evidence, modest))

        def posterior(weights: Weights) -> Floats:
            chained = around.combine(self._logits(evidence, weights), weights.context)
            logits = np.log(chained + np.exp(NEVER))
            if reading:
                # The reader shares out what the chain gave the classes that it knows.
                cells, read = reading
                mixed = logits[cells] + weights.reader * (read - logits[cells])
                total = logsumexp(logits[cells], axis=1, keepdims=True)
                logits[cells] = total + log_softmax(mixed, axis=1)
            found: Floats = softmax(weights.sharpness * logits, axis=1)
            return found

        return posterior

    def probabilities(self, evidence: Evidence) -> Floats:
        """Calibrated probabilities in which the label that the rule chooses is the largest."""
        found, placed = self.alone(evidence, self.lone), np.zeros(len(evidence.network), bool)
        if evidence.around is not None:
            placed = evidence.around.known
            found[placed] = self._in_context(evidence, evidence.around)(self.placed)[placed]
        thresholds = np.array(self.thresholds)[placed.astype(int)]
        return with_choice_ahead(found, choose(found, thresholds, np.exp(self.real)))

    def loss(self, probabilities: Floats, labels: Integers) -> float:
        """The summed log loss of the rows whose class is one that was trained on."""
        rows = np.flatnonzero((labels < len(self.real)) & ~np.isin(labels, self.unseen))
        return float(-np.log(probabilities[rows, labels[rows]] + 1e-6).sum())

    def tuned(self, evidence: Evidence, labels: Integers) -> "Blend":
        """Fitted to dev rows. A label past the last class marks a row that is only context."""
        blend, prior = self.model_copy(deep=True), np.exp(self.real)
        blend.lone = _fit(self.lone, SPREAD, lambda w: self.loss(self.alone(evidence, w), labels))
        blend.thresholds[0] = find_thresholds(self.alone(evidence, blend.lone), prior).tolist()
        if evidence.around is not None:
            known, posterior = evidence.around.known, blend._in_context(evidence, evidence.around)
            blend.placed = _fit(
                self.placed,
                SPREAD_IN_CONTEXT,
                lambda w: self.loss(posterior(w)[known], labels[known]),
            )
            blend.thresholds[1] = find_thresholds(posterior(blend.placed)[known], prior).tolist()
        return blend


def _fit(start: Weights, spread: dict[str, float], loss: Callable[[Weights], float]) -> Weights:
    """The likeliest weights, under a log-normal prior around `start`."""
    from scipy.optimize import minimize  # Slow to import, and prediction has no use for it.

    def moved(steps: Floats) -> Weights:
        pairs = zip(spread.items(), steps.tolist(), strict=True)
        return start.model_copy(
            update={n: getattr(start, n) * math.exp(s * step) for (n, s), step in pairs}
        )

    found = minimize(
        lambda steps: loss(moved(steps)) + steps @ steps / 2,
        np.zeros(len(spread)),
        method="L-BFGS-B",
        bounds=[(-MOST_SPREADS, MOST_SPREADS)] * len(spread),
        options={"ftol": 1e-4, "maxiter": 15},
    )
    return moved(found.x)
