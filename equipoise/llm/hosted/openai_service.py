"""OpenAI, and the servers that speak its Chat Completions API: vLLM, llama.cpp, Ollama."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import takewhile
from typing import Any, ClassVar, Final

import openai

from equipoise.llm.cache import Submission
from equipoise.llm.hosted.endpoint import Endpoint
from equipoise.llm.hosted.faults import Fault, Kind, error_text
from equipoise.llm.hosted.service import CLOCK_SKEW, Body, Service
from equipoise.llm.messages import Finish, Reply, Request, Usage

_CHAT: Final = "/v1/chat/completions"
_FINISH: dict[str | None, Finish] = {
    "content_filter": "refused",
    **dict.fromkeys(("length", "abort", "error", "repetition"), "cut_off"),
}
_REASONING = re.compile(r"gpt-(?![34])|\bo\d\b|claude|gemini|reason|thinking|-r1\b", re.IGNORECASE)


class OpenAIService(Service):
    """OpenAI gets only what every one of its models takes. Other servers get sampling too."""

    sdk: ClassVar = openai
    optional: ClassVar = {
        "schema": r"response.format|json.schema|structured output",
        "length": r"max_(completion_)?tokens",
        "seed": r"\bseed\b",
        "temperature": r"temperature",
        "thinking": r"chat_template_kwargs",
    }

    def __init__(self, model: str, endpoint: Endpoint, timeout: float) -> None:
        super().__init__(model, endpoint, timeout)
        self._official = endpoint.trusted and not endpoint.private
        if _REASONING.search(model):
            self.thinking_room = 4000

    @cached_property
    def _client(self) -> openai.OpenAI:
        return openai.OpenAI(**self._client_options("OpenAI-Organization", "OpenAI-Project"))

    def send(self, request: Request) -> Reply:
        body = self._body(request)
        return _reply(self._client.post("/chat/completions", body=body, cast_to=object))

    def submit(self, requests: Mapping[str, Request], tag: str) -> str:
        lines = (
            json.dumps({"custom_id": key, "method": "POST", "url": _CHAT, "body": self._body(one)})
            for key, one in requests.items()
        )
        content = "".join(f"{line}\n" for line in lines).encode()
        file = self._client.files.create(file=("requests.jsonl", content), purpose="batch")
        return self._client.batches.create(
            input_file_id=file.id,
            endpoint=_CHAT,
            completion_window="24h",
            metadata={"equipoise": tag},
        ).id

    def candidates(self, batch: Submission) -> list[str]:
        newest_first = self._client.batches.list(limit=100)
        since = batch.created - CLOCK_SKEW
        recent = takewhile(lambda found: found.created_at > since, newest_first)
        return [one.id for one in recent if (one.metadata or {}).get("equipoise") == batch.tag]

    def poll(self, id: str) -> tuple[bool, int]:
        batch = self._client.batches.retrieve(id)
        if batch.status == "failed":
            errors = (batch.errors and batch.errors.data) or []
            cause = error_text(errors[0].message if errors else "", self.endpoint)
            raise Fault(Kind.DEAD_BATCH, f"would not run the batch ({cause})")
        counts = batch.request_counts
        done = counts.completed + counts.failed if counts else 0
        return batch.status in ("completed", "expired", "cancelled"), done

    def results(self, id: str) -> Iterator[tuple[str, Reply]]:
        batch = self._client.batches.retrieve(id)
        for file in filter(None, (batch.output_file_id, batch.error_file_id)):
            for line in filter(None, self._client.files.content(file).content.splitlines()):
                result = json.loads(line)
                response = result.get("response") or {}
                if response.get("status_code") == 200:
                    yield result["custom_id"], _reply(response["body"])
                else:
                    cause = error_text(result.get("error") or response.get("body"), self.endpoint)
                    yield result["custom_id"], Reply(finish="failed", error=cause)

    def _body(self, request: Request) -> Body:
        # OpenAI's newer models refuse the older name of the limit, and some servers know only it.
        newer = self._official != ("length" in self.unsupported)
        limit = "max_completion_tokens" if newer else "max_tokens"
        room = request.max_tokens + self.thinking_room
        body: Body = {"model": self.model, "messages": request.messages(), limit: room}
        extras: dict[str, Body] = {}
        if request.schema:
            schema = {"name": "reply", "schema": request.schema, "strict": True}
            extras["schema"] = {"response_format": {"type": "json_schema", "json_schema": schema}}
        if not self._official:
            extras["seed"] = {"seed": request.seed % 2**31}
            if request.temperature is not None:
                extras["temperature"] = {"temperature": request.temperature}
        if self.endpoint.private and not self.thinking_room:
            extras["thinking"] = {"chat_template_kwargs": {"enable_thinking": False}}
        for name, fields in extras.items():
            if name not in self.unsupported:
                body |= fields
        return body


def _reply(completion: Any) -> Reply:
    choice = completion["choices"][0]
    message = choice["message"]
    finish = (
        "refused" if message.get("refusal") else _FINISH.get(choice.get("finish_reason"), "done")
    )
    used = completion.get("usage") or {}
    details = used.get("prompt_tokens_details") or {}
    return Reply(
        text="" if finish == "refused" else message.get("content") or "",
        finish=finish,
        usage=Usage(
            requests=1,
            input_tokens=used.get("prompt_tokens") or 0,
            cache_read_tokens=details.get("cached_tokens") or 0,
            cache_write_tokens=details.get("cache_write_tokens") or 0,
            output_tokens=used.get("completion_tokens") or 0,
        ),
    )
