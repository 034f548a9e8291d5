"""Reading users' files within a size limit, and writing files and folders all at once."""

import codecs
import errno
import gzip
import io
import os
import secrets
import shutil
import traceback
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

import platformdirs

from equipoise.console import warn
from equipoise.errors import UserError

MAX_FILE_BYTES = 2 * 2**30
NO_LIMIT = 2**62
CONTENTS = ".contents"
"""In a folder that we wrote: the names of what we put there."""

_NO_ROOM = [*map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)), "disk is full"]
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def cache_folder() -> Path:
    """Where LLM replies and the downloaded parser are kept."""
    folder = os.environ.get("EQUIPOISE_CACHE") or platformdirs.user_cache_dir("equipoise")
    return Path(folder).expanduser()


def check_size(path: Path, size: int, limit: int = MAX_FILE_BYTES) -> None:
    """Refuse a file that holds more than `limit` bytes."""
    if size > limit:
        raise UserError(f"{path} holds more than {limit // 2**20:,} MB. Split it into parts.")


@contextmanager
def open_bytes(path: Path, limit: int) -> Iterator[IO[bytes]]:
    """A file's content, unpacked if its name ends in `.gz`."""
    try:
        check_size(path, path.stat().st_size, limit)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            if isinstance(file, gzip.GzipFile) and limit < NO_LIMIT:
                check_size(path, file.seek(limit + 1), limit)
                file.rewind()
            yield cast(IO[bytes], file)
    except FileNotFoundError:
        raise UserError(f"There is no file {path}. Check its name and folder.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"Cannot read {path}: {getattr(error, 'strerror', '') or error}.") from None


def as_text_file(file: IO[bytes], name: object) -> IO[str]:
    """Text in the encoding that its byte-order mark names, else UTF-8, else Windows-1252."""
    head = file.read(8)
    marked = [encoding for mark, encoding in _MARKS.items() if head.startswith(mark)]
    for encoding in marked[:1] or ([] if b"\0" in head else ["utf-8", "windows-1252"]):
        file.seek(0)
        with suppress(UnicodeError):
            for _ in codecs.iterdecode(iter(lambda: file.read(2**20), b""), encoding):
                pass
            file.seek(0)
            return io.TextIOWrapper(file, encoding, newline="")
    raise UserError(f"{name} is not text in a known encoding. Save it in UTF-8.")


def read_bytes(path: str | Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """All that `open_bytes` gives."""
    with open_bytes(Path(path), limit) as file:
        return file.read()


def read_text(path: str | Path, limit: int = MAX_FILE_BYTES) -> str:
    """A text file's content, with its line ends as they are."""
    with open_bytes(Path(path), limit) as file:
        return as_text_file(file, path).read()


def check_output(path: str | Path) -> None:
    """Refuse, before any slow work, a path where no file can be written."""
    if Path(path).is_dir():
        raise UserError(f"{path} is a folder. Give the name of a file to write.")
    _check_parent(Path(path))


def check_folder(path: str | Path, marker: str) -> None:
    """Refuse to replace anything but an empty folder, or one that holds our `marker` file."""
    path = Path(path)
    if path.exists() and not path.is_dir():
        raise UserError(f"{path} is a file. Give the name of a folder to write.")
    if path.is_dir() and any(path.iterdir()) and not (path / marker).is_file():
        raise UserError(f"{path} holds files that this command did not write. Name a new folder.")
    _check_parent(path)


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A temporary file that takes the place of `path` once the block has ended well."""
    check_output(path)
    target = Path(path).resolve()
    draft = _beside(target)
    try:
        with writing(path):
            draft.touch()
            if target.exists():
                shutil.copymode(target, draft)
            yield draft
            _sync(draft)
            draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: str | Path, marker: str) -> Iterator[Path]:
    """A temporary folder that takes the place of `path` once the block has ended well.

    The block must write the `marker` file, by which a later run knows the folder as ours. Whatever
    the user has added to the old folder is kept.
    """
    check_folder(path, marker)
    target = Path(path).resolve()
    draft = _beside(target)
    # Not hidden: after a kill in the midst of the swap, the user has to be able to find it.
    old = target.with_name(f"{target.name}.old-{secrets.token_hex(4)}")
    try:
        with writing(path):
            draft.mkdir()
            yield draft
            (draft / CONTENTS).write_text("\n".join(sorted(_names(draft))), encoding="utf-8")
            for file in filter(Path.is_file, draft.rglob("*")):
                _sync(file)
            check_folder(path, marker)
            if target.exists():
                target.rename(old)
            draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if old.exists():
            _retire(old, target)


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """Name `path` and the cause if the disk has no room, whichever library was writing."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        story = "".join(traceback.format_exception(error))
        if causes := [cause for cause in _NO_ROOM if cause in story]:
            raise UserError(
                f"Cannot write {path}: {causes[0]}. Make room, and run again."
            ) from None
        raise


def _retire(old: Path, target: Path) -> None:
    if not target.exists():
        old.rename(target)
        return
    others = _names(old) - _names(target)
    if (old / CONTENTS).is_file():
        for name in others.difference((old / CONTENTS).read_text(encoding="utf-8").split("\n")):
            (old / name).rename(target / name)
    elif others:
        warn(f"{old} holds the earlier files, since some may be your own. Delete it if none is.")
        return
    shutil.rmtree(old)


def _names(folder: Path) -> set[str]:
    return {entry.name for entry in folder.iterdir()}


def _sync(file: Path) -> None:
    with file.open("rb+") as written:
        os.fsync(written.fileno())


def _beside(target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_name(f".{secrets.token_hex(4)}.{target.name}")


def _check_parent(path: Path) -> None:
    parent = next(folder for folder in path.resolve().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
        raise UserError(f"Cannot write {path}: {parent} is not a folder that you may write in.")
