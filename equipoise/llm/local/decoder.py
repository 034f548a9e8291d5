"""A chat model from transformers, loaded and ready to answer."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from equipoise.hardware import half_precision, pick_device
from equipoise.hub import fetching
from equipoise.llm.backend import Deliver
from equipoise.llm.chat import Chat, model_source, too_long
from equipoise.llm.local.jobs import Job, Weighing, Writing
from equipoise.llm.local.packed_engine import PackedEngine
from equipoise.llm.local.padded_engine import PaddedEngine
from equipoise.llm.messages import Request

DEFAULT_CONCURRENCY = 64
_REQUESTS_AT_A_TIME = 2048
_LONGEST = 32_768


class Decoder:
    """On the best device there is, in 16 bits where that device has them."""

    def __init__(self, name: str, chat: Chat, concurrency: int | None) -> None:
        self._chat = chat
        device = pick_device()
        dtype = "auto" if device.type == "mps" else half_precision(device) or torch.float32
        with fetching(name):
            model: Any = AutoModelForCausalLM.from_pretrained(model_source(name), dtype=dtype)
        model.to(device).requires_grad_(False)
        ends = model.generation_config.eos_token_id
        ends = [self._chat.tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self._end_tokens: list[int] = [token for token in ends if token is not None]
        config = model.config.get_text_config()
        self._limit = min(getattr(config, "max_position_embeddings", _LONGEST), _LONGEST)
        most = concurrency or DEFAULT_CONCURRENCY
        packed = PackedEngine(model, most)
        self.engine = packed if packed.take_over() else PaddedEngine(model, most, ends[0])

    def run(self, requests: Mapping[str, Request], deliver: Deliver) -> None:
        """Deliver each reply. Sorted, the requests that share a prefix run side by side."""
        ordered = sorted(requests.items(), key=lambda i: (i[1].system, i[1].prompt, i[1].start))
        for start in range(0, len(ordered), _REQUESTS_AT_A_TIME):
            part = ordered[start : start + _REQUESTS_AT_A_TIME]
            if jobs := [job for key, one in part for job in self._jobs(key, one, deliver)]:
                self.engine.run(jobs)

    def _jobs(self, key: str, request: Request, deliver: Deliver) -> list[Job]:
        done = partial(deliver, key)
        jobs: list[Job]
        if request.choices:
            jobs = [*Weighing(request, self._chat, self._end_tokens[0], done).forks]
        else:
            jobs = [Writing(request, self._chat, self._end_tokens, done)]
        if failure := too_long(max(len(job.tokens) for job in jobs), request, self._limit):
            done(failure)
            return []
        return jobs
