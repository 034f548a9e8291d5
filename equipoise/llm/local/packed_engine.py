"""Continuous batching for ordinary transformers, with shared prefixes computed once."""

from collections import deque
from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface

from equipoise.llm.local.attention import Pass, Prompt, Slots, packed_attention, whole_blocks
from equipoise.llm.local.jobs import Job, rank

_NAME = "equipoise_packed"
_PROMPT_TOKENS_A_PASS = 512
_CPU_STORE_BYTES = 2**30
_MASKS_KNOWN = {"full_attention", "sliding_attention"}

AttentionInterface.register(_NAME, packed_attention)


class PackedEngine:
    """A sequence that ends gives its slot to the next at once, so no pass waits for the longest."""

    def __init__(self, model: Any, most: int) -> None:
        self._model = model
        self._most = most
        self._token_bytes = 0

    @torch.inference_mode()
    def take_over(self) -> bool:
        """Put our attention in the model, if the model then gives the logits that it gave before.

        Recurrent and convolutional layers, for one, would see packed sequences as a single text.
        """
        model, config = self._model, self._model.config.get_text_config()
        layers = set(getattr(config, "layer_types", None) or ())
        if (
            not (model._supports_attention_backend and model._supports_sdpa)
            or layers - _MASKS_KNOWN
        ):
            return False
        usual, tokens = model.config._attn_implementation, list(range(20, 26))
        expected = model(torch.tensor([tokens], device=model.device)).logits[0, -1].float()
        model.set_attn_implementation(_NAME)
        slots = Slots(2, whole_blocks(len(tokens)))
        try:
            self._logits(
                slots, {}, [Prompt(0, 0, 0, 0, 2), Prompt(1, 0, 0, 1, 5)], tokens[:2] + tokens[1:5]
            )
            found = self._logits(slots, {1: 5}, [], tokens[5:])[0].float()
        except (KeyError, TypeError, ValueError, RuntimeError):
            found = torch.zeros_like(expected)
        rounding = 16 * max(torch.finfo(model.dtype).eps, 1e-5)
        if not (found - expected).norm() <= rounding * expected.norm():
            model.set_attn_implementation(usual)
            return False
        stores = [store for layer in slots.layers for store in layer]
        self._token_bytes = sum(store.nbytes for store in stores) // (slots.count * slots.length)
        _prepack(model)
        return True

    @torch.inference_mode()
    def run(self, jobs: Sequence[Job]) -> None:
        """Run the jobs to their ends, taking them in order."""
        length = whole_blocks(max(len(job.tokens) + job.room for job in jobs))
        fitting = max(1, self._store_bytes() // (length * self._token_bytes))
        slots = Slots(min(self._most, fitting, len(jobs)), length)
        held = np.full((slots.count, length), -1)
        waiting = deque(jobs)
        running: dict[int, tuple[Job, int, int]] = {}  # each slot's job, position and token
        while waiting or running:
            running = dict(sorted(running.items()))
            batch = [(slot, job, position) for slot, (job, position, _) in running.items()]
            positions = {slot: position for slot, _, position in batch}
            tokens = [token for _, _, token in running.values()]
            free = [slot for slot in range(slots.count) if slot not in running]
            prompts = []
            while waiting and free and len(tokens) < len(running) + _PROMPT_TOKENS_A_PASS:
                job = waiting.popleft()
                prompts.append(prompt := _place(job.tokens, held, free))
                batch.append((prompt.slot, job, prompt.length - 1))
                tokens += job.tokens[prompt.shared :]
            ranked = rank(self._logits(slots, positions, prompts, tokens))
            running = {
                slot: (job, position + 1, token)
                for (slot, job, position), scores in zip(batch, ranked, strict=True)
                if (token := job.advance(scores)) is not None
            }

    def _logits(
        self, slots: Slots, running: dict[int, int], prompts: list[Prompt], tokens: list[int]
    ) -> torch.Tensor:
        """(sequences, vocabulary): for the running sequences, and then for each prompt."""
        device = self._model.device
        packed = Pass(slots, running, prompts, device)
        sizes = [1] * len(running) + [prompt.length - prompt.shared for prompt in prompts]
        output = self._model(
            input_ids=torch.tensor([tokens], device=device),
            position_ids=packed.positions[None],
            logits_to_keep=torch.tensor(list(accumulate(sizes)), device=device) - 1,
            use_cache=False,
            packed=packed,
        )
        logits: torch.Tensor = output.logits[0]
        if len(logits) != len(sizes):
            raise ValueError("the model ignores logits_to_keep")
        return logits

    def _store_bytes(self) -> int:
        if self._model.device.type == "cuda":
            torch.cuda.empty_cache()
            return int(torch.cuda.mem_get_info(self._model.device)[0]) // 2
        return max(_CPU_STORE_BYTES, int(self._model.get_memory_footprint()) // 4)


def _prepack(model: Any) -> None:
    """On a CPU, lay out bf16 weights for oneDNN once. Otherwise each product does it anew,
    which takes half the time of a pass with few sequences."""
    if model.device.type != "cpu" or model.dtype != torch.bfloat16:
        return
    for layer in model.modules():
        if type(layer) is torch.nn.Linear:
            weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight, 64)
            layer.weight = torch.nn.Parameter(weight, requires_grad=False)
            layer.forward = partial(_linear, weight, layer.bias)  # type: ignore[method-assign]


def _linear(weight: torch.Tensor, bias: torch.Tensor | None, input: torch.Tensor) -> Any:
    return torch.ops.mkldnn._linear_pointwise(input, weight, bias, "none", [], "")


def _place(tokens: list[int], held: np.ndarray[Any, Any], free: list[int]) -> Prompt:
    """Take the free slot that holds most of a prompt, and find the slot that holds most of all."""
    same = held[:, : len(tokens)] == tokens
    same[:, -1] = False  # the last token is always computed, for its logits
    shared = same.argmin(axis=1)
    slot = max(free, key=lambda slot: shared[slot])
    free.remove(slot)
    held[slot] = -1
    held[slot, : len(tokens)] = tokens
    return Prompt(slot, int(shared.argmax()), int(shared[slot]), int(shared.max()), len(tokens))
