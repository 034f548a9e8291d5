"""The owner's credentials, kept beside the server's data in a file that only the user can read."""

import os
import secrets
from pathlib import Path

import platformdirs
from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from equipoise.errors import UserError
from equipoise.files import replacing

ACCOUNT_FILE, LOCK_FILE = "credentials.json", "lock"


def data_folder() -> Path:
    """Where the server keeps its projects and its owner's credentials."""
    default = platformdirs.user_data_path("equipoise") / "reviews"
    return Path(os.environ.get("EQUIPOISE_REVIEWS") or default)


def folder_lock(folder: Path, patience: float) -> BaseFileLock:
    """The lock that is held for as long as a server runs in the folder."""
    return FileLock(folder / LOCK_FILE, timeout=patience, thread_local=False)


def is_running(folder: Path) -> bool:
    """Whether a server is running in the folder."""
    try:
        with folder_lock(folder, 0):
            return False
    except Timeout:
        return True


class Account(BaseModel):
    """How the owner logs in, and where the server last listened."""

    url: str = ""
    is_new: bool = False
    """True until the server has answered once. Before that, its database holds nobody's work."""
    email: str = "owner@example.org"
    password: str = Field(default_factory=lambda: secrets.token_hex(12), repr=False)
    token: str = Field(default_factory=lambda: secrets.token_hex(20), repr=False)

    def save(self, folder: Path) -> None:
        """Write the account into a server's data folder."""
        with replacing(folder / ACCOUNT_FILE) as draft:
            draft.chmod(0o600)
            draft.write_text(self.model_dump_json(indent=2), encoding="utf-8")


def read_account(folder: Path) -> Account | None:
    """The account in a server's data folder, if a server has been started there."""
    path = folder / ACCOUNT_FILE
    try:
        return Account.model_validate_json(path.read_bytes()) if path.exists() else None
    except ValidationError:
        raise UserError(f"{path} is damaged. Restore it from a backup.") from None
