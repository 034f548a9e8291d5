"""Distillation: a small network learns to give the scores that a large model gives."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch.nn import functional

from classify.models.base import Model
from classify.models.single import SingleModel
from classify.networks.assembly import build_network, with_tuning
from classify.networks.batches import shuffled_batches
from classify.networks.network import Network, lengths_of
from classify.recipes import configure
from classify.scores import Floats
from classify.trainer.schedule import Schedule
from equipoise.console import note, progress
from equipoise.errors import UserError
from equipoise.table import read_table

TEMPERATURE = 2.0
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
    encoder, rng = network.encoder, np.random.default_rng(seed)
    note(f"Teaching {student} on {len(texts):,} sentences.")
    wanted = torch.tensor(teacher_scores(teacher, texts) / TEMPERATURE).softmax(1).float()
    sentences, wanted = network.read(texts), wanted.to(network.device)
    plan = Schedule.choose(settings, rows=len(texts), width=encoder.width, depth=encoder.depth)
    rows, lengths = np.arange(len(texts)), lengths_of(sentences)
    batches = [
        batch
        for _ in range(plan.epochs)
        for batch in shuffled_batches(rows, lengths, size=plan.batch_size, rng=rng)
    ]
    new = [p for name, p in network.named_parameters() if not name.startswith("encoder.")]
    groups: Any = [{"params": encoder.parameters()}, {"params": new, "lr": plan.head_rate}]
    optimiser = torch.optim.AdamW(groups, lr=plan.learning_rate, fused=True)
    pace = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda n: plan.pace(n, len(batches)))
    network.train()
    with encoder.remembering():
        for batch in progress(batches, description="Teaching", unit="step"):
            scores = network([sentences[row] for row in batch])
            (
                functional.cross_entropy(scores / TEMPERATURE, wanted[batch]) * TEMPERATURE**2
            ).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()
            optimiser.zero_grad()
            pace.step()
    return network.eval()
