"""Every reply, stored as it arrives, and the batches that are still with a provider."""

import hashlib
import json
import sqlite3
import time
import uuid
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from equipoise.console import note
from equipoise.errors import UserError
from equipoise.files import cache_folder
from equipoise.llm.messages import Reply, Request, Usage

FORMAT = 1

_TABLES = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS batches (
    tag TEXT PRIMARY KEY, keys TEXT NOT NULL, created REAL NOT NULL, id TEXT
);
CREATE TABLE IF NOT EXISTS models (key TEXT PRIMARY KEY);
PRAGMA user_version = {FORMAT};
COMMIT;
PRAGMA synchronous = NORMAL;
"""


def request_key(model: str, request: Request) -> str:
    """A digest of all that shapes a reply. Unset fields are left out, so more can be added."""
    fields = {name: value for name, value in vars(request).items() if value not in (None, "", ())}
    return _digest([model, sorted(fields.items())])


@dataclass
class Submission:
    """A batch, written down before it is sent. `id` is None until the provider has answered."""

    tag: str
    keys: list[str]
    created: float
    id: str | None = None


class Cache:
    """One SQLite file, which several processes may use at once. Opened on first use."""

    def __init__(self) -> None:
        self.path = cache_folder() / "replies.sqlite"
        self._connection: sqlite3.Connection | None = None

    def replies(self, keys: Iterable[str]) -> dict[str, Reply]:
        """The stored replies among these keys."""
        rows = self._execute(
            "SELECT key, reply FROM replies WHERE key IN (SELECT value FROM json_each(?))",
            json.dumps(list(keys)),
        )
        return {key: _reply(**json.loads(reply)) for key, reply in rows}

    def store(self, key: str, reply: Reply) -> None:
        """Keep a reply. It is safe from `kill -9` once this returns."""
        fields = {name: value for name, value in asdict(reply).items() if name != "cached"}
        self._execute("INSERT OR IGNORE INTO replies VALUES (?, ?)", key, json.dumps(fields))

    def knows(self, model: str) -> bool:
        """Whether a model has ever replied."""
        return bool(self._execute("SELECT 1 FROM models WHERE key = ?", _digest(model)))

    def remember(self, model: str) -> None:
        """Write down that a model has replied."""
        self._execute("INSERT OR IGNORE INTO models VALUES (?)", _digest(model))

    def submissions(self) -> list[Submission]:
        """The batches whose results have not been fetched."""
        rows = self._execute("SELECT tag, keys, created, id FROM batches ORDER BY created")
        return [Submission(tag, json.loads(keys), created, id) for tag, keys, created, id in rows]

    def announce(self, keys: Sequence[str]) -> Submission:
        """Write down a batch that is about to be sent."""
        batch = Submission(uuid.uuid4().hex, list(keys), time.time())
        values = batch.tag, json.dumps(batch.keys), batch.created
        self._execute("INSERT INTO batches VALUES (?, ?, ?, NULL)", *values)
        return batch

    def confirm(self, batch: Submission, id: str) -> None:
        """Write down the provider's name for a batch."""
        batch.id = id
        self._execute("UPDATE batches SET id = ? WHERE tag = ?", id, batch.tag)

    def forget(self, batch: Submission) -> None:
        """Drop a batch that has been fetched, or that the provider never took."""
        self._execute("DELETE FROM batches WHERE tag = ?", batch.tag)

    def lock(self) -> BaseFileLock:
        """Held to set up the file and to submit a batch, so that two processes do neither twice."""
        return FileLock(self.path.with_suffix(".lock"), is_singleton=True)

    @contextmanager
    def turn(self, keys: Sequence[str]) -> Iterator[None]:
        """Wait for any other run that is sending these requests, so that only one pays."""
        self._execute("SELECT 1")  # makes the folder, or says why it cannot
        path = self.path.with_name(f"{_digest(keys)}.lock")
        lock = FileLock(path)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            note("Another run is sending the same requests. Waiting for its replies.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
            with suppress(OSError):
                path.unlink()

    def _execute(self, statement: str, *values: object) -> list[Any]:
        try:
            self._connection = self._connection or self._open()
            return self._connection.execute(statement, values).fetchall()
        except (sqlite3.Error, OSError) as error:
            raise UserError(
                f"Cannot use the reply cache {self.path} ({error}). "
                "Set EQUIPOISE_CACHE to a folder that you can write to, or move that file away."
            ) from None

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        connection = sqlite3.connect(
            self.path, timeout=60, isolation_level=None, check_same_thread=False
        )
        weakref.finalize(self, connection.close)
        with self.lock():
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise UserError(
                    f"The reply cache {self.path} was written by a newer Equipoise. "
                    "Upgrade, or set EQUIPOISE_CACHE to another folder."
                )
            # It always writes, which shows before anything is paid for that replies can be kept.
            connection.executescript(_TABLES)
        return connection


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def _reply(usage: dict[str, Any], probabilities: list[float], **fields: Any) -> Reply:
    return Reply(**fields, usage=Usage(**usage), probabilities=tuple(probabilities), cached=True)
