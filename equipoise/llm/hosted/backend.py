"""`anthropic:` and `openai:`: a model behind an HTTP API."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from equipoise.console import warn
from equipoise.errors import UserError
from equipoise.llm.backend import Backend, Deliver
from equipoise.llm.budget import Budget
from equipoise.llm.cache import Cache
from equipoise.llm.hosted.batches import Batches
from equipoise.llm.hosted.dispatcher import Dispatcher
from equipoise.llm.hosted.endpoint import find_endpoint
from equipoise.llm.hosted.prices import BATCH_DISCOUNT, find_price, most_input
from equipoise.llm.hosted.service import Service
from equipoise.llm.messages import Reply, Request, Usage
from equipoise.llm.options import DEFAULT_TIMEOUT, LLMOptions

DEFAULT_CONCURRENCY = 32


class Hosted(Backend):
    """Prices the requests, and sends them one by one or in batches."""

    def __init__(
        self, provider: str, model: str, options: LLMOptions, cache: Cache, budget: Budget
    ) -> None:
        self._provider = provider
        self._model = model
        self._options = options
        self._cache = cache
        self._budget = budget
        self._endpoint = find_endpoint(provider, options.get("base_url"))
        self._price = find_price(provider, model, self._endpoint, options.get("price"))
        self._discount = BATCH_DISCOUNT if options.get("batch") else 1.0
        self.identity = f"{provider}:{model} at {self._endpoint.url}"

    def check(self) -> None:
        self._endpoint.check_key()
        if self._price is None:
            raise UserError(
                f"The price of {self._model} at {self._endpoint.host} is not known, so spending "
                "cannot be capped. Check the name, or give --price IN OUT in dollars for a "
                "million tokens (0 0 if it is free)."
            )

    def probe(self) -> None:
        self._service.probe()

    def likely_cost(self, input_tokens: int, output_tokens: int) -> float | None:
        usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens)
        return None if self._price is None else self._cost(usage) * self._discount

    def run(self, requests: Mapping[str, Request], deliver: Deliver) -> None:
        self.check()
        batches = Batches(self._service, self._cache, requests, self._billing(deliver, batch=True))
        unsupported = self._service.unsupported
        batches.pick_up()
        if self._options.get("batch"):
            batches.submit_all(self._budget, self._most_cost)
        else:
            self._dispatcher.run(batches.waiting, self._billing(deliver, batch=False))
        if "schema" in self._service.unsupported - unsupported:
            warn(f"{self._endpoint.host} takes no schema, so replies are read as they come.")

    @cached_property
    def _service(self) -> Service:
        timeout = self._options.get("timeout") or DEFAULT_TIMEOUT
        if self._provider == "anthropic":
            from equipoise.llm.hosted.anthropic_service import AnthropicService

            return AnthropicService(self._model, self._endpoint, timeout)
        from equipoise.llm.hosted.openai_service import OpenAIService

        return OpenAIService(self._model, self._endpoint, timeout)

    @cached_property
    def _dispatcher(self) -> Dispatcher:
        most = self._options.get("concurrency") or DEFAULT_CONCURRENCY
        known = self._cache.knows(self.identity)
        return Dispatcher(self._service, self._budget, self._most_cost, most, known=known)

    def _cost(self, usage: Usage) -> float:
        assert self._price is not None
        return self._price(usage)

    def _most_cost(self, request: Request) -> float:
        """With every token of the prompt at its dearest, and a reply that fills its room."""
        tokens = most_input(request)
        room = request.max_tokens + self._service.thinking_room
        usage = Usage(input_tokens=tokens, cache_write_tokens=tokens, output_tokens=room)
        return self._cost(usage) * self._discount

    def _billing(self, deliver: Deliver, *, batch: bool) -> Deliver:
        def bill(key: str, reply: Reply) -> None:
            if not reply.cached:
                cost = self._cost(reply.usage) * (BATCH_DISCOUNT if batch else 1)
                self._budget.spend(cost)
                reply = replace(reply, usage=replace(reply.usage, cost=cost))
            deliver(key, reply)

        return bill
