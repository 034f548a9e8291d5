"""`vllm:`: vLLM in this process, on every GPU that the model can be split over."""

import os
from collections.abc import Mapping
from functools import cached_property
from importlib.util import find_spec
from typing import Any

from equipoise.errors import UserError
from equipoise.hub import fetching
from equipoise.llm.backend import Deliver
from equipoise.llm.chat import TEMPERATURE, TOP_K, TOP_P, draw_seed, model_source, too_long
from equipoise.llm.local.backend import InProcess
from equipoise.llm.messages import Reply, Request, Usage

_LONGEST = 16_384
_ENVIRONMENT = {
    "VLLM_HOST_IP": "127.0.0.1",  # or vLLM finds its address by a route to an outside one
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_ENABLE_V1_MULTIPROCESSING": "0",  # or the user's script needs a main guard
    "VLLM_LOGGING_STREAM": "ext://sys.stderr",
    "VLLM_LOGGING_LEVEL": "ERROR",
}


def parallel_size(gpus: int, heads: int) -> int:
    """The most GPUs that can share the attention heads evenly."""
    return max(size for size in range(1, max(gpus, 1) + 1) if heads % size == 0)


class VLLM(InProcess):
    """Steps the engine, so each reply is stored as it ends and one bad prompt fails alone."""

    def check(self) -> None:
        super().check()
        if find_spec("vllm") is None:
            raise UserError(
                "vLLM is not installed. Run `pip install '.[vllm]'` in Equipoise's folder, "
                "or use local:MODEL."
            )

    def run(self, requests: Mapping[str, Request], deliver: Deliver) -> None:
        self.check()
        engine = self._llm.llm_engine
        for key, request in requests.items():
            tokens = self._chat.tokens(request)
            if failure := too_long(len(tokens), request, engine.model_config.max_model_len):
                deliver(key, failure)
            else:
                engine.add_request(key, {"prompt_token_ids": tokens}, _sampling(request))
        while engine.has_unfinished_requests():
            for output in engine.step():
                if output.finished:
                    deliver(output.request_id, _reply(output))

    @cached_property
    def _llm(self) -> Any:
        for name, value in _ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        import torch
        import vllm
        from transformers import AutoConfig

        source = model_source(self._model)
        with fetching(self._model):
            config = AutoConfig.from_pretrained(source).get_text_config()
        gpus = torch.cuda.device_count()
        try:
            return vllm.LLM(
                source,
                enable_prefix_caching=True,
                tensor_parallel_size=parallel_size(gpus, getattr(config, "num_attention_heads", 1)),
                max_model_len=min(getattr(config, "max_position_embeddings", _LONGEST), _LONGEST),
                max_num_seqs=self._concurrency,
                enforce_eager=not gpus,
                # With free white space, a small model can fill its room with line breaks.
                structured_outputs_config={"backend": "xgrammar", "disable_any_whitespace": True},
                use_tqdm_on_load=False,
            )
        except (ValueError, RuntimeError) as error:
            cause = " ".join(str(error).split())[:300].rstrip(".")
            raise UserError(f"vLLM cannot run {self._model} ({cause}). Try local:.") from None


def _sampling(request: Request) -> Any:
    from vllm.sampling_params import RequestOutputKind, SamplingParams, StructuredOutputsParams

    return SamplingParams(
        max_tokens=request.max_tokens,
        temperature=TEMPERATURE if request.temperature is None else request.temperature,
        top_k=TOP_K,
        top_p=TOP_P,
        seed=draw_seed(request),
        structured_outputs=request.schema and StructuredOutputsParams(json=dict(request.schema)),
        output_kind=RequestOutputKind.FINAL_ONLY,
    )


def _reply(output: Any) -> Reply:
    (written,) = output.outputs
    if written.finish_reason not in ("stop", "length"):
        return Reply(finish="failed", error=f"vLLM ended it with {written.finish_reason!r}")
    return Reply(
        text=written.text,
        finish="done" if written.finish_reason == "stop" else "cut_off",
        usage=Usage(
            requests=1,
            input_tokens=len(output.prompt_token_ids),
            cache_read_tokens=output.num_cached_tokens or 0,
            output_tokens=len(written.token_ids),
        ),
    )
