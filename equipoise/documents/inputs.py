"""The one way in for commands that take papers, exports, tables and folders of them."""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from equipoise.console import note, progress, warn
from equipoise.documents.paper import Skipped
from equipoise.documents.reader import Choices, Reader
from equipoise.documents.sources import Input, find_inputs
from equipoise.documents.spool import TEMPORARY, Spool
from equipoise.errors import UserError
from equipoise.files import MAX_FILE_BYTES, writing
from equipoise.formats import has_column, is_table
from equipoise.table import Source, Table, table_of


@dataclass(frozen=True)
class Tally:
    """How much the inputs held, and the files, records and pages that gave no sentences."""

    papers: int
    sentences: int
    skipped: list[Skipped]

    def summary(self) -> dict[str, Any]:
        """The counts and the skipped inputs, for `--json`."""
        skipped = [asdict(entry) for entry in self.skipped]
        return {"papers": self.papers, "sentences": self.sentences, "skipped": skipped}

    def __str__(self) -> str:
        line = f"{self.sentences:,} sentence{'s' * (self.sentences != 1)}"
        line += f" from {self.papers:,} paper{'s' * (self.papers != 1)}" if self.papers else ""
        return line + (f"; {len(self.skipped):,} skipped" if self.skipped else "")


@dataclass(frozen=True)
class Inputs(Tally):
    """The sentences of all the inputs, in memory."""

    table: Table


@dataclass(frozen=True)
class Corpus:
    """The sentences of all the inputs, on disk.

    Attributes:
        headers: The user's names for the spool's columns, if all the inputs agree on them.
        path: The file, if all the rows are those of one table of sentences.
    """

    spool: Spool
    tally: Tally
    headers: dict[str, Any]
    path: Path | None


def read_inputs(
    inputs: Source | Iterable[Source],
    *,
    text_column: str | None = None,
    label_column: str | None = None,
    running_text: bool | None = None,
    outputs: Collection[Path] = (),
    unread: Sequence[str] = (),
) -> Inputs:
    """Read files, folders, DataFrames and `-` (lines from standard input) as one table.

    A table of sentences keeps its rows. `running_text` says whether a table's text is to be split
    instead; by default, only a column of abstracts is. What cannot be read is skipped with a
    warning, unless nothing else can be read either. One of the `outputs` may replace an earlier
    output in a folder of inputs, or a lone table of sentences, but no other input.
    """
    found = _without_earlier(inputs, dict.fromkeys(outputs, "file"))
    if len(found) > 1 or found[0].in_folder:
        _check_kept(found, outputs)
    choices = Choices(text_column, label_column, running_text, MAX_FILE_BYTES)
    with open_corpus(found, choices) as corpus:
        if not corpus.path:
            _check_kept(found, outputs)
        frame = pd.concat(corpus.spool.frames()).rename(columns=corpus.headers)
    frame = frame if corpus.path else frame.set_axis(range(1, len(frame) + 1))
    text, label = (corpus.headers.get(name) for name in ("text", "label"))
    table = table_of(frame, corpus.path, text_column=text, label_column=label, unread=unread)
    return Inputs(corpus.tally.papers, corpus.tally.sentences, corpus.tally.skipped, table)


def inputs_apart_from(
    inputs: Source | Iterable[Source], outputs: Mapping[Path, str]
) -> list[Input]:
    """The inputs of a command, none of which its `outputs` would overwrite.

    Each output comes with a column that the command adds. A table that has it, and is met in a
    folder, is an earlier output: that is left out, to be replaced.
    """
    found = _without_earlier(inputs, outputs)
    _check_kept(found, outputs)
    return found


def _without_earlier(inputs: Source | Iterable[Source], outputs: Mapping[Path, str]) -> list[Input]:
    given = [inputs] if isinstance(inputs, Source) else list(inputs)
    found = find_inputs(given)
    met = _among(found, outputs)
    earlier = [path for path in met if not is_table(path) or has_column(path, outputs[path])]
    return find_inputs(given, earlier) if earlier else found


def _check_kept(found: list[Input], outputs: Collection[Path]) -> None:
    if lost := _among(found, outputs):
        raise UserError(f"{lost[0]} is an input, and would be lost. Write to another file.")


def _among(found: list[Input], outputs: Collection[Path]) -> list[Path]:
    files = [given.source for given in found if isinstance(given.source, Path)]
    return [
        output
        for output in outputs
        if output.is_file() and any(file.is_file() and output.samefile(file) for file in files)
    ]


@contextmanager
def open_corpus(inputs: list[Input], choices: Choices) -> Iterator[Corpus]:
    """Read as `read_inputs` does, in memory that does not grow with the inputs."""
    with writing(TEMPORARY), closing(sqlite3.connect("")) as database:
        reader = Reader(database, choices)
        skipped = reader.collection.skipped
        for given in progress(inputs, description="Reading", unit="file"):
            try:
                reader.read(given)
            except UserError as error:
                if given.is_alone and (str(error)[0].isupper() or given.name in str(error)):
                    raise
                reason = str(error).removeprefix(given.name).lstrip(",: ").rstrip(".")
                skipped.append(Skipped(given.name, reason))
        yield _finish(reader)


def _finish(reader: Reader) -> Corpus:
    spool, skipped = reader.spool, reader.collection.skipped
    if not spool.rows:
        first = str(skipped[0]) if skipped else "There is no text in the input"
        others = f" (and {len(skipped) - 1:,} more)" if len(skipped) > 1 else ""
        raise UserError(f"Nothing could be read. {first}{others}.")
    for entry in skipped:
        warn(f"skipped {entry}.")
    for column, count in spool.tell_apart().items():
        note(f"{count:,} rows have their file's name added to `{column}`: another file uses it.")
    given, headers = reader.headers[0]
    is_lone = len(reader.headers) == 1 and headers is not None
    agree = all(theirs == headers for _, theirs in reader.headers)
    tally = Tally(spool.count_papers(), spool.rows, skipped)
    path = given.source if is_lone and isinstance(given.source, Path) else None
    return Corpus(spool, tally, headers if headers and agree else {}, path)
