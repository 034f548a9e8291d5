"""Distillation: a small network learns to give the scores that a large model gives."""

import numpy as np
import pandas as pd

from classify.models.base import Model
from classify.models.single import SingleModel
from classify.networks.assembly import build_network, with_tuning
from classify.networks.network import Network
from classify.recipes import configure
from classify.scores import Floats
from classify.trainer.checkpoints import Checkpoint
from classify.trainer.loop import Examples, Trainer
from classify.trainer.sampling import Sampler
from classify.trainer.schedule import Schedule
from equipoise.console import note
from equipoise.errors import UserError
from equipoise.table import read_table

LEAST_PROBABILITY = 1e-6


def teacher_scores(teacher: Model, texts: list[str]) -> Floats:
    """Its log-probabilities before the decision, which the student goes on to share."""
    if isinstance(teacher, SingleModel):
        return teacher.network.score(pd.Series(texts))
    rows = read_table(pd.DataFrame({"text": texts})).rows
    return np.log(teacher.probabilities(rows) + LEAST_PROBABILITY)


def distil(teacher: Model, texts: list[str], student: str, seed: int) -> Network:
    """The default recipe's network on `student`, taught the teacher's softened probabilities."""
    own = teacher.settings
    settings = configure(encoder=student, seed=seed, max_length=own.max_length, device=own.device)
    if with_tuning(settings).tuning == "lora":
        raise UserError(f"{student} is a decoder. Give --student a BERT-style encoder.")
    network = build_network(settings, teacher.task)
    note(f"Teaching {student} on {len(texts):,} sentences.")
    scores, encoder = teacher_scores(teacher, texts), network.encoder
    sampler = Sampler(scores.argmax(1), enabled=False)
    examples = Examples(network.read(texts), np.ones(len(texts)), sampler, scores)
    plan = Schedule.choose(settings, rows=len(texts), width=encoder.width, depth=encoder.depth)
    Trainer(network, examples, plan, seed).run(float, Checkpoint(None))
    return network
