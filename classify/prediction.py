"""Labelling tables and papers."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from classify import papers
from classify.corpus.journal import open_journal
from classify.corpus.labelling import Labeller, in_process, label_corpus
from classify.models.base import Model
from classify.models.folder import load
from classify.recipes import Running
from equipoise.console import grid
from equipoise.documents import Choices, Tally, open_corpus
from equipoise.documents.inputs import inputs_apart_from
from equipoise.errors import UserError
from equipoise.files import check_output
from equipoise.formats import check_table_output, has_column, is_table, write_frames
from equipoise.table import Source

MAX_PAGE_SENTENCES = 100_000


@dataclass(frozen=True)
class Prediction:
    """How many rows got each label, and where they went.

    Attributes:
        rows: The input with the model's columns added, if there was no `output` to write it to.
        resumed: How many rows an interrupted run had labelled already.
    """

    rows: pd.DataFrame | None
    counts: dict[str, int]
    inputs: Tally
    resumed: int
    output: Path | None

    @property
    def unlabelled(self) -> int:
        """Rows with no text, or for which an LLM gave no clear answer."""
        return self.inputs.sentences - sum(self.counts.values())

    def summary(self) -> dict[str, Any]:
        """The counts, for JSON."""
        found = {"predicted": self.counts, "unlabelled": self.unlabelled, "resumed": self.resumed}
        return self.inputs.summary() | found | {"output": self.output and str(self.output)}

    def __str__(self) -> str:
        cells = [[name, f"{count:,}"] for name, count in self.counts.items()]
        blank = [["(no label)", f"{self.unlabelled:,}"]] if self.unlabelled else []
        lines = [str(self.inputs), grid(["predicted", "sentences"], cells + blank)]
        return "\n\n".join(lines + ([f"Wrote {self.output}."] if self.output else []))


def predict(
    model: Model | str | Path,
    inputs: Source | Sequence[Source],
    output: str | Path | None = None,
    *,
    summary: str | Path | None = None,
    text_column: str | None = None,
    running_text: bool | None = None,
    ray: str | None = None,
    **running: Unpack[Running],
) -> Prediction:
    """Label every sentence of some tables, papers or folders, of any size.

    `output` is a table, or an HTML page of the papers; `summary` is a table with a row a paper.
    `ray` is the address of a cluster. Given a model's folder, an interrupted call carries on.
    """
    path, by_paper = (None if name is None else Path(name) for name in (output, summary))
    folder = None if isinstance(model, Model) else Path(model)
    found = inputs_apart_from(inputs, _outputs(path, by_paper, folder))
    model = model if isinstance(model, Model) else load(model, **running)
    with (
        open_journal(path, folder) as journal,
        _labeller(model, folder, ray) as labeller,
        open_corpus(found, Choices(text_column, None, running_text)) as corpus,
    ):
        if path:
            _check_output(path, corpus.tally.sentences)
        with label_corpus(corpus, model, labeller, journal) as labelled:
            if path and _is_page(path):
                papers.write_page(
                    pd.concat(labelled.rows()), model.task, path, corpus.tally.skipped
                )
            elif path:
                write_frames(labelled.frames, path)
            if by_paper:
                write_frames(lambda: papers.summarise_papers(labelled.rows(), model.task), by_paper)
            rows = None if path else pd.concat(labelled.frames())
    counts = {name: labelled.counts[name] for name in model.task.names}
    return Prediction(rows, counts, corpus.tally, labelled.resumed, path)


def _labeller(
    model: Model, folder: Path | None, address: str | None
) -> AbstractContextManager[Labeller]:
    if address is None:
        return nullcontext(in_process(model))
    if folder is None:
        raise UserError("A cluster loads the model itself. Give the model's folder.")
    if model.settings.recipe == "prompt":
        raise UserError("--ray is for trained models. For an LLM, raise --concurrency instead.")
    from classify.corpus.cluster import on_cluster

    return on_cluster(address, folder, "cpu" if model.exported else model.settings.device)


def _is_page(path: Path) -> bool:
    return path.suffix.lower() in (".html", ".htm")


def _check_output(path: Path, sentences: int = 0) -> None:
    if not _is_page(path):
        return check_table_output(path, sentences)
    if sentences > MAX_PAGE_SENTENCES:
        raise UserError(
            f"A page holds at most {MAX_PAGE_SENTENCES:,} sentences, and the input has "
            f"{sentences:,}. Write a table, or give fewer papers."
        )
    return check_output(path)


def _outputs(output: Path | None, summary: Path | None, model: Path | None) -> dict[Path, str]:
    """The files to write, each with the column that tells an earlier one from any other table."""
    if output:
        _check_output(output)
    if summary:
        check_table_output(summary)
    if output and summary and output.resolve() == summary.resolve():
        raise UserError(f"{output} is both the output and the summary. Give two names.")
    columns = {path: name for path, name in ((output, "predicted"), (summary, "sentences")) if path}
    for path, column in columns.items():
        in_model = model and path.exists() and path.resolve().is_relative_to(model.resolve())
        if in_model and is_table(path) and not has_column(path, column):
            raise UserError(f"{path} is in the model's folder. Write to another file.")
    return columns
