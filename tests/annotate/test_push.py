"""`push`, against the real server."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import annotate
from annotate.cli import main
from annotate.studio import project
from annotate.studio.connection import Studio
from equipoise.errors import UserError
from equipoise.task import Task
from tests.annotate.server import ACCEPT

pytestmark = pytest.mark.real


def many(count):
    texts = [f"Sentence number {number}." for number in range(count)]
    return pd.DataFrame({"text": texts, "label": ["odd", "even"] * (count // 2)})


def pushed_ids(label_studio, title):
    return sorted(task["data"]["equipoise_id"] for task in label_studio.owner.tasks(title))


def test_pushing_again_adds_only_what_is_missing(label_studio, run, table, title):
    def added(*options):
        result = run(main, "push", table, "--project", title, "--json", *options)
        return json.loads(result.stdout)["added"]

    assert [added("--limit", 2), added(), added()] == [2, 4, 0]
    assert pushed_ids(label_studio, title) == ["s1", "s2", "s3", "s4", "s5", "s6"]
    assert "6 were there already" in run(main, "push", table, "--project", title).stdout


def test_two_pushes_at_once_make_one_project_with_no_double(label_studio, table, title):
    with ThreadPoolExecutor() as pool:
        urls = {pushed.url for pushed in pool.map(annotate.push, [table] * 2, [title] * 2)}
    assert len(urls) == 1
    assert pushed_ids(label_studio, title) == ["s1", "s2", "s3", "s4", "s5", "s6"]


def test_a_server_killed_in_mid_push_loses_and_doubles_nothing(label_studio, title, monkeypatch):
    monkeypatch.setattr(project, "_CHUNK", 200)
    rows, send, imports = many(600), Studio.send, []

    def killed_in_the_second_import(studio, method, path, body, **query):
        imports.extend([path] * path.endswith("import"))
        with ThreadPoolExecutor() as pool:
            reply = pool.submit(send, studio, method, path, body, **query)
            if len(imports) == 2:
                time.sleep(0.03)
                label_studio.server.process.kill()
            return reply.result()

    with monkeypatch.context() as patch, pytest.raises(UserError, match="does not answer"):
        patch.setattr(Studio, "send", killed_in_the_second_import)
        annotate.push(rows, title)
    with pytest.raises(UserError, match="ended by signal 9"):
        label_studio.server.wait()
    label_studio.restart()

    pushed = annotate.push(rows, title)
    assert pushed.added in (200, 400)
    assert pushed_ids(label_studio, title) == sorted(pushed.rows["id"])
    assert len(pushed.rows) == 600


def test_the_next_push_finishes_what_an_interrupted_one_left(
    label_studio, table, title, monkeypatch
):
    ada, ben, cy = label_studio.owner, label_studio.colleague("ben"), label_studio.colleague("cy")
    annotate.push(table, title, reviewers=2, limit=1)
    ada.review(title)
    ben.review(title, lambda task: "none")
    add = project.Project.add

    def overlapped_and_interrupted(self, tasks):
        add(self, tasks * 2)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(project.Project, "add", overlapped_and_interrupted)
        annotate.push(table, title, pick="disputed")
    assert annotate.push(table, title, pick="disputed").added == 0
    assert len(pushed_ids(label_studio, title)) == 2
    cy.answer(cy.next_task(title), "none")
    assert ada.next_task(title) is None


def test_more_than_a_page_of_tasks_and_of_projects(label_studio, title, monkeypatch):
    monkeypatch.setitem(project._READING, "page_size", 100)
    annotate.push(many(250), title)
    with Studio() as studio:
        for number in range(100):
            studio.send("POST", "/api/projects/", {"title": f"Another {number}"})
    assert annotate.push(many(250), title).added == 0
    assert annotate.status(title).sentences == 250


def test_a_project_of_another_kind_is_refused(label_studio, table, title):
    annotate.push(table, title, limit=1)
    with pytest.raises(UserError, match=r"has the labels .* but these are .*'data'"):
        annotate.push(table, title, task=Task(labels=["none", "theory", "method", "data"]))
    with pytest.raises(UserError, match="was made with --reviewers 1"):
        annotate.push(table, title, reviewers=2)
    assert len(pushed_ids(label_studio, title)) == 1
    label_studio.owner.call("POST", "/api/projects/", {"title": "By hand"})
    with pytest.raises(UserError, match="was not made by `push`"):
        annotate.push(table, "By hand")


def test_two_people_at_once_get_different_sentences(label_studio, table, title):
    annotate.push(table, title)
    people = label_studio.owner, label_studio.colleague("ben")
    assert len({person.next_task(title)["id"] for person in people}) == 2


def test_each_sentence_goes_to_so_many_people_and_a_ruling_to_one(label_studio, table, title):
    ada, ben, cy = label_studio.owner, label_studio.colleague("ben"), label_studio.colleague("cy")
    annotate.push(table, title, reviewers=2, limit=2)

    def work(person, answer):
        seen = []
        while task := person.next_task(title):
            assert task["annotations"] == []
            person.answer(task, answer)
            seen.append(task["data"]["question"])
        return seen

    assert len(work(ada, ACCEPT)) == 2
    assert annotate.status(title).fates["pending"] == 2
    assert len(work(ben, "method")) == 2
    assert work(cy, ACCEPT) == []
    assert annotate.pull(table, project=title).aside["reason"].tolist() == ["disputed"]

    assert [annotate.push(table, title, pick="disputed").rulings for _ in "12"] == [1, 0]
    assert work(cy, "none") == ["Reviewers disagreed (method 1, theory 1). Which label fits?"]
    assert work(ben, "method") == []
    rows = annotate.pull(table, project=title).rows.set_index("review")
    assert rows["labelled_by"]["accepted"] == "reviewer:ben@example.org;reviewer:owner@example.org"
    assert rows["labelled_by"]["relabelled from theory"] == "reviewer:cy@example.org"


def test_files_for_import_by_hand_make_a_working_project(label_studio, table, title, tmp_path):
    tasks, page = annotate.push(table, export=tmp_path / "tasks.json").files
    owner = label_studio.owner
    made = owner.call("POST", "/api/projects/", {"title": title, "label_config": page.read_text()})
    owner.call("POST", f"/api/projects/{made['id']}/import", json.loads(tasks.read_text()))
    owner.review(title)
    assert annotate.pull(table, project=title).counts["accepted"] == 6
    assert annotate.push(table, title).added == 0
