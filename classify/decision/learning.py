"""How a decider is learnt from the training rows, before dev tunes it."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax

from classify.decision.blend import Blend
from classify.decision.clues import clues
from classify.decision.context import Context
from classify.decision.decider import Decider
from classify.decision.layout import Layout
from classify.decision.reader import Reader, words_read
from classify.decision.schooling import UNTAUGHT, Pages, school
from classify.decision.wording import Vocabulary, Wording
from classify.scores import Floats, Integers, encode
from classify.trainer.sampling import Sampler
from equipoise.task import Task

FOLDS = 3


def learn_decider(
    rows: pd.DataFrame, weights: Floats, task: Task, papers: pd.DataFrame | None
) -> Decider:
    """From the network's `rows` and their weights in an epoch.

    The context comes from `papers`: the real training rows, with the unlabelled ones around them.
    """
    labels, classes = encode(rows["label"], task.names), len(task.names)
    real, texts = (rows["origin"] == "real").to_numpy(), rows["text"].tolist()
    counts, drawn, synthetic = (
        np.bincount(labels, shares, classes).astype(float)
        for shares in (real, weights * real, weights * ~real)
    )
    blend = Blend.untuned(counts, drawn, synthetic)
    vocabulary = Vocabulary.of(texts)
    wording = Wording.fit(vocabulary, vocabulary.features(texts), labels, weights, classes)
    context = reader = None
    if papers is not None:
        taught = papers["label"] != ""
        papers = papers[taught | papers["doc"].isin(set(papers["doc"][taught]) - {""})]
        papers = papers.sort_values(["doc", "position", "text"])
        labels = encode(papers["label"], task.names)
        context = Context.fit(papers, labels, classes)
        if context and context.usual is not None:
            reader = _learn_reader(papers, labels, context, vocabulary)
    return Decider(wording, context, reader, blend)


def _learn_reader(
    papers: pd.DataFrame, labels: Integers, context: Context, vocabulary: Vocabulary
) -> Reader:
    """The network is too sure of its own training rows, so the wording stands in for it."""
    layout, texts = Layout.of(papers), papers["text"].tolist()
    terms, log_prior = vocabulary.features(texts), np.array(context.log_prior)
    folds = np.where(papers["doc"] == "", np.arange(len(papers)), layout.papers) % FOLDS
    own = _out_of_fold(vocabulary, terms, labels, folds, log_prior)
    taught = (labels < len(log_prior)) & (context.read(layout).kinds == context.usual)
    return school(
        Pages(
            clues=clues(np.exp(own), context, texts, layout),
            words=words_read(layout.headings(context.words), terms),
            own=own,
            labels=np.where(taught, labels, UNTAUGHT),
            opens=layout.previous < 0,
        )
    )


def _out_of_fold(
    vocabulary: Vocabulary,
    terms: sparse.csr_array,
    labels: Integers,
    folds: Integers,
    log_prior: Floats,
) -> Floats:
    """Each row's calibrated log-probabilities, by a wording that never saw its paper."""
    classes = len(log_prior)
    usable = np.flatnonzero(labels < classes)
    presence = Sampler(labels[usable], enabled=True).presence
    drawn = usable[np.random.default_rng(0).random(len(usable)) < presence]
    odds = np.zeros((len(labels), classes))
    for fold in range(FOLDS):
        rest = drawn[folds[drawn] != fold]
        wording = Wording.fit(vocabulary, terms[rest], labels[rest], np.ones(len(rest)), classes)
        learnt = np.log(np.bincount(labels[rest], minlength=classes) + 1)
        odds[folds == fold] = wording.judge(terms[folds == fold]) - learnt

    def calibrated(trust: Floats) -> Floats:
        scores: Floats = log_softmax(trust[0] * odds + trust[1] * log_prior, axis=1)
        return scores

    found = minimize(
        lambda trust: -calibrated(trust)[usable, labels[usable]].mean(),
        np.ones(2),
        bounds=[(0, 2)] * 2,
        options={"ftol": 1e-4},
    )
    return calibrated(found.x)
