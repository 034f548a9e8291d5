"""What the two providers' protocols have in common."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from types import ModuleType
from typing import Any, ClassVar

import httpx2

from equipoise.llm.cache import Submission
from equipoise.llm.hosted.endpoint import Endpoint
from equipoise.llm.hosted.faults import Fault, Kind, error_text, status_fault
from equipoise.llm.hosted.prices import likely_input, likely_tokens
from equipoise.llm.messages import Reply, Request, Usage

Body = dict[str, Any]

CLOCK_SKEW = 3600
"""Seconds by which this machine's clock may be ahead of the provider's."""

_CONNECT_SECONDS = 10
_THINKING = re.compile(r"\A(?!\s*[{\[`]).*?</think>\s*|\A\s*<think>.*", re.DOTALL)


class Service(ABC):
    """One provider's SDK. Every call belongs inside `faults()`."""

    sdk: ClassVar[ModuleType]
    optional: ClassVar[Mapping[str, str]]
    """What a request can do without, and the pattern of a server's complaint about it."""
    thinking_room = 0
    """Tokens allowed for thinking, which is billed as output."""

    def __init__(self, model: str, endpoint: Endpoint, timeout: float) -> None:
        self.model = model
        self.endpoint = endpoint
        self.timeout = timeout
        self.unsupported: frozenset[str] = frozenset()

    @property
    @abstractmethod
    def _client(self) -> Any:
        """The SDK's client."""

    @abstractmethod
    def send(self, request: Request) -> Reply:
        """Make one call and wait for its reply."""

    @abstractmethod
    def submit(self, requests: Mapping[str, Request], tag: str) -> str:
        """Start a batch and return its id."""

    @abstractmethod
    def candidates(self, batch: Submission) -> list[str]:
        """The provider's batches that may be this one, whose id never came back."""

    @abstractmethod
    def poll(self, id: str) -> tuple[bool, int]:
        """Whether a batch has ended, and how many of its requests have."""

    @abstractmethod
    def results(self, id: str) -> Iterator[tuple[str, Reply]]:
        """The replies of a batch that has ended, with their keys, in any order."""

    def probe(self) -> None:
        """Ask after the model, for nothing. Only a plain no counts: not every server or key can."""
        try:
            with self.faults():
                self._client.models.retrieve(
                    self.model, timeout=min(self.timeout, _CONNECT_SECONDS)
                )
        except Fault as fault:
            said = str(fault)
            wrong_key = said.startswith("answered 401") and "scope" not in said
            named = re.search(rf"(?<![\w/]){re.escape(self.model)}(?!\w)", said.partition("(")[2])
            no_model = fault.kind is Kind.MISSING and named
            if wrong_key or no_model or fault.kind is Kind.UNREACHABLE:
                raise fault.stop(self.endpoint, self.model) from None

    def answer(self, request: Request) -> Reply:
        """`send`, and again without whatever the server says it does not support."""
        while True:
            left_out = self.unsupported
            try:
                with self.faults():
                    return tidy(request, self.send(request))
            except Fault as fault:
                if fault.kind is not Kind.REJECTED or self.give_up(str(fault)) <= left_out:
                    raise

    def give_up(self, complaint: str) -> frozenset[str]:
        """Leave out from now on the optional parts that a complaint names, and return them."""
        named = frozenset(k for k, v in self.optional.items() if re.search(v, complaint, re.I))
        self.unsupported |= named
        return named

    @contextmanager
    def faults(self) -> Iterator[None]:
        """Turn the SDK's errors, which carry the key in their request, into a `Fault`."""
        try:
            yield
        except self.sdk.APIStatusError as error:
            wait = error.response.headers.get("retry-after", "")
            raise status_fault(error.status_code, error.body, wait, self.endpoint) from None
        except self.sdk.APIConnectionError as error:
            cause = error_text(error.__cause__, self.endpoint)
            if type(error.__cause__).__name__.startswith(("Connect", "Proxy")):
                raise Fault(Kind.UNREACHABLE, f"cannot be reached ({cause})") from None
            if isinstance(error, self.sdk.APITimeoutError):
                raise Fault(Kind.LOST, f"did not reply in {self.timeout:g} s (--timeout)") from None
            raise Fault(Kind.LOST, f"dropped the connection ({cause})") from None
        except httpx2.HTTPError as error:  # while a batch's results stream in
            cause = error_text(error, self.endpoint)
            raise Fault(Kind.LOST, f"dropped the connection ({cause})") from None
        except (AttributeError, LookupError, TypeError, ValueError):
            raise Fault(
                Kind.LOST, "sent something that is not a reply (check --base-url)"
            ) from None

    def _client_options(self, *account_headers: str) -> dict[str, Any]:
        """Retries are ours, and what belongs to the user's account goes to the provider alone."""
        custom = os.environ.get(f"{self.sdk.__name__.upper()}_CUSTOM_HEADERS", "").splitlines()
        names = [*account_headers, *(line.partition(":")[0].strip() for line in custom)]
        headers: dict[str, Any] = dict.fromkeys(names, self.sdk.omit)
        key = self.endpoint.key or "none"
        return {
            "api_key": key,
            "base_url": self.endpoint.url,
            "max_retries": 0,
            "timeout": self.sdk.Timeout(self.timeout, connect=_CONNECT_SECONDS),
            "default_headers": (
                None if self.endpoint.trusted else headers | {"Authorization": f"Bearer {key}"}
            ),
            "http_client": self.sdk.DefaultHttpxClient(trust_env=not self.endpoint.private),
        }


def tidy(request: Request, reply: Reply) -> Reply:
    """Drop thinking and half characters, and never take silence about tokens to mean none."""
    usage = reply.usage
    if usage.requests and not usage.input_tokens:
        tokens = likely_input(request), likely_tokens(reply.text)
        usage = Usage(requests=1, input_tokens=tokens[0], output_tokens=tokens[1])
    text = _THINKING.sub("", reply.text, count=1).encode(errors="replace").decode()
    return replace(reply, text=text, usage=usage)
