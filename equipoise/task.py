"""The task: which labels there are, what they mean, and which is the negative class."""

import re
import unicodedata
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from equipoise.console import listing, quote
from equipoise.errors import UserError
from equipoise.files import read_text

TASK_FILE = "task.yaml"
BUILT_IN = ("innovation", "value")
MAX_LABELS = 500

_MAX_FILE_BYTES = 2**20


def label_key(spelling: str) -> str:
    """What is left of a label without its case, its spacing and a spreadsheet's `.0`."""
    key = unicodedata.normalize("NFKC", spelling).casefold()
    key = re.sub(r"[\s\u200b\ufeff]+|(?<=[^\W\d])([_-](?=[^\W\d])|\.$)", "", key)
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", key)


class Label(BaseModel):
    """What a label means, and how else a table may spell it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    description: str = ""
    aliases: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_description(cls, value: Any) -> Any:
        return {"description": value} if isinstance(value, str) else value

    @field_validator("aliases", mode="before")
    @classmethod
    def _from_one_alias(cls, value: Any) -> Any:
        return value if not isinstance(value, str) else [value] if value else []


class Columns(BaseModel):
    """What the user's tables call their text and their label, where they have such columns."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    text: str = ""
    label: str = ""


class Task(BaseModel):
    """A label set. `description` says what the sentences are and what is asked of them."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = ""
    description: str = ""
    negative: str | None = None
    labels: dict[str, Label]
    columns: Columns = Field(default=Columns(), exclude=True)
    """It describes tables and not labels, so it is no part of a model or of a run's key."""

    @field_validator("labels", mode="before")
    @classmethod
    def _from_names(cls, value: Any) -> Any:
        names = isinstance(value, list) and all(isinstance(name, str) for name in value)
        return dict.fromkeys(value, "") if names else value

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 2 <= len(self.labels) <= MAX_LABELS:
            raise ValueError(f"a task needs from 2 to {MAX_LABELS} labels")
        for name, label in self.labels.items():
            for spelling in (name, *label.aliases):
                if not label_key(spelling):
                    raise ValueError("a label or an alias is blank")
                if self.resolve(spelling) != name:
                    raise ValueError(f"{quote(spelling)} stands for two labels")
        if self.negative is not None and self.negative not in self.labels:
            raise ValueError(f"the negative class {quote(self.negative)} is not among the labels")
        return self

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {
            label_key(spelling): name
            for name, label in self.labels.items()
            for spelling in (name, *label.aliases)
        }

    @property
    def names(self) -> list[str]:
        """Every label, in the task's order."""
        return list(self.labels)

    @property
    def positives(self) -> list[str]:
        """Every label but the negative one."""
        return [name for name in self.labels if name != self.negative]

    def resolve(self, spelling: str) -> str | None:
        """The label that a spelling or an alias stands for, if any."""
        return self._spellings.get(label_key(spelling))

    def with_negative(self, spelling: str | None) -> "Task":
        """The same labels with another negative class, or with none."""
        negative = None if spelling is None else self.resolve(spelling)
        if spelling is not None and negative is None:
            raise UserError(
                f"The negative class {quote(spelling)} is not a label. "
                f"Choose among {listing(self.names)}."
            )
        return self.model_copy(update={"negative": negative})

    def to_yaml(self) -> str:
        """The text of a task file."""
        content = self.model_dump(mode="json")
        if self.negative is None and self.resolve("null"):
            content["negative"] = ""  # `null` would be read as that label
        for label in content["labels"].values():
            if not label["aliases"]:
                del label["aliases"]
        return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=96)


class _Loader(yaml.BaseLoader):
    """Reads every scalar as a string, since `no`, `0` and `null` are labels like any other."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            raise yaml.MarkedYAMLError(problem="a key stands twice", problem_mark=node.start_mark)
        return mapping


def load_task(source: str | Path | Task) -> Task:
    """The task in a YAML file, or the built-in one of that name."""
    if isinstance(source, Task):
        return source
    if source in BUILT_IN:
        text = (files("prompts") / "tasks" / f"{source}.yaml").read_text(encoding="utf-8")
    elif Path(source).is_file():
        text = read_text(source, _MAX_FILE_BYTES)
    else:
        raise UserError(f"There is no task {source}. Give a YAML file, {' or '.join(BUILT_IN)}.")
    try:
        content = yaml.load(text, _Loader)
        if not isinstance(content, dict):
            raise UserError(f"{source} has no `labels`. `augment init` writes an example.")
        task = Task.model_validate({k: v for k, v in content.items() if k != "negative"})
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None
    except ValidationError as error:
        first = error.errors()[0]
        cause = [".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")]
        raise UserError(f"Mend the task file {source}: {': '.join(filter(None, cause))}.") from None
    if "negative" not in content:
        return task
    negative = str(content["negative"])
    unset = task.resolve(negative) is None and negative.lower() in ("", "~", "null", "false")
    return task.with_negative(None if unset else negative)


def columns_beside(table: Path) -> Columns:
    """Those named in the `task.yaml` beside a table. One that names none need not be ours."""
    file = table.parent / TASK_FILE
    if file.is_file() and re.search(r"(?m)^columns\b", read_text(file)):
        return load_task(file).columns
    return Columns()
