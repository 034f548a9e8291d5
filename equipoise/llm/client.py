"""One interface to every back end: requests in, replies out, through the cache and the cap."""

from collections.abc import Sequence

from equipoise.console import progress, warn
from equipoise.errors import UserError
from equipoise.llm.backend import Backend
from equipoise.llm.budget import Budget
from equipoise.llm.cache import Cache, request_key
from equipoise.llm.hosted.prices import likely_input
from equipoise.llm.messages import Estimate, Reply, Request, Usage, dollars


class LLM:
    """A language model. Get one from `open_llm`."""

    def __init__(self, name: str, backend: Backend, cache: Cache, budget: Budget) -> None:
        self.name = name
        """Its spec, in full: what rows record as their generator or labeller."""
        self.steered = backend.steered
        """Whether it follows `start`, `one_sentence` and `choices`, and so takes no schema."""
        self.max_cost = budget.limit
        self.usage = Usage()
        """What has been sent to it since it was opened."""
        self.reused = Usage()
        """What the replies that came from the cache took at the time."""
        self.capped = False
        """Whether a request has gone unsent because of the cap."""
        self._backend = backend
        self._cache = cache
        self._budget = budget

    def check(self) -> None:
        """Raise `UserError` now for a key, price, server, model or cache that would stop a run.

        A model that has replied before is not probed, so a run from the cache needs no server.
        """
        self._backend.check()
        if not self._cache.knows(self._backend.identity):
            self._backend.probe()

    def complete(self, requests: Sequence[Request], description: str = "Asking") -> list[Reply]:
        """A reply for each request, in their order. Only those not in the cache are sent.

        A request that fails is a reply that says so. What would fail them all, such as a wrong
        key, raises `UserError`, and the replies so far stay in the cache.
        """
        keys = self._keys(requests)
        with self._cache.turn(keys):
            replies = self._cache.replies(keys)
            self.reused = sum((reply.usage for reply in replies.values()), self.reused)
            pairs = zip(keys, requests, strict=True)
            if missing := {key: one for key, one in pairs if key not in replies}:
                replies |= self._ask(missing, description)
                self._report([replies.get(key) for key in missing])
        return [replies.get(key) or Reply(finish="capped") for key in keys]

    def estimate(self, requests: Sequence[Request], output_tokens: int) -> Estimate:
        """What `complete` would take if each reply had about `output_tokens`. Makes no call."""
        distinct = dict(zip(self._keys(requests), requests, strict=True))
        cached = self._cache.replies(distinct) if self._cache.path.exists() else {}
        sizes = [likely_input(one) for key, one in distinct.items() if key not in cached]
        each = self._backend.likely_cost(sum(sizes) // max(len(sizes), 1), output_tokens)
        return Estimate(
            requests=len(sizes),
            cached=len(cached),
            input_tokens=sum(sizes),
            output_tokens=output_tokens * len(sizes),
            cost=None if each is None else each * len(sizes),
        )

    def _keys(self, requests: Sequence[Request]) -> list[str]:
        return [request_key(self._backend.identity, request) for request in requests]

    def _ask(self, requests: dict[str, Request], description: str) -> dict[str, Reply]:
        replies: dict[str, Reply] = {}
        with progress(total=len(requests), description=description, unit=" replies") as bar:

            def deliver(key: str, reply: Reply) -> None:
                if reply.cached:
                    self.reused += reply.usage
                elif reply.usage.requests:
                    self._cache.store(key, reply)
                    if not self.usage.requests:
                        self._cache.remember(self._backend.identity)
                    self.usage += reply.usage
                if key in requests:
                    replies[key] = reply
                    bar.update()

            self._backend.run(requests, deliver)
        return replies

    def _report(self, replies: list[Reply | None]) -> None:
        errors = [reply.error for reply in replies if reply and reply.finish == "failed"]
        if errors and not self.usage.requests + self.reused.requests:
            raise UserError(f"No request to {self.name} succeeded: {errors[0]}.")
        if errors:
            warn(f"{len(errors):,} of {len(replies):,} requests failed. The first: {errors[0]}.")
        unsent = sum(reply is None for reply in replies)
        if unsent and not self.capped:
            warn(
                f"{unsent:,} requests were not sent: {dollars(self._budget.spent)} is spent, and "
                f"they could pass the cap of {dollars(self.max_cost)}. "
                "The cap is for each run, so run again to go on, or raise --max-cost. "
                "Nothing is paid for twice."
            )
        self.capped |= bool(unsent)
