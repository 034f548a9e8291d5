"""Attention over many sequences packed into one row, with no padding.

Each sequence under way has a slot, which holds its keys and values in every layer. One pass of
the model takes the newest token of each running sequence, and then the prompts of new ones.
"""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

BLOCK = 32
"""Keys are read in whole blocks, so a sum's order does not vary with the other sequences."""


def whole_blocks(length: int) -> int:
    """`length`, rounded up to a multiple of `BLOCK`."""
    return -(-length // BLOCK) * BLOCK


@dataclass
class Slots:
    """For each layer, keys and values of shape (slots, key heads, length, head size)."""

    count: int
    length: int
    layers: list[tuple[Tensor, Tensor]] = field(default_factory=list)

    def layer(self, index: int, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        """A layer's store, made on first use to suit its (heads, tokens, head size) tensors."""
        if index == len(self.layers):
            shape = (self.count, len(key), self.length)
            keys = key.new_zeros(*shape, key.shape[-1])
            self.layers.append((keys, value.new_zeros(*shape, value.shape[-1])))
        return self.layers[index]


@dataclass(frozen=True)
class Prompt:
    """A new sequence. Its slot holds positions up to `kept` already, `donor`'s slot holds those
    up to `shared`, and the rest, up to `length`, are computed."""

    slot: int
    donor: int
    kept: int
    shared: int
    length: int


class Pass:
    """One pass through the model. `running` maps slots, ascending, to their new positions."""

    def __init__(
        self, slots: Slots, running: dict[int, int], prompts: list[Prompt], device: torch.device
    ) -> None:
        fresh = [position for one in prompts for position in range(one.shared, one.length)]
        self.positions = torch.tensor([*running.values(), *fresh], device=device)
        self._slots = slots
        self._running = torch.tensor(list(running), dtype=torch.long, device=device)
        self._prompts = prompts
        self._layer = 0
        self._masks: dict[tuple[int, int | None], Tensor] = {}
        self._neighbours: list[list[int]] = []  # first slot, number of slots, longest sequence
        for slot, position in running.items():
            if slot - 1 not in running:
                self._neighbours.append([slot, 0, 0])
            run = self._neighbours[-1]
            run[1:] = run[1] + 1, max(run[2], position + 1)

    def attend(
        self, query: Tensor, key: Tensor, value: Tensor, scale: float | None, window: int | None
    ) -> Tensor:
        """(heads, tokens, head size) in, (tokens, heads, head size) out, for the next layer."""
        keys, values = self._slots.layer(self._layer, key, value)
        self._layer += 1
        running, outputs, row = len(self._running), [], 0
        for store, new in ((keys, key), (values, value)):
            store[self._running, :, self.positions[:running]] = new[:, :running].transpose(0, 1)
        for slot, count, length in self._neighbours:
            # The query heads that share a key head stand in for a sequence's queries.
            queries = query[:, row : row + count].transpose(0, 1).unflatten(1, (len(key), -1))
            mask = self._mask(row, count, length, window, query.dtype)
            seen = slice(slot, slot + count), slice(None), slice(mask.shape[-1])
            output = scaled_dot_product_attention(
                queries, keys[seen], values[seen], mask[:, None, None], scale=scale
            )
            outputs.append(output.flatten(1, 2))
            row += count
        for one in self._prompts:
            count = one.length - one.shared
            rows, copied = slice(row, row + count), slice(one.kept, one.shared)
            for store, new in ((keys, key), (values, value)):
                store[one.slot, :, copied] = store[one.donor, :, copied]
                store[one.slot, :, one.shared : one.length] = new[:, rows]
            mask = self._mask(row, count, one.length, window, query.dtype)
            seen = slice(one.slot, one.slot + 1), slice(None), slice(mask.shape[-1])
            output = scaled_dot_product_attention(
                query[None, :, rows], keys[seen], values[seen], mask, scale=scale, enable_gqa=True
            )
            outputs.append(output[0].transpose(0, 1))
            row += count
        return torch.cat(outputs)

    def _mask(
        self, row: int, count: int, length: int, window: int | None, dtype: torch.dtype
    ) -> Tensor:
        """(count, keys): minus infinity where a token may not look. The layers share it."""
        if (row, window) not in self._masks:
            columns = torch.arange(whole_blocks(length), device=self.positions.device)
            positions = self.positions[row : row + count, None]
            hidden = (columns > positions) | (columns <= positions - (window or length))
            mask = torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, -torch.inf)
            self._masks[row, window] = mask
        return self._masks[row, window]


def packed_attention(
    module: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, *_: Any, **options: Any
) -> tuple[Tensor, None]:
    """`Pass.attend`, in the form that transformers calls."""
    scale, window = options.get("scaling"), options.get("sliding_window")
    return options["packed"].attend(query[0], key[0], value[0], scale, window)[None], None
