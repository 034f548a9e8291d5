"""What tokens cost, and how many a text has when no tokenizer is at hand."""

import json
import math
import re
from collections.abc import Callable

import genai_prices

from equipoise.llm.hosted.endpoint import Endpoint
from equipoise.llm.messages import Request, Usage

Price = Callable[[Usage], float]

BATCH_DISCOUNT = 0.5

_NEVER_SELF_HOSTED = re.compile(r"(.*[/.])?(claude|gpt-\d|chatgpt|o\d\b|gemini)", re.IGNORECASE)
_BYTES_A_TOKEN = 4
_FRAMING_TOKENS = 10
_MOST_FRAMING_TOKENS = 600  # providers add a prompt of their own for a schema


def find_price(
    provider: str, model: str, endpoint: Endpoint, given: tuple[float, float] | None
) -> Price | None:
    """The user's price, nothing for open weights on the user's own server, or the listed one."""
    if given is None and endpoint.private and not _NEVER_SELF_HOSTED.match(model):
        given = (0, 0)
    if given is not None:
        return _flat(*given)
    for source in ({"provider_api_url": endpoint.url}, *_maker(provider, model, endpoint)):
        price = _listed(model, source)
        try:
            if price(Usage(input_tokens=1000, output_tokens=1000)) > 0:
                return price
        except LookupError:
            continue
    return None


def likely_tokens(text: str) -> int:
    """About how many tokens some English text has."""
    return math.ceil(_size(text) / _BYTES_A_TOKEN)


def likely_input(request: Request) -> int:
    """About how many tokens a request sends."""
    return likely_tokens(_text(request)) + _FRAMING_TOKENS


def most_input(request: Request) -> int:
    """A bound on the tokens that a request sends: no token is shorter than a byte."""
    return _size(_text(request)) + _MOST_FRAMING_TOKENS


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _text(request: Request) -> str:
    schema = json.dumps(request.schema) if request.schema else ""
    return request.system + request.prompt + request.start + schema


def _maker(provider: str, model: str, endpoint: Endpoint) -> list[dict[str, str]]:
    """The maker's price holds behind the user's own proxy, but not at a reseller."""
    if not (endpoint.trusted or endpoint.private):
        return []
    return [{"provider_id": "anthropic" if model.startswith("claude") else provider}]


def _flat(input_price: float, output_price: float) -> Price:
    def price(usage: Usage) -> float:
        # Writing to a prompt cache costs a quarter more. No discount for reading is assumed.
        tokens_in = usage.input_tokens + usage.cache_write_tokens / 4
        return (tokens_in * input_price + usage.output_tokens * output_price) / 1e6

    return price


def _listed(model: str, source: dict[str, str]) -> Price:
    def price(usage: Usage) -> float:
        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            cache_read_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            output_tokens=usage.output_tokens,
        )
        return float(genai_prices.calc_price(tokens, model, **source).total_price)  # type: ignore[call-overload]

    return price
