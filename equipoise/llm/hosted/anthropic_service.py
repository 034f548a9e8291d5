"""Claude, and servers that speak its Messages API."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import takewhile
from typing import Any, ClassVar

import anthropic
from anthropic.types import Message

from equipoise.llm.cache import Submission
from equipoise.llm.hosted.endpoint import Endpoint
from equipoise.llm.hosted.faults import Fault, Kind, error_text
from equipoise.llm.hosted.service import CLOCK_SKEW, Body, Service
from equipoise.llm.messages import Finish, Reply, Request, Usage

_FINISH: dict[str | None, Finish] = {
    "max_tokens": "cut_off",
    "model_context_window_exceeded": "cut_off",
    "refusal": "refused",
    "schema_enforcement_failed": "failed",
}


class AnthropicService(Service):
    """Claude takes no temperature and no seed: its variety comes from the prompts."""

    sdk: ClassVar = anthropic
    optional: ClassVar = {
        "schema": r"output_config(?!\.effort)|json.schema|output format",
        "effort": "effort",
    }

    def __init__(self, model: str, endpoint: Endpoint, timeout: float) -> None:
        super().__init__(model, endpoint, timeout)
        generation = re.search(r"claude-[a-z]+-(\d+)", model)
        if generation and int(generation[1]) >= 5:
            self.thinking_room = 2000

    @cached_property
    def _client(self) -> anthropic.Anthropic:
        return anthropic.Anthropic(**self._client_options(), open_telemetry=False)

    def send(self, request: Request) -> Reply:
        return _reply(self._client.messages.create(**self._body(request)))

    def submit(self, requests: Mapping[str, Request], tag: str) -> str:
        lines: Any = [{"custom_id": k, "params": self._body(v)} for k, v in requests.items()]
        return self._client.messages.batches.create(requests=lines).id

    def candidates(self, batch: Submission) -> list[str]:
        """A Message Batch takes no tag, so go by its age and size. Its results settle it."""
        newest_first = self._client.messages.batches.list(limit=100)
        since = batch.created - CLOCK_SKEW
        return [
            found.id
            for found in takewhile(lambda found: found.created_at.timestamp() > since, newest_first)
            if sum(count for _, count in found.request_counts) == len(batch.keys)
        ]

    def poll(self, id: str) -> tuple[bool, int]:
        batch = self._client.messages.batches.retrieve(id)
        if batch.archived_at:
            raise Fault(Kind.MISSING, "has archived the batch")
        done = sum(count for state, count in batch.request_counts if state != "processing")
        return batch.processing_status == "ended", done

    def results(self, id: str) -> Iterator[tuple[str, Reply]]:
        for line in self._client.messages.batches.results(id):
            result = line.result
            if result.type == "succeeded":
                yield line.custom_id, _reply(result.message)
            else:
                cause = result.error.to_dict() if result.type == "errored" else result.type
                yield line.custom_id, Reply(finish="failed", error=error_text(cause, self.endpoint))

    def _body(self, request: Request) -> Body:
        body: Body = {
            "model": self.model,
            "max_tokens": request.max_tokens + self.thinking_room,
            "messages": [{"role": "user", "content": request.prompt}],
        }
        if request.system:
            mark = {"type": "ephemeral"}
            body["system"] = [{"type": "text", "text": request.system, "cache_control": mark}]
        config: Body = {}
        if request.schema and "schema" not in self.unsupported:
            config["format"] = {"type": "json_schema", "schema": request.schema}
        if self.thinking_room and "effort" not in self.unsupported:
            config["effort"] = "low"
        return body | ({"output_config": config} if config else {})


def _reply(message: Message) -> Reply:
    used = message.usage
    read, written = used.cache_read_input_tokens or 0, used.cache_creation_input_tokens or 0
    finish = _FINISH.get(message.stop_reason, "done")
    text = "".join(block.text for block in message.content if block.type == "text")
    return Reply(
        text=text if finish in ("done", "cut_off") else "",
        finish=finish,
        error="the reply did not fit the schema" if finish == "failed" else "",
        usage=Usage(
            requests=1,
            input_tokens=used.input_tokens + read + written,
            cache_read_tokens=read,
            cache_write_tokens=written,
            output_tokens=used.output_tokens,
        ),
    )
