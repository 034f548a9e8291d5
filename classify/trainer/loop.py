"""The training loop."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from classify.networks.batches import Indices, Sentence, fewer_tokens, shuffled_batches
from classify.networks.network import Network, lengths_of
from classify.scores import Floats
from classify.trainer.checkpoints import Checkpoint
from classify.trainer.crew import Crew
from classify.trainer.sampling import Sampler
from classify.trainer.schedule import Schedule
from equipoise.console import note, progress
from equipoise.errors import UserError
from equipoise.hardware import half_precision, send

WEIGHT_DECAY = 0.01
LARGEST_GRADIENT = 1.0
TEMPERATURE = 2.0


@dataclass(frozen=True)
class Examples:
    """Training sentences, how much each counts, and their classes (in the sampler).

    With `teacher`, another model's log-probabilities, those are learnt in place of the classes.
    """

    sentences: list[Sentence]
    weights: Floats
    sampler: Sampler
    teacher: Floats | None = None


@dataclass
class Record:
    """How far a run has come. `merits` holds each finished epoch's score on dev."""

    steps: int = 0
    batch: int = 0
    merits: list[float] = field(default_factory=list)

    @property
    def best_epoch(self) -> int:
        """The number, from 1, of the epoch that did best; of equals, the last."""
        return len(self.merits) - int(np.argmax(self.merits[::-1]))


class Trainer:
    """AdamW with warm-up and linear decay, keeping the epoch whose `merit` is highest.

    Every draw is seeded by the epoch or the step, so a resumed run ends where a whole one does.
    """

    def __init__(self, network: Network, examples: Examples, schedule: Schedule, seed: int) -> None:
        self.network, self.examples, self.schedule, self.seed = network, examples, schedule, seed
        self.crew = Crew.current()
        self.tokens_at_once = schedule.tokens_at_once
        self.labels = torch.as_tensor(examples.sampler.labels)
        self.lengths = lengths_of(examples.sentences)
        self.record = Record()
        self.best: dict[str, Tensor] = {}
        # Row 0 is what the current epoch was drawn by; row 1 is kept up to date.
        self.errors = torch.full((2, len(self.labels)), torch.nan)

        trained = {name: p for name, p in network.named_parameters() if p.requires_grad}
        self.parameters = list(trained.values())
        self.changing = {*trained, *network.own_state()}
        old = [p for name, p in trained.items() if name.startswith("encoder.")]
        new = [p for name, p in trained.items() if not name.startswith("encoder.")]
        self.rates = [schedule.learning_rate, schedule.head_rate]
        self.optimiser = torch.optim.AdamW(
            [{"params": old}, {"params": new}], weight_decay=WEIGHT_DECAY, fused=True
        )
        self.scaler = torch.amp.GradScaler(
            network.device.type, enabled=half_precision(network.device) == torch.float16
        )

    def run(self, merit: Callable[[int], float], checkpoint: Checkpoint) -> Record:
        """Train to the end, from the checkpoint if it holds a state."""
        if state := self.crew.agree(checkpoint.read() if self.crew.leading else None):
            self._restore(state)
            note(f"Carrying on an interrupted run from step {self.record.steps:,}.")
        sizes = [self.examples.sampler.size(epoch) for epoch in range(self.schedule.epochs)]
        total = sum(-(-size // self.schedule.batch_size) for size in sizes)
        # A backward pass is twice a forward one.
        self.network.encoder.expect(round(3 * sum(sizes) * self.lengths.mean() / self.crew.size))
        with self.network.encoder.remembering():
            for epoch in range(len(self.record.merits), self.schedule.epochs):
                self._epoch(epoch, total, checkpoint)
                self.record.merits.append(self.crew.agree(merit(epoch + 1)))
                self.record.batch = 0
                self.errors[0] = self.errors[1]
                if self.record.best_epoch == epoch + 1:
                    self.best = {k: v.to("cpu", copy=True) for k, v in self._weights().items()}
        self.network.load_state_dict(self.best, strict=False)
        if self.crew.leading:
            checkpoint.write({"best": self.best, "record": asdict(self.record)})
        self.network.eval()
        return self.record

    def _epoch(self, epoch: int, total: int, checkpoint: Checkpoint) -> None:
        rng = np.random.default_rng([self.seed, epoch])
        rows, weights = self.examples.sampler.epoch(epoch, self.errors[0].numpy(), rng)
        weights = weights * self.examples.weights
        batches = shuffled_batches(rows, self.lengths, size=self.schedule.batch_size, rng=rng)
        if not self.record.batch:
            self.network.start_epoch(self.examples.sentences, self.labels.to(self.network.device))
        self.network.train()
        left = batches[self.record.batch :]
        title = f"Epoch {epoch + 1} of {self.schedule.epochs}"
        for batch in progress(left, description=title, unit="step"):
            self._step(batch, weights, self.schedule.pace(self.record.steps, total))
            self.record.steps += 1
            self.record.batch += 1
            if self.crew.leading and checkpoint.due:
                checkpoint.write(self._state())

    def _step(self, batch: Indices, weights: Floats, pace: float) -> None:
        while (errors := self._gather(batch, weights)) is None:
            self.optimiser.zero_grad()
        if self.crew.size > 1:
            for parameter in self.parameters:
                if parameter.grad is None:
                    parameter.grad = torch.zeros_like(parameter)
            self.crew.add_up([errors, *(p.grad for p in self.parameters if p.grad is not None)])
        for group, rate in zip(self.optimiser.param_groups, self.rates, strict=True):
            group["lr"] = rate * pace
        self.scaler.unscale_(self.optimiser)
        torch.nn.utils.clip_grad_norm_(self.parameters, LARGEST_GRADIENT, foreach=True)
        self.scaler.step(self.optimiser)
        self.scaler.update()
        self.optimiser.zero_grad()
        self.errors[1, batch] = errors.cpu()
        if self.errors[1, batch].isnan().any():
            raise UserError("Training diverged: the loss is not a number. Lower --learning-rate.")

    def _gather(self, batch: Indices, weights: Floats) -> Tensor | None:
        """Add up the gradient of this process's share of a batch, in as many passes as it takes.

        Returns how wrong the network was about each row of that share, and 0 for the others; or
        None if memory ran out, after making the passes smaller.
        """
        crew, device = self.crew, self.network.device
        torch.manual_seed(self.seed + 1_000_003 * (self.record.steps * crew.size + crew.rank))
        errors = torch.zeros(len(batch), device=device)
        most = max(1, self.tokens_at_once // int(self.lengths[batch].max()))
        for start in range(crew.rank, len(batch), most * crew.size):
            places = slice(start, start + most * crew.size, crew.size)
            rows = batch[places]
            shares = send(torch.tensor(weights[rows] / len(batch), dtype=torch.float32), device)
            try:
                scores = self.network([self.examples.sentences[row] for row in rows])
                losses = self._losses(scores, rows)
                self.scaler.scale(losses @ shares).backward()
            except RuntimeError as error:
                self.tokens_at_once = fewer_tokens(error, self.lengths[rows])
                note(
                    f"Out of memory: taking each batch in passes of {self.tokens_at_once:,} tokens."
                )
                return None
            errors[places] = 1 - (-losses.detach()).exp()
        return errors

    def _losses(self, scores: Tensor, rows: Indices) -> Tensor:
        if self.examples.teacher is None:
            labels = send(self.labels[rows], scores.device)
            return functional.nll_loss(scores, labels, reduction="none")
        wanted = torch.tensor(self.examples.teacher[rows] / TEMPERATURE).softmax(1).float()
        softened = scores / TEMPERATURE, send(wanted, scores.device)
        return functional.cross_entropy(*softened, reduction="none") * TEMPERATURE**2

    def _weights(self) -> dict[str, Tensor]:
        return {k: v for k, v in self.network.state_dict().items() if k in self.changing}

    def _state(self) -> dict[str, Any]:
        return {
            "weights": self._weights(),
            "best": self.best,
            "optimiser": self.optimiser.state_dict(),
            "scaler": self.scaler.state_dict(),
            "errors": self.errors,
            "record": asdict(self.record),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        self.best, self.record = state["best"], Record(**state["record"])
        if len(self.record.merits) < self.schedule.epochs:
            self.network.load_state_dict(state["weights"], strict=False)
            self.optimiser.load_state_dict(state["optimiser"])
            self.scaler.load_state_dict(state["scaler"])
            self.errors = state["errors"]
