"""From `--llm SPEC` and its options to an `LLM`."""

import math
from typing import Unpack

from equipoise.console import quote
from equipoise.errors import UserError
from equipoise.llm.backend import Backend
from equipoise.llm.budget import Budget
from equipoise.llm.cache import Cache
from equipoise.llm.client import LLM
from equipoise.llm.hosted.backend import Hosted
from equipoise.llm.hosted.endpoint import find_endpoint
from equipoise.llm.hosted.prices import find_price
from equipoise.llm.local.backend import Local
from equipoise.llm.local.vllm_engine import VLLM
from equipoise.llm.messages import Usage
from equipoise.llm.options import DEFAULT_LLM, DEFAULT_MAX_COST, MAX_CONCURRENCY, LLMOptions

_Model = tuple[str, str]
_HOSTED = ("anthropic", "openai")
_SHORT = {"claude": "anthropic:claude-sonnet-5-6", "local": DEFAULT_LLM}


def open_llm(spec: str = DEFAULT_LLM, *, check: bool = True, **options: Unpack[LLMOptions]) -> LLM:
    """The model that `spec` names. Nothing is loaded or paid for until a reply is needed.

    Without `check`, no server is called and a missing key or price passes: enough for an estimate.
    """
    return open_llms(spec, None, check=check, **options)[0]


def open_llms(
    spec: str, other: str | None, *, check: bool = True, **options: Unpack[LLMOptions]
) -> tuple[LLM, LLM | None]:
    """Two models under one cap, such as a writer and its judge.

    `base_url` is for the first hosted one, and for the second only if it is of the same kind.
    `price` is for those with no known price, or else those taken as free, or else the first.
    """
    models = list(dict.fromkeys(_parse(one) for one in (spec, other) if one is not None))
    hosted = [one for one in models if one[0] in _HOSTED]
    _check_options(options, hosted=bool(hosted))
    limit = options.get("max_cost")
    cache, budget = Cache(), Budget(DEFAULT_MAX_COST if limit is None else limit)
    shares = _share_options(hosted, options)
    backends: list[Backend] = []
    for kind, model in models:
        if kind in _HOSTED:
            backends.append(Hosted(kind, model, shares[kind, model], cache, budget))
        else:
            engine = Local if kind == "local" else VLLM
            backends.append(engine(kind, model, options.get("concurrency")))
    opened = [LLM(":".join(m), one, cache, budget) for m, one in zip(models, backends, strict=True)]
    if check:
        for llm in opened:
            llm.check()
    return opened[0], None if other is None else opened[-1]


def _share_options(hosted: list[_Model], options: LLMOptions) -> dict[_Model, LLMOptions]:
    """Each model's options. A cheap writer's price must not hide what a dear judge costs."""
    shares, unknown, free = {}, [], []
    for kind, model in hosted:
        url = options.get("base_url") if kind == hosted[0][0] else None
        shares[kind, model] = options | LLMOptions(base_url=url, price=None)
        price = find_price(kind, model, find_endpoint(kind, url), None)
        if price is None:
            unknown.append((kind, model))
        elif not price(Usage(output_tokens=1000)):
            free.append((kind, model))
    for one in unknown or free or hosted[:1]:
        shares[one]["price"] = options.get("price")
    return shares


def _parse(spec: str) -> _Model:
    kind, _, model = _SHORT.get(spec.strip(), spec).strip().partition(":")
    if kind not in (*_HOSTED, "local", "vllm") or not model.strip():
        raise UserError(
            f"{quote(spec)} does not name an LLM. "
            "Write local:MODEL, vllm:MODEL, openai:MODEL, anthropic:MODEL or claude."
        )
    return kind, model.strip()


def _check_options(options: LLMOptions, *, hosted: bool) -> None:
    if unknown := options.keys() - LLMOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    for name in ("base_url", "batch", "price"):
        if options.get(name) and not hosted:
            option = name.replace("_", "-")
            raise UserError(f"--{option} is for openai:MODEL or anthropic:MODEL. Name one of them.")
    amounts = [("max-cost", options.get("max_cost")), ("timeout", options.get("timeout"))]
    for name, amount in amounts + [("price", amount) for amount in options.get("price") or ()]:
        if amount is not None and not (math.isfinite(amount) and 0 <= amount <= 1e9):
            raise UserError(f"--{name} cannot be {amount}. Give a number from 0 to a billion.")
    if options.get("concurrency") not in (None, *range(1, MAX_CONCURRENCY + 1)):
        raise UserError(f"--concurrency must be from 1 to {MAX_CONCURRENCY}.")
