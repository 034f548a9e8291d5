"""A real Label Studio for tests, and people who review in it through its API.

    def test_review(label_studio):
        annotate.push(table, "my project")  # the fixture points the commands at the server
        label_studio.owner.review("my project", lambda task: "Reject: garbled")

An answer is a choice, a pair of a choice and corrected text, ACCEPT, SKIP, or None for nothing.
"""

import shutil

import httpx
import pytest
from filelock import FileLock

import annotate
from annotate.server.installation import VERSION
from annotate.studio.dealing import choice

ACCEPT, SKIP = object(), object()


def submitted(task, answer):
    """What the page would send: the choice, and the text box whether touched or not."""
    label, text = answer if isinstance(answer, tuple) else (answer, task["data"]["text"])
    label = task["meta"]["label"] if label in (ACCEPT, SKIP) else label
    box = {"from_name": "correction", "to_name": "text", "type": "textarea"}
    return [choice(label), box | {"value": {"text": [text]}}]


class Person:
    """Someone who is logged in, as in a browser."""

    def __init__(self, url, email, password, form="/user/login/"):
        self.url, self.email, self.password = url, email, password
        self.http = httpx.Client(base_url=url, trust_env=False, timeout=120)
        self.http.get(form)
        fields = {"email": email, "password": password, "persist_session": "on"}
        fields |= {"csrfmiddlewaretoken": self.http.cookies["csrftoken"], "how_find_us": "Other"}
        self.entered = self.http.post(form, data=fields).is_redirect
        self.http.headers["X-CSRFToken"] = self.http.cookies["csrftoken"]

    def call(self, method, path, body=None, **query):
        reply = self.http.request(method, path, json=body, params=query).raise_for_status()
        return reply.json() if reply.content else None

    def project(self, title):
        found = self.call("GET", "/api/projects/", title=title, page_size=100)["results"]
        [project] = [project for project in found if project["title"] == title]
        return project

    def tasks(self, title):
        query = {"project": self.project(title)["id"], "fields": "all", "page_size": 100_000}
        return self.call("GET", "/api/tasks/", **query)["tasks"]

    def answer(self, task, answer):
        body = {"result": submitted(task, answer), "was_cancelled": answer is SKIP}
        return self.call("POST", f"/api/tasks/{task['id']}/annotations/", body)

    def review(self, title, decide=lambda task: ACCEPT):
        for task in self.tasks(title):
            if (answer := decide(task)) is not None:
                self.answer(task, answer)

    def next_task(self, title):
        """What the button Label All Tasks gives this person, if anything."""
        reply = self.http.get(f"/api/projects/{self.project(title)['id']}/next/")
        return None if reply.status_code == 404 else reply.raise_for_status().json()

    def export(self, title, path):
        """Save what the Export button gives, in the format that the file's name asks for."""
        kind = "JSON_MIN" if path.stem == "min" else path.suffix[1:].upper()
        reply = self.http.get(f"/api/projects/{self.project(title)['id']}/export?exportType={kind}")
        path.write_bytes(reply.raise_for_status().content)
        return path


class LabelStudio:
    """The server, its owner, and colleagues on demand."""

    def __init__(self, folder):
        self.server = annotate.start(port=0, folder=folder)
        self.url, self.token, self.folder = self.server.url, self.server.account.token, folder
        self.owner = Person(self.url, self.server.account.email, self.server.account.password)
        self._colleagues = {}

    def colleague(self, name):
        if name not in self._colleagues:
            form = self.server.invitation.removeprefix(self.url)
            self._colleagues[name] = Person(self.url, f"{name}@example.org", "long enough 8", form)
        return self._colleagues[name]

    def restart(self):
        self.server.stop()
        self.server = annotate.start(port=httpx.URL(self.url).port, folder=self.folder)


_SERVER = pytest.StashKey[LabelStudio]()


def _copy_empty_database(cache, folder):
    """Making the database takes half a minute, so pytest's cache keeps an empty one."""
    empty = cache.mkdir("label-studio") / VERSION
    with FileLock(f"{empty}.lock"):
        if not empty.exists():
            annotate.start(port=0, folder=f"{empty}.new").stop()
            shutil.move(f"{empty}.new", empty)
    shutil.copytree(empty, folder)


@pytest.fixture
def label_studio(pytestconfig, tmp_path_factory, monkeypatch):
    """The server of `annotate start`: one for the session, however many files import this."""
    if _SERVER not in pytestconfig.stash:
        folder = tmp_path_factory.mktemp("label-studio") / "reviews"
        if hasattr(pytestconfig, "cache"):
            _copy_empty_database(pytestconfig.cache, folder)
        studio = pytestconfig.stash[_SERVER] = LabelStudio(folder)
        pytestconfig.add_cleanup(lambda: studio.server.stop())
    monkeypatch.setenv("EQUIPOISE_REVIEWS", str(pytestconfig.stash[_SERVER].folder))
    return pytestconfig.stash[_SERVER]
