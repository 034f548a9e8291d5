"""`augment init`: the files that a new project starts from."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from shlex import quote
from typing import Any, Unpack

import yaml

from equipoise.dataset import Reading, check_labelled, find_task, open_table, spell_labels
from equipoise.errors import UserError
from equipoise.files import replacing
from equipoise.task import TASK_FILE, Task

SAMPLE_FILE = "data.csv"

_HEADER = """\
# Every command reads this file when it lies beside the input. Prompts and reviewers see the
# descriptions: say what the texts are, and in a sentence what belongs under each label.
# `negative` is the class that phase 1 tells from all the others, or null if there is none.
"""


@dataclass(frozen=True)
class Starter:
    """The task that was written, and the table that it is for."""

    task: Task
    table: Path
    written: list[Path]

    def summary(self) -> dict[str, Any]:
        return {
            "written": [str(path) for path in self.written],
            "labels": self.task.names,
            "negative": self.task.negative,
        }

    def __str__(self) -> str:
        lines = [f"Wrote {' and '.join(map(str, self.written))}."]
        if self.table in self.written:
            lines.append("The sample is model-written and model-labelled: it is for trying things.")
        if not all(label.description for label in self.task.labels.values()):
            lines.append(f"Describe each label in {TASK_FILE}: the prompts are built on that.")
        if self.task.negative is None:
            lines.append("If one label only means none of the others, name it under `negative`.")
        return "\n".join([*lines, f"Next: augment plan {quote(str(self.table))}"])


def init(
    table: str | Path | None = None, *, folder: str | Path = ".", **reading: Unpack[Reading]
) -> Starter:
    """Write `task.yaml` beside a table or, with no table, the sample and its task in `folder`.

    The task file remembers the names of the text and label columns. A file that is already
    there is never replaced by another.
    """
    contents: dict[Path, bytes] = {}
    if table is None:
        path, sample = Path(folder, SAMPLE_FILE), files("equipoise") / "sample.csv"
        contents[path] = sample.read_bytes()
        source, named = Path(str(sample)), reading.get("task") or "innovation"
    else:
        path, source, named = Path(table), Path(table), reading.get("task") or ""
    task_file = path.with_name(TASK_FILE)
    if task_file.exists() and not named:
        raise UserError(f"{task_file} is there already. Edit it, or delete it to start again.")
    rows = open_table(source, reading)
    if not named:
        check_labelled(rows)
    task = find_task(rows, named or None, reading.get("negative"))
    spell_labels(rows, task)
    text = _HEADER + task.to_yaml()
    if columns := rows.columns.model_dump(exclude_defaults=True):
        text += yaml.safe_dump({"columns": columns}, sort_keys=False, allow_unicode=True)
    contents[task_file] = text.encode()
    for file, content in contents.items():
        if file.exists() and file.read_bytes() != content:
            raise UserError(f"{file} is there already. Move it, or start in an empty folder.")
    for file, content in contents.items():
        with replacing(file) as draft:
            draft.write_bytes(content)
    return Starter(task, path, list(contents))
