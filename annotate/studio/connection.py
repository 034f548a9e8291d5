"""A connection to a Label Studio server, whose failures are one line and never hold the token."""

import os
from typing import Any, Self, TypedDict
from urllib.parse import urlsplit

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError

from annotate.server.account import data_folder, is_running, read_account
from equipoise.console import quote
from equipoise.errors import UserError

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class Access(TypedDict, total=False):
    """Where the server is, and a personal access token or a legacy token for it."""

    url: str | None
    token: str | None


class Studio:
    """The JSON API of one server. The SDK keeps the token fresh; no request is ever repeated."""

    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        self.url, token = _find_server(url, token)
        self._http = httpx.Client(
            base_url=self.url,
            timeout=httpx.Timeout(300, connect=10),
            trust_env=urlsplit(self.url).hostname not in _LOOPBACK,
        )
        self._token = token
        self._sdk: LabelStudio | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._http.close()

    def get(self, path: str, **query: Any) -> Any:
        """What the server answers to a question."""
        return self.send("GET", path, None, **query)

    def send(self, method: str, path: str, body: Any, **query: Any) -> Any:
        """What the server answers to a request with a JSON body."""
        try:
            reply = self._request(method, path, body, query, refresh=False)
            if reply.status_code == 401:  # An access token can run out on its way.
                reply = self._request(method, path, body, query, refresh=True)
            if reply.status_code in (401, 403):
                raise ApiError(status_code=reply.status_code)
            if reply.status_code == 204:
                return None
            if reply.is_server_error:
                raise UserError(
                    f"Label Studio at {self.url} failed with {_cause(reply)}. "
                    "Its log may say more. Mend that, then run this command again."
                )
            content = reply.json()
        except ApiError:
            raise UserError(
                f"Label Studio at {self.url} refuses the token. Copy one from its "
                "Account & Settings page into LABEL_STUDIO_API_KEY."
            ) from None
        except httpx.TransportError as error:
            raise UserError(
                f"Label Studio at {self.url} does not answer ({type(error).__name__}). Start it "
                "(`annotate start`) or check --url, then run this command again."
            ) from None
        except ValueError:
            raise UserError(
                f"{self.url} does not answer like Label Studio. Give its home page as --url."
            ) from None
        if not reply.is_success:
            raise UserError(f"{self.url}{path} answered {_cause(reply)}.")
        return content

    def _request(
        self, method: str, path: str, body: Any, query: dict[str, Any], *, refresh: bool
    ) -> httpx.Response:
        if self._sdk is None:
            self._sdk = LabelStudio(  # type: ignore[no-untyped-call]
                base_url=self.url, api_key=self._token, httpx_client=self._http
            )
        headers = self._sdk.get_auth_headers(refresh=refresh)
        return self._http.request(method, path, params=query, json=body, headers=headers)


def _cause(reply: httpx.Response) -> str:
    """The status of a failed request, and what the server says of it, such as a full disk."""
    try:
        content = reply.json()
    except ValueError:
        return str(reply.status_code)
    known = content if isinstance(content, dict) else {}
    said = known.get("validation_errors") or known.get("detail") or content
    return f"{reply.status_code}: {quote(said, 200)}"


def _find_server(url: str | None, token: str | None) -> tuple[str, str]:
    """The token of `annotate start` goes to its own server, and never to another."""
    url = (url or os.environ.get("LABEL_STUDIO_URL", "")).strip().rstrip("/")
    token = (token or os.environ.get("LABEL_STUDIO_API_KEY", "")).strip()
    own = None if url and token else read_account(data_folder())
    if not url:
        if own is None or not own.url:
            raise UserError(
                "There is no Label Studio yet. Run `annotate start`, or name one with --url "
                "and put its token in LABEL_STUDIO_API_KEY."
            )
        url = own.url
    _check_url(url)
    if own and url.replace("//localhost:", "//127.0.0.1:") == own.url:
        if not is_running(data_folder()):  # Its port may be another program's by now.
            raise UserError("Label Studio is not running. Run `annotate start`, then this again.")
        token = token or own.token
    if not (token and token.isascii() and token.isprintable() and " " not in token):
        raise UserError(
            f"{url} needs a token. Copy one from its Account & Settings page into "
            "LABEL_STUDIO_API_KEY, with nothing before or after it."
        )
    return url, token


def _check_url(url: str) -> None:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or address.userinfo:
        raise UserError("Give the server's address in the form http://HOST:PORT or https://HOST.")
