"""Where a hosted model is, and which key may be sent there."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from equipoise.errors import UserError

_PROVIDERS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
_PRIVATE_NAME = re.compile(r"[^.]+|.*\.(localhost|local|lan|internal|home\.arpa)")


@dataclass(frozen=True)
class Endpoint:
    """A server. Only `host` is ever shown, since a URL can hold a password."""

    url: str = field(repr=False)
    host: str
    key_variable: str
    trusted: bool
    """It is the provider, or what the environment names in its place: its key goes there."""
    private: bool
    """`--base-url` names this machine or its own network."""
    key: str = field(repr=False)

    def check_key(self) -> None:
        """Refuse a key that is missing, or that could not be sent in a header."""
        if self.trusted and not self.key:
            raise UserError(f"There is no key for {self.host}. Set {self.key_variable}.")
        if not re.fullmatch(r"[!-~]*", self.key):
            raise UserError(
                f"{self.key_variable} holds a space or an odd character. Copy it again."
            )

    def redact(self, text: str) -> str:
        """A server's words without the key, or the part of it that providers echo."""
        for secret in (self.key, urlsplit(self.url).password):
            if secret:
                text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "[key]", text)
        return re.sub(r"\bsk-[\w*.-]{8,}", "[key]", text)


def find_endpoint(provider: str, base_url: str | None) -> Endpoint:
    """The provider's own key goes to `base_url` only if that is where it would go anyway."""
    usual = os.environ.get(f"{provider.upper()}_BASE_URL") or _PROVIDERS[provider]
    url = (base_url or usual).strip().rstrip("/")
    origin = _, hostname, port = _origin(url)
    if provider == "anthropic":
        url = url.removesuffix("/v1")
    elif not urlsplit(url).path:
        url += "/v1"
    trusted = origin in (_origin(usual), _origin(_PROVIDERS[provider]))
    variable = f"{provider.upper()}_API_KEY" if trusted else "EQUIPOISE_API_KEY"
    return Endpoint(
        url=url,
        host=f"{hostname}:{port}" if port else hostname,
        key_variable=variable,
        trusted=trusted,
        private=base_url is not None and _is_private(hostname),
        key=os.environ.get(variable, "").strip(),
    )


def _origin(url: str) -> tuple[str, str, int | None]:
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and url.strip().isprintable():
            return parts.scheme, parts.hostname, parts.port
    except ValueError:
        pass
    raise UserError("The base URL is not an HTTP address. Write it like http://localhost:8000/v1.")


def _is_private(hostname: str) -> bool:
    try:
        return not ipaddress.ip_address(hostname).is_global
    except ValueError:
        return bool(_PRIVATE_NAME.fullmatch(hostname))
