"""What a server's error means for the run."""

import re
from enum import Enum, auto

from equipoise.errors import UserError
from equipoise.llm.hosted.endpoint import Endpoint

_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|billing|usage limits", re.IGNORECASE)
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|not a valid) model|pinned to"
    r"|model\b.{0,100}\b(not found|does not exist)",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(r"(?<!took )too (long|large)|context (length|size|window)", re.IGNORECASE)
_COME_BACK = re.compile(r"(try again|retry) (in|after)", re.IGNORECASE)
_MOST_CHARACTERS = 300


class Kind(Enum):
    FATAL = auto()
    """Every request would fail in the same way."""
    MISSING = auto()
    """There is no such model, path or batch."""
    TOO_LONG = auto()
    REJECTED = auto()
    """The server will not take this request as it is."""
    BUSY = auto()
    """A rate limit or an overload."""
    UNREACHABLE = auto()
    BROKEN = auto()
    """The server failed at it, and may not next time."""
    LOST = auto()
    """It was sent and no reply came, so it may have been billed."""
    DEAD_BATCH = auto()
    """The provider took a batch, and then ran none of it."""


class Fault(Exception):
    """A failed call. Its message holds no key."""

    def __init__(self, kind: Kind, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.wait = wait

    def stop(self, endpoint: Endpoint, model: str) -> UserError:
        """The line that ends a run which cannot go on."""
        mend = {
            Kind.FATAL: "",
            Kind.MISSING: f" Check the model's name ({model}) and the base URL.",
            Kind.REJECTED: "",
            Kind.DEAD_BATCH: " Mend that, or leave out --batch.",
            Kind.UNREACHABLE: " Check that the server is running, and its address.",
        }.get(self.kind, " Run the same command again later: the replies so far are kept.")
        return UserError(f"{endpoint.host} {self}.{mend}")


def status_fault(status: int, body: object, retry_after: str, endpoint: Endpoint) -> Fault:
    """The fault behind an HTTP error."""
    said = f"answered {status} ({error_text(body, endpoint)})"
    if status == 401:
        return Fault(Kind.FATAL, f"{said}. Put the right key in {endpoint.key_variable}")
    passing = retry_after or _COME_BACK.search(str(body))
    if status == 402 or (status < 500 and _NO_CREDIT.search(str(body)) and not passing):
        return Fault(Kind.FATAL, f"{said}. Add credit to the account")
    if status == 403:
        return Fault(Kind.FATAL, f"{said}. Check what the key in {endpoint.key_variable} may use")
    if status in (404, 405, 501) or (status < 429 and _NO_MODEL.search(str(body))):
        return Fault(Kind.MISSING, said)
    if status == 413 or _TOO_LONG.search(said):
        return Fault(Kind.TOO_LONG, said)
    wait = float(retry_after) if re.fullmatch(r"\d{1,9}(\.\d+)?", retry_after) else None
    if status in (429, 503, 529):
        return Fault(Kind.BUSY, said, wait)
    return Fault(Kind.BROKEN if status >= 500 or status in (408, 409) else Kind.REJECTED, said)


def error_text(body: object, endpoint: Endpoint) -> str:
    """The message in an error's body: one short line, with no key."""
    while isinstance(body, dict):
        inner = body.get("error") or body.get("message") or body.get("detail")
        body = inner or str(body)
    text = " ".join(endpoint.redact(str(body or "no reason given")).split())
    return "".join(filter(str.isprintable, text))[:_MOST_CHARACTERS].rstrip(".")
