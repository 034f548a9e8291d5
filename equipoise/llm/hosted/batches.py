"""The providers' batch APIs, with no batch ever submitted twice.

A batch is written down before it is sent. If the process dies before the provider's answer is
stored, the next run finds the batch in the provider's own list.
"""

import math
import time
from collections.abc import Callable, Mapping
from itertools import count, islice
from typing import TypeVar

from equipoise.console import note, warn
from equipoise.errors import UserError
from equipoise.llm.backend import Deliver
from equipoise.llm.budget import Budget
from equipoise.llm.cache import Cache, Submission
from equipoise.llm.hosted.faults import Fault, Kind
from equipoise.llm.hosted.service import Service, tidy
from equipoise.llm.messages import Reply, Request

MOST_REQUESTS = 10_000
"""In one batch, which keeps it far below both providers' limits on count and size."""
FIRST_WAIT = 0.5
_LONGEST_WAIT = 60.0
_TRIES = 8
_MOST_TURNS = 5
_PASSING = (Kind.BUSY, Kind.BROKEN, Kind.LOST, Kind.UNREACHABLE)

Result = TypeVar("Result")


class Batches:
    """One call's requests on their way through batches. `waiting` shrinks as replies come."""

    def __init__(
        self, service: Service, cache: Cache, requests: Mapping[str, Request], deliver: Deliver
    ) -> None:
        self.waiting = dict(requests)
        self._service = service
        self._cache = cache
        self._deliver = deliver

    def pick_up(self, *, just_sent: bool = False) -> None:
        """Wait for each batch that holds a waiting request, and deliver all its replies.

        An old batch that the provider no longer has is given up. One that was `just_sent` is not,
        or a server that finds none of its batches would be sent new ones without end.
        """
        try:
            for batch in self._open():
                self._collect(batch, just_sent)
        except Fault as fault:
            raise fault.stop(self._service.endpoint, self._service.model) from None
        for key, reply in self._cache.replies(self.waiting).items():  # another process's work
            self._take(key, reply)

    def submit_all(self, budget: Budget, most_cost: Callable[[Request], float]) -> None:
        """Submit as much as the cap allows, and then what the money left over allows.

        Each batch can take hours, so it stops once the rest would take many more of them.
        """
        failures, asked = 0, len(self.waiting)
        while self.waiting:
            held: dict[str, float] = {}
            for key, request in self.waiting.items():
                if not budget.hold(cost := most_cost(request)):
                    break
                held[key] = cost
            waiting = len(self.waiting)
            if not held or (waiting < asked and len(held) * _MOST_TURNS < waiting):
                budget.release(sum(held.values()))
                return
            if len(held) < waiting:
                enough = budget.spent + sum(map(most_cost, self.waiting.values()))
                note(
                    f"The cap lets {len(held):,} of {waiting:,} requests go now, since each counts "
                    f"at its dearest. With --max-cost {math.ceil(enough)} all would go at once."
                )
            try:
                self._submit(list(held))
            except Fault as fault:
                failures += 1
                if fault.kind not in _PASSING or fault.kind is Kind.UNREACHABLE or failures > 3:
                    raise fault.stop(self._service.endpoint, self._service.model) from None
                time.sleep(min(fault.wait or FIRST_WAIT * 4**failures, _LONGEST_WAIT))
            finally:
                budget.release(sum(held.values()))
            self.pick_up(just_sent=True)

    def _open(self) -> list[Submission]:
        with self._cache.lock():
            batches = self._cache.submissions()
        return [batch for batch in batches if not self.waiting.keys().isdisjoint(batch.keys)]

    def _submit(self, keys: list[str]) -> None:
        with self._cache.lock():
            if self._open() or self._cache.replies(keys):
                return
            rest = iter(keys)
            while part := {key: self.waiting[key] for key in islice(rest, MOST_REQUESTS)}:
                batch = self._cache.announce(list(part))
                try:
                    with self._service.faults():
                        self._cache.confirm(batch, self._service.submit(part, batch.tag))
                except Fault as fault:
                    if fault.kind not in (Kind.LOST, Kind.BROKEN):
                        self._cache.forget(batch)
                    if fault.kind is Kind.MISSING:
                        host = self._service.endpoint.host
                        raise UserError(f"{host} has no batch API. Leave out --batch.") from None
                    raise

    def _collect(self, batch: Submission, just_sent: bool) -> None:
        if batch.id is not None:
            ids = [batch.id]
        else:
            known = {other.id for other in self._cache.submissions()}
            found = self._insist(lambda: self._service.candidates(batch))
            ids = [id for id in found if id not in known]
        for id in ids:
            note(
                f"Waiting for batch {id} ({len(batch.keys):,} requests). It can take a day; "
                "if you stop, the same command picks it up."
            )
            try:
                replies = self._fetch(id, len(batch.keys))
            except Fault as fault:
                if fault.kind is Kind.MISSING and not just_sent:
                    warn(f"{self._service.endpoint.host} no longer has batch {id}.")
                    continue
                if fault.kind is Kind.DEAD_BATCH:
                    self._cache.forget(batch)
                raise
            if batch.id is not None or not replies.keys().isdisjoint(batch.keys):
                self._take_all(batch, replies)
                break
        self._cache.forget(batch)

    def _fetch(self, id: str, size: int) -> dict[str, Reply]:
        wait, shown = FIRST_WAIT, 0
        while True:
            ended, done = self._insist(lambda: self._service.poll(id))
            if ended:
                return self._insist(lambda: dict(self._service.results(id)))
            if done > shown:
                note(f"{done:,} of {size:,} done.")
            time.sleep(wait)
            wait, shown = min(wait * 1.5, _LONGEST_WAIT), done

    def _take_all(self, batch: Submission, replies: Mapping[str, Reply]) -> None:
        """Replies that this run did not ask for are paid for too, so they go to the cache."""
        if self._may_do_without(replies):
            return
        missing = Reply(finish="failed", error="the batch ended without this request")
        stored = self._cache.replies(batch.keys)
        for key in batch.keys:
            request = self.waiting.get(key, Request(prompt=""))
            reply = stored.get(key) or tidy(request, replies.get(key, missing))
            if key in self.waiting or not reply.cached:
                self._take(key, reply)

    def _may_do_without(self, replies: Mapping[str, Reply]) -> bool:
        """Whether a whole batch failed, unbilled, for a part that the next can leave out."""
        if not replies or any(reply.usage.requests for reply in replies.values()):
            return False
        left_out = self._service.unsupported
        return not self._service.give_up(next(iter(replies.values())).error) <= left_out

    def _take(self, key: str, reply: Reply) -> None:
        self._deliver(key, reply)
        self.waiting.pop(key, None)

    def _insist(self, call: Callable[[], Result]) -> Result:
        """Make a call that is safe to repeat, through a passing outage."""
        for attempt in count(1):
            try:
                with self._service.faults():
                    return call()
            except Fault as fault:
                if fault.kind not in _PASSING or attempt == _TRIES:
                    raise
                time.sleep(min(fault.wait or FIRST_WAIT * 2**attempt, _LONGEST_WAIT))
        raise AssertionError("unreachable")
