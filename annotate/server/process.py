"""Starting and stopping a private Label Studio."""

import os
import socket
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import httpx
from filelock import Timeout

from annotate.server.account import (
    ACCOUNT_FILE,
    LOCK_FILE,
    Account,
    data_folder,
    folder_lock,
    read_account,
)
from annotate.server.installation import installed_python
from equipoise.console import note
from equipoise.errors import UserError
from equipoise.files import check_output

_LOG_FILE = "server.log"
_LOOPBACK = ("127.0.0.1", "localhost")
_INHERITED = ("PATH", "HOME", "LANG", "TZ", "TMPDIR", "TEMP", "SYSTEMROOT", "USERPROFILE")
_SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
    "DISABLE_SIGNUP_WITHOUT_LINK": "true",
    "CORS_ALLOW_ALL_ORIGINS": "false",
    "ML_BLOCK_LOCAL_IP": "false",  # `classify serve` is an ML backend on this machine.
}


@dataclass
class Server:
    """A running Label Studio. It stops on `stop`, after a `with` block, or with this process."""

    account: Account
    folder: Path
    process: subprocess.Popen[bytes] = field(repr=False)
    resources: ExitStack = field(repr=False)
    invitation: str = field(default="", repr=False)

    @property
    def url(self) -> str:
        """Where this machine reaches the server."""
        return self.account.url

    def wait(self) -> None:
        """Block while the server runs."""
        if self.process.wait():
            raise UserError(f"Label Studio stopped: {_cause(self.process, self.folder)}")

    def stop(self) -> None:
        """Stop the server. Its projects and reviews stay in `folder`."""
        self.resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def summary(self) -> dict[str, Any]:
        """How to reach the server, without the password, the token or the invitation."""
        credentials = self.folder / ACCOUNT_FILE
        return {"url": self.url, "email": self.account.email, "credentials": str(credentials)}

    def __str__(self) -> str:
        return (
            f"Label Studio is at {self.url}\n"
            f"Log in as {self.account.email}; the password is in {self.folder / ACCOUNT_FILE}"
        )


def start(
    *,
    port: int = 8080,
    host: str = "127.0.0.1",
    email: str | None = None,
    folder: str | Path | None = None,
) -> Server:
    """Start Label Studio, installing it first if need be, and return once it answers.

    Args:
        port: Where it listens; 0 takes any free port.
        host: The address that it listens on. The default admits this machine only.
        email: The owner's login, which `labelled_by` records. It is set by the first start.
        folder: Where it keeps its data; by default `EQUIPOISE_REVIEWS`, or the user's data folder.
    """
    folder = Path(folder or data_folder()).resolve()
    _check_folder(folder)
    with ExitStack() as resources:
        try:
            resources.enter_context(folder_lock(folder, patience=0.5))
        except Timeout:
            running = read_account(folder)
            where = f", at {running.url}" if running and running.url else ""
            raise UserError(f"Label Studio is running already{where}.") from None
        account = _open_account(folder, email)
        port = _free_port(host, port)
        account.url = f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{port}"
        account.save(folder)
        if account.is_new:  # An interrupted first start leaves half a database.
            for leftover in folder.glob("label_studio.sqlite3*"):
                leftover.unlink()
        process = resources.enter_context(_launch(folder, account, host, port))
        _await_port(process, folder)
        token = _invitation_token(account, folder)
        account.is_new = False
        account.save(folder)
        seen_as = socket.gethostname() if host == "0.0.0.0" else host
        invitation = f"http://{seen_as}:{port}/user/signup/?token={token}"
        return Server(account, folder, process, resources.pop_all(), invitation)


def _check_folder(folder: Path) -> None:
    """Make the folder, or refuse one that holds other files than a server's."""
    folder.mkdir(parents=True, exist_ok=True)
    drafts = set(folder.glob(f".*.{ACCOUNT_FILE}"))  # A kill may leave one.
    names = {path.name for path in set(folder.iterdir()) - drafts}
    if ACCOUNT_FILE not in names and names - {LOCK_FILE}:
        raise UserError(
            f"{folder} holds files that this command did not write, or has lost its "
            f"{ACCOUNT_FILE}. Restore that, or name a new folder in EQUIPOISE_REVIEWS."
        )
    check_output(folder / ACCOUNT_FILE)


def _open_account(folder: Path, email: str | None) -> Account:
    """The folder's account, or a new one. A first start that failed has settled nothing."""
    email = email and email.strip().lower()
    if email and "@" not in email:
        raise UserError(f"{email} is not an email address, which Label Studio needs for a login.")
    account = read_account(folder) or Account(is_new=True)
    if account.is_new:
        folder.chmod(0o700)
        account.email = email or account.email
    elif email and email != account.email:
        raise UserError(f"This server's owner is {account.email} already. Leave out --email.")
    return account


def _free_port(host: str, port: int) -> int:
    """The port, or any free one for 0. A busy one is refused before the slow start."""
    try:
        with socket.create_server((host, port)) as listener:
            return int(listener.getsockname()[1])
    except OSError as error:
        cause = str(error.strerror).split(" (")[0]
        raise UserError(f"Cannot listen on {host}:{port}: {cause}. Try another --port.") from None


def _launch(folder: Path, account: Account, host: str, port: int) -> subprocess.Popen[bytes]:
    """Label Studio reads bare names such as `DEBUG` and `HOST`, so it inherits very little."""
    command = [installed_python(), "-I", Path(__file__).with_name("launcher.py"), "start"]
    options = ["--no-browser", "--enable-legacy-api-token", "--internal-host", host]
    settings = _SETTINGS | {
        "BASE_DATA_DIR": str(folder),
        "ALLOWED_HOSTS": ",".join(_LOOPBACK) if host in _LOOPBACK else "*",
        # Registering a backend adds a webhook to it, which this guard would refuse. It stays on
        # where other machines can reach the server, or it would fetch local pages for them.
        "SSRF_PROTECTION_ENABLED": "false" if host in _LOOPBACK else "true",
        "PORT": str(port),
        "USERNAME": account.email,
        "PASSWORD": account.password,
        "USER_TOKEN": account.token,
    }
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    environment |= {f"LABEL_STUDIO_{name}": value for name, value in settings.items()}
    note("Starting Label Studio" + "; the first start takes about a minute" * account.is_new + ".")
    with (folder / _LOG_FILE).open("wb") as log:
        return subprocess.Popen(
            [*command, *options, "--log-level", "WARNING"],  # type: ignore[list-item]
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        )


def _await_port(process: subprocess.Popen[bytes], folder: Path) -> None:
    """Wait for the launcher's word that the port is its own. Until then, no token goes there."""
    assert process.stdout
    said = process.stdout.readline().decode().strip()
    if said != "ready":
        cause = (
            f"{said.rstrip('.')}. See {folder / _LOG_FILE}." if said else _cause(process, folder)
        )
        raise UserError(f"Label Studio did not start: {cause}")


def _invitation_token(account: Account, folder: Path) -> str:
    """What lets a colleague sign up. Asking for it shows that the server answers its owner."""
    headers = {"Authorization": f"Token {account.token}"}
    try:
        reply = httpx.get(
            f"{account.url}/api/invite", headers=headers, trust_env=False, timeout=600
        )
    except httpx.TransportError:
        raise UserError(f"Label Studio does not answer. See {folder / _LOG_FILE}.") from None
    if reply.status_code in (401, 403):
        raise UserError(
            f"Label Studio refuses the token in {folder / ACCOUNT_FILE}. "
            "If you have reset it, put the new one there."
        )
    if reply.is_error:
        raise UserError(f"Label Studio failed ({reply.status_code}). See {folder / _LOG_FILE}.")
    return str(reply.json()["token"])


def _cause(process: subprocess.Popen[bytes], folder: Path) -> str:
    """Why the process has ended."""
    if (status := process.wait()) < 0:
        return f"it was ended by signal {-status}. Start it again; what was submitted is kept."
    return f"{folder / _LOG_FILE} says why."
