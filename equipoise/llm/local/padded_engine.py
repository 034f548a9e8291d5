"""Plain batches through `generate`, for the models that `PackedEngine` cannot run."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import GenerationConfig

from equipoise.llm.local.jobs import Job, rank

_BATCH = 16


class PaddedEngine:
    """The jobs choose each token and say when to stop, as they do in the other engine."""

    def __init__(self, model: Any, most: int, padding: int) -> None:
        self._model = model
        self._size = min(most, _BATCH)
        self._padding = padding
        model.generation_config = GenerationConfig(pad_token_id=padding)

    def run(self, jobs: Sequence[Job]) -> None:
        """Run the jobs to their ends, taking them in order."""
        for start in range(0, len(jobs), self._size):
            self._run_batch(jobs[start : start + self._size])

    def _run_batch(self, jobs: Sequence[Job]) -> None:
        device, width = self._model.device, max(len(job.tokens) for job in jobs)
        rows = [[self._padding] * (width - len(job.tokens)) + job.tokens for job in jobs]
        gaps = torch.tensor([[width - len(job.tokens)] for job in jobs], device=device)
        done = [False] * len(jobs)

        def choose(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            chosen = torch.zeros_like(logits)
            for row, scores in enumerate(rank(logits)):
                token = None if done[row] else jobs[row].advance(scores)
                done[row] = token is None
                chosen[row, self._padding if token is None else token] = 1
            return chosen

        self._model.generate(
            torch.tensor(rows, device=device),
            attention_mask=(torch.arange(width, device=device) >= gaps).long(),
            max_new_tokens=max(job.room for job in jobs),
            logits_processor=[choose],
            stopping_criteria=[lambda *_, **__: torch.tensor(done, device=device)],
        )
