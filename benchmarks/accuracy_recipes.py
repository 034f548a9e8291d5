"""A recipe, trained on a turn. For one with a decider, also what it gives with parts left out."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from benchmarks.accuracy_sets import Turn, Views
from classify.decision.blend import Weights
from classify.decision.decider import Decider
from classify.fitting import fit
from classify.models.single import SingleModel
from classify.recipes import configure
from classify.scores import Floats


def recipe(turn: Turn, seed: int, **settings: Any) -> Views:
    """The model's own probabilities are the view named ""."""
    model = fit(turn.rows, turn.task, configure(seed=seed, **settings))
    if isinstance(model, SingleModel) and model.decider:
        return ablations(turn, model.decider, model.network.score(turn.held["text"]))
    return {"": model.probabilities(turn.held)}


def ablations(turn: Turn, decider: Decider, scores: Floats) -> Views:
    """The network sees no context, so one network serves for all of these.

    Each part that is left out is left out of the tuning on dev too.
    """
    rows, dev = turn.held, (turn.held["split"] == "dev").to_numpy()
    untuned = decider.blend.model_dump(exclude={"lone", "placed"})
    fresh = replace(decider, blend=type(decider.blend)(**untuned))

    def tuned(**changes: Any) -> Floats:
        changed = replace(fresh, **changes).tuned(scores[dev], rows[dev], turn.labels("dev"))
        return changed.decide(scores, rows)

    wordless = fresh.blend.model_copy(update={"lone": Weights(wording=0)})
    alone = {"context": None, "reader": None}
    views = {
        "network alone": softmax(scores, axis=1),
        "with the rule": tuned(**alone, blend=wordless),
        "no context": tuned(**alone),
    }
    if decider.context:
        views["with the chain"] = tuned(reader=None)
        views["lone sentences"] = decider.decide(scores, rows.assign(doc="", section=""))
        views["half of each paper"] = _in_halves(decider, scores, rows)
    return views | {"": decider.decide(scores, rows)}


def _in_halves(decider: Decider, scores: Floats, rows: pd.DataFrame) -> Floats:
    """Each paper is predicted as two, each with about half of its sentences missing."""
    half = np.random.default_rng(0).choice(["a", "b"], len(rows))
    return decider.decide(scores, rows.assign(doc=rows["doc"] + half))
