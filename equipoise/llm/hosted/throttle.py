"""How many requests may be under way at once."""

import time

FIRST_PAUSE = 0.25


class Throttle:
    """Halves under a rate limit and grows back by one a round of replies, as TCP does."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.resume_at = 0.0
        self._limit = float(most)
        self._cut_at = 0.0
        self._pause = FIRST_PAUSE

    @property
    def limit(self) -> int:
        """Requests allowed at once, now."""
        return int(self._limit)

    def speed_up(self) -> None:
        """A reply came."""
        self._limit = min(self.most, self._limit + 1 / self._limit)
        self._pause = FIRST_PAUSE

    def slow_down(self, sent_at: float, wait: float | None, longest: float) -> None:
        """The server is overloaded. Requests that were sent together count as one sign of it."""
        now = time.monotonic()
        if sent_at >= self._cut_at:
            self._limit = max(1.0, self._limit / 2)
            self._cut_at = now
            if not wait:
                wait = min(self._pause, longest)
                self._pause = min(self._pause * 2, longest)
        self.resume_at = max(self.resume_at, now + (wait or 0))
