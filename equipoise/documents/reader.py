"""One input at a time into the spool: a table of sentences as it is, anything else split up."""

import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import pandas as pd

from equipoise.columns import COLUMNS, find_columns, present
from equipoise.console import note, quote, warn
from equipoise.documents import records, sources
from equipoise.documents.collection import Collection
from equipoise.documents.paper import Paper, Skipped
from equipoise.documents.prose import plain_paragraphs
from equipoise.documents.sources import Input
from equipoise.documents.spool import Spool
from equipoise.errors import UserError
from equipoise.files import NO_LIMIT, as_text_file
from equipoise.formats import as_text, delimited, header_key, is_table, read_frames, streams
from equipoise.table import standard_headers
from equipoise.task import Columns, columns_beside

_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Choices:
    """How to read tables, and the most bytes that one may hold."""

    text_column: str | None = None
    label_column: str | None = None
    running_text: bool | None = None
    limit: int = NO_LIMIT


class Reader:
    """`headers` holds, for each input that gave rows, the user's names for its known columns."""

    def __init__(self, database: sqlite3.Connection, choices: Choices) -> None:
        self.spool, self.collection = Spool(database), Collection(database)
        self.choices = choices
        self.headers: list[tuple[Input, dict[str, Any] | None]] = []

    def read(self, given: Input) -> None:
        """Add all of an input's sentences, or none."""
        source = given.source
        if isinstance(source, pd.DataFrame):
            return self._table(iter([source.set_axis(range(1, len(source) + 1))]), given, Columns())
        if isinstance(source, str):
            return self._standard_input(given)
        if not source.is_file():
            raise UserError("not a regular file, or a link to nothing")
        likely = columns_beside(source) if is_table(source) else Columns()
        named = [self.choices.text_column, self.choices.label_column, likely.text, likely.label]
        wanted = {*COLUMNS, "sentence", *records.ABSTRACT_HEADERS, *records.TITLE_HEADERS}
        wanted.update(filter(None, named))
        if is_table(source):
            return self._table(read_frames(source, wanted, self.choices.limit), given, likely)
        if sources.is_table_in_text(source, wanted):
            frames = delimited.read(source, set(map(header_key, wanted)), self.choices.limit)
            return self._table(frames, given, likely)
        return self._papers(sources.read_file(source), given)

    def _papers(self, papers: Iterable[Paper | Skipped], given: Input) -> None:
        before = self.spool.rows, len(self.collection.skipped)
        self._add(self.collection.frames(papers, given.name, given.file), given, None)
        if before == (self.spool.rows, len(self.collection.skipped)):
            raise UserError("no records in the file: export it again")

    def _add(
        self, frames: Iterable[pd.DataFrame], given: Input, headers: dict[str, Any] | None
    ) -> None:
        before = self.spool.rows
        self.spool.add(frames, given.name, given.file)
        if self.spool.rows > before:
            self.headers.append((given, headers))

    def _standard_input(self, given: Input) -> None:
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(sys.stdin.buffer, copy)
            copy.seek(0)
            text = as_text_file(copy, "Standard input")
            if self.choices.running_text:
                return self._papers([Paper(plain_paragraphs(text.read()))], given)
            lines = ((number, line.strip()) for number, line in enumerate(text, 1) if line.strip())
            parts = iter(lambda: dict(islice(lines, streams.FRAME_ROWS)), {})
            frames = (pd.Series(part, dtype=object).to_frame("text") for part in parts)
            headers: dict[str, Any] = {}
            return self._add(
                self._standardised(frames, given, None, self.choices.label_column, headers),
                given,
                headers,
            )

    def _table(self, frames: Iterator[pd.DataFrame], given: Input, likely: Columns) -> None:
        first = next(frames)
        text, label = present(likely, first.columns)
        asked, label = self.choices.text_column or text, self.choices.label_column or label
        frames, name = chain([first], frames), given.name
        if first.empty:
            raise UserError(f"{name} has no rows. It needs a header and a row for each sentence.")
        if asked and given.in_folder and asked not in first.columns:
            asked = records.text_header(first.columns, None) or asked
        header = records.text_header(first.columns, asked)
        if not header and {"PMID", "Citation"} <= set(first.columns):
            raise UserError(f"{name}: PubMed's CSV has no abstracts. Save in the PubMed format.")
        known = find_columns(first.columns, name, header, label)
        sample = first[known["text"]].head(_SAMPLE_ROWS)
        keeps_rows = records.holds_sentences(first.columns, asked, self.choices.running_text)
        if not (keeps_rows or _is_labelled_sentences(sample, known)):
            note(f"{name}: splitting the column {quote(known['text'])} into sentences.")
            # Rows that share a `doc` are one paper, wherever they stand.
            parts = [pd.concat(frames)] if "doc" in known else frames
            papers = (records.read_records(part, known["text"], name) for part in parts)
            return self._papers(chain.from_iterable(papers), given)
        docs = first[known["doc"]].map(as_text).unique() if "doc" in known else []
        if given.in_folder and any(map(self.collection.has, docs)):
            raise UserError("holds sentences of papers that are read here, like an earlier output")
        if self.choices.running_text is None and records.are_paragraphs(sample, 0.8):
            warn(f"most rows of {name} hold several sentences. --running-text splits them.")
        headers: dict[str, Any] = {}
        return self._add(self._standardised(frames, given, header, label, headers), given, headers)

    def _standardised(
        self,
        frames: Iterable[pd.DataFrame],
        given: Input,
        text: str | None,
        label: str | None,
        seen: dict[str, Any],
    ) -> Iterator[pd.DataFrame]:
        """The frames under the standard names. `seen` gathers the user's names for them."""
        for frame in frames:
            headers = standard_headers(frame.columns, given.name, text, label)
            seen |= headers
            frame = frame.set_axis(list(headers), axis="columns")
            yield frame if given.is_alone or "file" in frame else frame.assign(file=given.file)


def _is_labelled_sentences(sample: pd.Series, known: dict[str, Any]) -> bool:
    """Splitting such a table would part its sentences from their labels."""
    if "label" not in known or records.first_column([known["text"]], records.ABSTRACT_HEADERS):
        return False
    return not records.are_paragraphs(sample, 0.2)
