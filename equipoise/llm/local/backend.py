"""`local:`: a transformers model in this process."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from equipoise.errors import UserError
from equipoise.llm.backend import Backend, Deliver
from equipoise.llm.chat import Chat, model_identity, model_source
from equipoise.llm.messages import Request

if TYPE_CHECKING:
    from equipoise.llm.local.decoder import Decoder


class InProcess(Backend):
    """PyTorch and the model are loaded only when a reply is not in the cache."""

    def __init__(self, kind: str, model: str, concurrency: int | None) -> None:
        self._model = model
        self._concurrency = concurrency
        self.identity = f"{kind}:{model_identity(model)}"

    def check(self) -> None:
        model_source(self._model)

    def probe(self) -> None:
        """The tokenizer is small, and shows that the model is there and can chat."""
        _ = self._chat

    @cached_property
    def _chat(self) -> Chat:
        return Chat(self._model)


class Local(InProcess):
    """transformers, on the best device there is."""

    steered = True

    def run(self, requests: Mapping[str, Request], deliver: Deliver) -> None:
        import torch

        try:
            self._decoder.run(requests, deliver)
        except torch.OutOfMemoryError:
            raise UserError(
                f"{self._model} does not fit in the GPU's memory. "
                "Lower --concurrency, or use a smaller model."
            ) from None

    @cached_property
    def _decoder(self) -> "Decoder":
        from equipoise.llm.local.decoder import Decoder

        return Decoder(self._model, self._chat, self._concurrency)
