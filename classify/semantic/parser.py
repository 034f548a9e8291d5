"""Dependency trees from spaCy, and the links that they make between an encoder's tokens."""

import os
import shutil
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from equipoise.console import note, progress
from equipoise.errors import UserError
from equipoise.files import cache_folder, replacing_folder

DEFAULT = "en_core_web_sm"
RELEASE = f"{DEFAULT}-3.8.0"
URL = (
    "https://github.com/explosion/spacy-models/releases/download/"
    f"{RELEASE}/{RELEASE}-py3-none-any.whl"
)
SHA256 = "1932429db727d4bff3deed6b34cfc05df17794f4a52eeb26cf8928f7c1a0fb85"
UNUSED = ["tagger", "morphologizer", "senter", "attribute_ruler", "lemmatizer", "ner"]
TREES_KEPT = 200_000

# One row a word: its first character, the one after its last, and the number of its head.
Tree = NDArray[np.int32]


def token_links(tree: Tree, spans: Sequence[tuple[int, int]]) -> NDArray[np.int32]:
    """The pairs of tokens, (2, pairs), that overlap one word, or a word and its head."""
    starts, ends, heads = tree.T
    tokens = np.array(spans).reshape(-1, 2)
    overlaps = ((tokens[:, :1] < ends) & (tokens[:, 1:] > starts)).astype(np.float32)
    upwards = overlaps @ (overlaps + overlaps[:, heads]).T
    return np.array((upwards + upwards.T).nonzero(), dtype=np.int32)


class Parser:
    """A spaCy pipeline that parses each text once, however many models ask for it."""

    def __init__(self, pipeline: Any) -> None:
        self._pipeline = pipeline
        self._trees: dict[str, Tree] = {}

    def parse(self, texts: Sequence[str]) -> list[Tree]:
        """Each text's tree."""
        if len(self._trees) > TREES_KEPT:
            self._trees.clear()
        new = [text for text in dict.fromkeys(texts) if text not in self._trees]
        shown = progress(new, description="Parsing", unit="sentence")
        for text, words in zip(new, self._pipeline.pipe(shown, batch_size=64), strict=True):
            rows = [(word.idx, word.idx + len(word), word.head.i) for word in words]
            self._trees[text] = np.array(rows, dtype=np.int32).reshape(-1, 3)
        return [self._trees[text] for text in texts]

    def save(self, folder: Path) -> None:
        """Write what `open_parser` needs."""
        self._pipeline.to_disk(folder)


def open_parser(name: str | Path | None) -> Parser:
    """The spaCy package or folder `name`; else that in `EQUIPOISE_PARSER`; else the default."""
    try:
        import spacy
    except ImportError:
        raise UserError(
            "Structure features need spaCy. Run: pip install 'equipoise[semantic]'"
        ) from None
    name = name or os.environ.get("EQUIPOISE_PARSER") or DEFAULT
    if name == DEFAULT and not spacy.util.is_package(DEFAULT):
        name = _downloaded()
    # A folder can be replaced while the process lives, as when a model is trained again.
    config = Path(name) / "config.cfg"
    return _load(str(name), config.stat().st_mtime_ns if config.is_file() else None)


@lru_cache(maxsize=4)
def _load(name: str, version: int | None) -> Parser:
    import spacy

    mend = f"Give --parser a spaCy model's name, such as {DEFAULT}, or the folder of its config.cfg"
    try:
        pipeline = spacy.load(name, exclude=UNUSED)
    except (OSError, ValueError) as error:
        cause = str(error).strip().split("\n")[0].split(". ")[0][:200]
        raise UserError(f"Cannot load the parser {name} ({cause}). {mend}.") from None
    if "parser" not in pipeline.pipe_names:
        raise UserError(f"The spaCy model {name} has no dependency parser. {mend}.")
    return Parser(pipeline)


def _downloaded() -> Path:
    folder = cache_folder() / RELEASE
    if (folder / "config.cfg").is_file():
        return folder
    note(f"Downloading the parser {RELEASE} from its makers, once.")
    try:
        with TemporaryDirectory() as scratch, replacing_folder(folder, "config.cfg") as draft:
            wheel = f"{scratch}/parser.zip"
            torch.hub.download_url_to_file(URL, wheel, hash_prefix=SHA256, progress=False)
            shutil.unpack_archive(wheel, scratch)
            shutil.copytree(Path(scratch, DEFAULT, RELEASE), draft, dirs_exist_ok=True)
    except (OSError, RuntimeError) as error:
        raise UserError(
            f"Cannot download the parser from {URL} ({error}). Check your connection, give "
            "--parser a folder that holds a spaCy model, or use --no-structure."
        ) from None
    return folder
