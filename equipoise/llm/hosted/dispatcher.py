"""Many requests to a server at once, within its rate limit and the spending cap."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from equipoise.console import note
from equipoise.llm.backend import Deliver
from equipoise.llm.budget import Budget
from equipoise.llm.hosted import throttle
from equipoise.llm.hosted.faults import Fault, Kind
from equipoise.llm.hosted.service import Service
from equipoise.llm.messages import Reply, Request

ATTEMPTS = 4
PATIENCE = 120.0
"""Seconds of nothing but errors after which a run stops."""
_FIRST_ALONE = 5.0
"""Seconds for which the first request goes alone, to try the key and fill the prompt cache."""
_TICK = 0.05
_FINAL = (Kind.FATAL, Kind.MISSING)


@dataclass(eq=False)
class _Call:
    key: str
    request: Request
    held: float = 0.0
    sent_at: float = 0.0
    failures: int = 0
    retry_at: float = 0.0


class Dispatcher:
    """Threads make the calls. All else happens in the caller's thread, so nothing needs a lock."""

    def __init__(
        self,
        service: Service,
        budget: Budget,
        most_cost: Callable[[Request], float],
        most: int,
        *,
        known: bool,
    ) -> None:
        """`known` says that the model has replied in an earlier run."""
        self._known = known
        self._service = service
        self._budget = budget
        self._most_cost = most_cost
        self._throttle = throttle.Throttle(most)
        self._proven = False

    def run(self, requests: Mapping[str, Request], deliver: Deliver) -> None:
        """Deliver a reply for each request that fits under the cap."""
        self._deliver = deliver
        self._fresh = deque(_Call(key, request) for key, request in requests.items())
        self._retries: list[_Call] = []
        self._calls: queue.SimpleQueue[_Call | None] = queue.SimpleQueue()
        self._outcomes: queue.SimpleQueue[tuple[_Call, Reply | Exception]] = queue.SimpleQueue()
        self._running = self._threads = self._faults_in_a_row = 0
        self._started = self._failing_since = time.monotonic()
        try:
            while (self._fresh or self._retries or self._running) and self._fill():
                try:
                    self._settle(*self._outcomes.get(timeout=_TICK))
                except queue.Empty:
                    continue
        except KeyboardInterrupt:
            note("Waiting for the replies that are paid for already. Ctrl-C again leaves them.")
            raise
        finally:
            for _ in range(self._threads):
                self._calls.put(None)
            self._drain()

    def _fill(self) -> bool:
        """Send what may be sent now. False once the cap lets nothing more through."""
        now = time.monotonic()
        alone = not self._proven and now < self._started + _FIRST_ALONE
        while self._running < (1 if alone else self._throttle.limit):
            retry = next((call for call in self._retries if call.retry_at <= now), None)
            call = retry or (self._fresh[0] if self._fresh else None)
            if call is None or now < self._throttle.resume_at:
                break
            call.held = self._most_cost(call.request)
            if not self._budget.hold(call.held):
                return self._running > 0
            (self._retries if retry else self._fresh).remove(call)
            call.sent_at = now
            self._running += 1
            self._calls.put(call)
            if self._threads < self._running:
                self._threads += 1
                queues = self._calls, self._outcomes
                threading.Thread(target=_work, args=(self._service, *queues), daemon=True).start()
        return True

    def _settle(self, call: _Call, outcome: Reply | Exception) -> None:
        self._running -= 1
        self._budget.release(call.held)
        if isinstance(outcome, Reply):
            self._deliver(call.key, outcome)
            self._proven = True
            self._faults_in_a_row = 0
            self._throttle.speed_up()
        elif isinstance(outcome, Fault):
            self._recover(call, outcome)
        else:
            raise outcome

    def _recover(self, call: _Call, fault: Fault) -> None:
        """Fail the request, try it again later, or stop the run."""
        if fault.kind is Kind.LOST:
            self._budget.spend(call.held)
        if fault.kind in (Kind.REJECTED, Kind.TOO_LONG):
            return self._fail(call, fault)
        now = time.monotonic()
        if not self._faults_in_a_row:
            self._failing_since = now
        self._faults_in_a_row += 1
        if fault.kind is not Kind.BUSY:
            call.failures += 1
        if self._is_hopeless(call, fault, now):
            raise fault.stop(self._service.endpoint, self._service.model) from None
        if fault.kind is Kind.BUSY:
            self._throttle.slow_down(call.sent_at, fault.wait, longest=30)
        elif self._faults_in_a_row >= 3 or now - call.sent_at >= self._service.timeout:
            self._throttle.slow_down(call.sent_at, None, longest=4 * throttle.FIRST_PAUSE)
        if call.failures == ATTEMPTS:
            return self._fail(call, fault)
        call.retry_at = now + throttle.FIRST_PAUSE * (2**call.failures - 1)
        return self._retries.append(call)

    def _is_hopeless(self, call: _Call, fault: Fault, now: float) -> bool:
        if fault.kind is Kind.UNREACHABLE:
            return call.failures == ATTEMPTS or not self._proven
        if call.failures == ATTEMPTS and not (self._known or self._proven):
            return True
        stalled = now + (fault.wait or 0) - self._failing_since > PATIENCE
        stalled &= fault.kind is Kind.BUSY or bool(self._fresh)
        return stalled or fault.kind in _FINAL

    def _fail(self, call: _Call, fault: Fault) -> None:
        error = f"{self._service.endpoint.host} {fault}"
        self._deliver(call.key, Reply(finish="failed", error=error))

    def _drain(self) -> None:
        """When a run stops early, keep the replies that are on their way: they will be billed."""
        while self._running:
            call, outcome = self._outcomes.get()
            self._running -= 1
            self._budget.release(call.held)
            if isinstance(outcome, Reply):
                self._deliver(call.key, outcome)


def _work(
    service: Service,
    calls: "queue.SimpleQueue[_Call | None]",
    outcomes: "queue.SimpleQueue[tuple[_Call, Reply | Exception]]",
) -> None:
    while call := calls.get():
        try:
            outcomes.put((call, service.answer(call.request)))
        except Exception as error:
            outcomes.put((call, error))
