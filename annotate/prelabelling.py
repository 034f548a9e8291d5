"""`sentences` and `prelabel`: from papers to a table, and from a table to its first labels."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from annotate.deciding.outcomes import awaits_review, lacks_a_persons_label
from equipoise.console import grid
from equipoise.dataset import Reading, load_dataset
from equipoise.documents import Inputs, read_inputs
from equipoise.formats import check_table_output
from equipoise.labelling import label_sentences, pick_examples
from equipoise.llm import DEFAULT_LLM, LLMOptions, Usage, open_llm, split_options
from equipoise.splits import with_splits
from equipoise.table import Source
from equipoise.task import load_task


class PrelabelOptions(Reading, LLMOptions, total=False):
    """How to read the inputs, and how to reach the LLM."""


@dataclass(frozen=True)
class Sentences:
    """A table of sentences, and what was read or skipped to make it."""

    rows: pd.DataFrame
    inputs: Inputs
    output: Path | None

    def summary(self) -> dict[str, Any]:
        """The counts of papers and sentences, and the inputs that gave none."""
        return self.inputs.summary() | {"output": self.output}

    def __str__(self) -> str:
        return f"Read {self.inputs}." + f" Wrote {self.output}." * bool(self.output)


@dataclass(frozen=True)
class Prelabelled(Sentences):
    """Sentences with a model's labels, and why any were left without one."""

    labels: dict[str, int]
    unlabelled: dict[str, int]
    usage: Usage

    def summary(self) -> dict[str, Any]:
        """Also the new labels by class, the causes of those that are missing, and the cost."""
        counts = {"labels": self.labels, "unlabelled": self.unlabelled}
        return super().summary() | counts | {"usage": self.usage.summary()}

    def __str__(self) -> str:
        lines = [grid(["label", "new"], [(name, f"{n:,}") for name, n in self.labels.items()])]
        if causes := [f"{n:,} {cause.replace('_', ' ')}" for cause, n in self.unlabelled.items()]:
            lines.append(f"Left without a label: {', '.join(causes)}.")
        if "capped" in self.unlabelled:
            lines.append("Run the command again to go on; a higher --max-cost goes further.")
        lines += [str(self.usage), super().__str__()]
        advice = "These are a model's labels. Review them with `annotate push`, and the same task."
        return "\n".join([*lines, advice])


def sentences(
    inputs: Source | Iterable[Source],
    output: str | Path | None = None,
    *,
    text_column: str | None = None,
    label_column: str | None = None,
) -> Sentences:
    """Split papers, abstracts or a column of running text into a table of sentences."""
    read = _read(inputs, output, text_column, label_column, running_text=True)
    if output is not None:
        read.table.write(output)
    return Sentences(read.table.to_frame(), read, None if output is None else Path(output))


def prelabel(
    inputs: Source | Iterable[Source],
    output: str | Path | None = None,
    *,
    llm: str = DEFAULT_LLM,
    examples: int = 2,
    running_text: bool | None = None,
    seed: int = 0,
    **options: Unpack[PrelabelOptions],
) -> Prelabelled:
    """Have an LLM label the sentences that have no label, and that no reviewer has rejected.

    Its prompt shows so many `examples` of each class, from training rows that people labelled.
    """
    connection, reading = split_options(options)
    if reading.get("task"):
        reading["task"] = load_task(reading["task"])
    model = open_llm(llm, **connection)
    columns = reading.get("text_column"), reading.get("label_column")
    read = _read(inputs, output, *columns, running_text=running_text)
    table, task = load_dataset(read.table, need_labels=False, **reading)
    rows = table.rows.copy()
    blank = (rows["label"] == "") & (rows["text"].str.strip() != "") & awaits_review(rows)
    shown = pick_examples(rows[~lacks_a_persons_label(rows)], examples, seed)
    answers = label_sentences(rows["text"][blank].tolist(), task, model, examples=shown)
    rows.loc[blank, "label"] = [answer.label or "" for answer in answers]
    rows.loc[blank & (rows["label"] != ""), "labelled_by"] = model.name
    table = table.replace(rows=with_splits(rows))
    if output is not None:
        table.write(output)
    given = Counter(answer.label for answer in answers)
    return Prelabelled(
        table.to_frame(),
        read,
        None if output is None else Path(output),
        {name: given[name] for name in task.names},
        dict(Counter(answer.problem for answer in answers if answer.label is None)),
        model.usage,
    )


def _read(
    inputs: Source | Iterable[Source],
    output: str | Path | None,
    text_column: str | None,
    label_column: str | None,
    *,
    running_text: bool | None,
) -> Inputs:
    """The inputs' sentences. The output may replace an input only if it keeps that one's rows."""
    given = [inputs] if isinstance(inputs, str | Path | pd.DataFrame) else list(inputs)
    outputs = [] if output is None else [Path(output)]
    for path in outputs:
        check_table_output(path)
    return read_inputs(
        given,
        text_column=text_column,
        label_column=label_column,
        running_text=running_text,
        outputs=outputs,
    )
