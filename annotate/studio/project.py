"""One project on a server: finding or making it, reading its cards, and adding more."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any
from urllib.parse import quote as percent_encode
from urllib.parse import unquote

from annotate.studio import page
from annotate.studio.cards import Card, read_card
from annotate.studio.connection import Studio
from equipoise.console import listing, progress, quote
from equipoise.errors import UserError
from equipoise.task import Task

_CHUNK = 2000
# Few fields are quicker. So is `expand`: without it, the server builds a serialiser for each task.
_READING = {
    "fields": "all",
    "expand": "annotations",
    "include": "id,data,meta,overlap,annotations.result,annotations.completed_by,"
    "annotations.was_cancelled,annotations.updated_at",
    "resolve_uri": False,
    "page_size": 5000,
}
_INSTRUCTIONS = (
    "<p>Ctrl+Enter accepts the label that is chosen. To change it, or to reject the sentence, "
    "first press the key beside your choice. Mend a small fault in the text box. "
    "Skip a sentence to leave it to others.</p>"
)
_ROSTER = "<details><summary>Rows pushed by Equipoise</summary>{}</details>"


@dataclass
class Project:
    """A project, and the server that it is on."""

    studio: Studio
    settings: dict[str, Any]

    @property
    def url(self) -> str:
        """Its page in a browser."""
        return f"{self.studio.url}/projects/{self.settings['id']}/data"

    @property
    def reviewers(self) -> int:
        """How many people the server shows each card to."""
        return int(self.settings["maximum_annotations"])

    @property
    def labels(self) -> list[str]:
        """The labels on offer, if `push` made it."""
        return page.offered_labels(self.settings["label_config"])

    @property
    def roster(self) -> list[str]:
        """The ids of all rows ever pushed, by which a deleted card is told from an unsent one.

        They are kept, folded away, under the instructions: a place that every member can read.
        """
        found = re.search(_ROSTER.format("(.*?)"), self.settings["expert_instruction"] or "")
        return [unquote(row) for row in found[1].split()] if found else []

    def enrol(self, rows: Iterable[str]) -> None:
        """Add ids to the roster, which another push may have added to since it was read."""
        self.settings = self.studio.get(self._path(""))
        before = set(self.roster)
        if (after := before | set(rows)) != before:
            words = re.sub(_ROSTER.format(".*?"), "", self.settings["expert_instruction"] or "")
            roster = _ROSTER.format(" ".join(map(percent_encode, sorted(after))))
            self.settings["expert_instruction"] = words + roster
            self.studio.send("PATCH", self._path(""), {"expert_instruction": words + roster})

    def check(self, task: Task, reviewers: int | None) -> None:
        """Refuse a project that was made for other labels or another number of reviewers."""
        title, theirs = quote(self.settings["title"]), self.labels
        if not theirs:
            raise UserError(f"The project {title} was not made by `push`. Name a new --project.")
        if set(theirs) != set(task.names):
            raise UserError(
                f"The project {title} has the labels {listing(theirs)}, but these are "
                f"{listing(task.names)}. Name a new --project, or give the same --task."
            )
        if reviewers not in (None, self.reviewers):
            raise UserError(
                f"The project {title} was made with --reviewers {self.reviewers}. "
                "Keep to that, or name a new --project."
            )

    def members(self) -> dict[int, str]:
        """The email of everyone who can review, by their number."""
        return {user["id"]: user["email"] for user in self.studio.get("/api/users/")}

    def cards(self, field: str | None = None) -> list[Card]:
        """Every card, with its reviews."""
        emails = self.members()
        return [read_card(task, emails, field) for task in self._tasks()]

    def size(self) -> int:
        """How many cards there are now."""
        query = {"project": self.settings["id"], "include": "id", "page_size": 1}
        return int(self.studio.get("/api/tasks/", **query)["total"])

    def add(self, tasks: Sequence[dict[str, Any]]) -> None:
        """Import tasks. Each chunk arrives whole or not at all."""
        with progress(total=len(tasks), description="Pushing", unit=" sentences") as bar:
            for start in range(0, len(tasks), _CHUNK):
                chunk = tasks[start : start + _CHUNK]
                self.studio.send("POST", self._path("import"), chunk)
                bar.update(len(chunk))

    def show_once(self, number: str) -> None:
        """Have a card go to one reviewer only."""
        self.studio.send("PATCH", f"/api/tasks/{number}/", {"overlap": 1})

    def remove(self, numbers: Sequence[str]) -> None:
        """Delete cards."""
        chosen = {"selectedItems": {"all": False, "included": list(map(int, numbers))}}
        query = {"id": "delete_tasks", "project": self.settings["id"]}
        self.studio.send("POST", "/api/dm/actions/", chosen, **query)

    def _path(self, rest: str) -> str:
        return f"/api/projects/{self.settings['id']}/{rest}"

    def _tasks(self) -> Iterator[dict[str, Any]]:
        query = _READING | {"project": self.settings["id"]}
        seen: set[int] = set()
        with progress(description="Reading reviews", unit=" sentences") as bar:
            for number in count(1):
                reply = self.studio.get("/api/tasks/", page=number, **query)
                numbers = {task["id"] for task in reply["tasks"]}
                if bar.total not in (None, reply["total"]) or seen & numbers:
                    raise UserError("Tasks were added or deleted while being read. Try again.")
                seen |= numbers
                bar.total = reply["total"]
                bar.update(len(reply["tasks"]))
                yield from reply["tasks"]
                if len(seen) >= reply["total"]:
                    return


def check_title(title: str) -> None:
    """Refuse a name that Label Studio would."""
    if not 3 <= len(title.strip()) <= 50:
        raise UserError(f"A project's name has 3 to 50 characters, which {quote(title)} has not.")


def find_project(studio: Studio, title: str) -> Project | None:
    """The project of exactly that name, if there is one."""
    numbers = _numbers(studio, title)
    if len(numbers) > 1:
        raise UserError(f"{len(numbers)} projects are named {quote(title)}. Rename all but one.")
    return Project(studio, studio.get(f"/api/projects/{numbers[0]}/")) if numbers else None


def open_project(studio: Studio, title: str) -> Project:
    """The project of that name, which must exist."""
    if project := find_project(studio, title):
        return project
    others = listing(_titles(studio).values()) or "none"
    raise UserError(f"{studio.url} has no project {quote(title)}. Its projects: {others}.")


def create_project(studio: Studio, title: str, task: Task, reviewers: int) -> Project:
    """A new project whose cards each go to so many different people."""
    settings = {
        "title": title.strip(),
        "label_config": page.configuration(task),
        "expert_instruction": _INSTRUCTIONS,
        "maximum_annotations": reviewers,
        "skip_queue": "REQUEUE_FOR_OTHERS",
        "enable_empty_annotation": False,
    }
    made = studio.send("POST", "/api/projects/", settings)
    first = min(_numbers(studio, title))
    if first != made["id"]:  # Another push made it in the same moment.
        studio.send("DELETE", f"/api/projects/{made['id']}/", None)
        made = studio.get(f"/api/projects/{first}/")
    project = Project(studio, made)
    project.check(task, reviewers)
    return project


def _numbers(studio: Studio, title: str) -> list[int]:
    return [number for number, name in _titles(studio).items() if name == title.strip()]


def _titles(studio: Studio) -> dict[int, str]:
    titles: dict[int, str] = {}
    for number in count(1):
        reply = studio.get("/api/projects/", include="id,title", page=number, page_size=100)
        titles |= {project["id"]: project["title"] for project in reply["results"]}
        if not reply["next"]:
            break
    return titles
