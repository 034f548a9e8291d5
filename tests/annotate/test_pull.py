"""`pull` and `status`, against the real server."""

import json
import sqlite3
from contextlib import closing

import pytest

import annotate
from annotate.cli import main
from annotate.studio.dealing import choice
from equipoise.errors import UserError
from equipoise.table import aside_path
from tests.annotate.server import ACCEPT, SKIP
from tests.annotate.tables import by_id, column, fates

pytestmark = pytest.mark.real

MENDED = 'We devise an assay for "lead", at 5 µg/kg.\nIn milk.'
ANSWERS = {
    "s1": ACCEPT,
    "s2": "theory",
    "s3": ("method", MENDED),
    "s4": "Reject: garbled",
    "s5": SKIP,
}


def written(path):
    return path.read_bytes(), aside_path(path).read_bytes()


def database(label_studio):
    with closing(sqlite3.connect(label_studio.folder / "label_studio.sqlite3")) as connection:
        tables = ("project", "task", "task_completion", "prediction", "tasks_annotationdraft")
        return [connection.execute(f"select * from {name}").fetchall() for name in tables]


def test_the_round_trip(label_studio, run, table, title, tmp_path):
    owner, output = label_studio.owner, tmp_path / "reviewed.csv"
    run(main, "push", table, "--project", title)
    owner.review(title, by_id(ANSWERS))
    [left] = [task for task in owner.tasks(title) if task["data"]["equipoise_id"] == "s6"]
    owner.call("POST", f"/api/tasks/{left['id']}/drafts", {"result": [choice("theory")]})
    before = database(label_studio)

    result = run(main, "pull", table, "--project", title, "-o", output)
    assert "Wrote 12 rows" in result.stdout
    assert {row: fate for row, fate in fates(output).items() if row[0] == "s"} == {
        "s1": ("theory", "accepted"),
        "s2": ("theory", "relabelled from method"),
        "s3": ("method", "accepted; edited"),
        "s4": ("method", "rejected (garbled): was method", "rejected"),
        "s5": ("theory", "", "pending"),
        "s6": ("theory", "", "pending"),
    }
    assert column(output, "text")["s3"] == MENDED
    assert column(output, "labelled_by")["s2"] == "reviewer:owner@example.org"

    first = written(output)
    for source in (table, output):
        run(main, "pull", source, "--project", title, "-o", output)
        assert written(output) == first
    assert database(label_studio) == before
    assert annotate.push(output, title).added == 0

    owner.answer(left, ACCEPT)
    annotate.pull(output, output, project=title)
    assert fates(output)["s6"] == ("theory", "accepted")


def test_each_export_gives_what_the_server_does(label_studio, table, title, tmp_path):
    annotate.push(table, title, reviewers=2)
    for person in (label_studio.owner, label_studio.colleague("ben")):
        person.review(title, by_id(ANSWERS))
    annotate.pull(table, tmp_path / "live.csv", project=title)
    for name in ("all.json", "min.json", "all.csv", "all.tsv"):
        export = label_studio.owner.export(title, tmp_path / name)
        annotate.pull(table, tmp_path / "file.csv", export=export)
        assert fates(tmp_path / "file.csv") == fates(tmp_path / "live.csv"), name
        assert column(tmp_path / "file.csv", "text")["s3"] == MENDED


def test_what_cannot_be_applied_is_reported(label_studio, run, table, title, tmp_path):
    owner, output = label_studio.owner, tmp_path / "reviewed.csv"
    annotate.push(table, title)
    owner.review(title, by_id({"s1": "poetry", "s2": ACCEPT}))
    tasks = {task["data"]["equipoise_id"]: task["id"] for task in owner.tasks(title)}
    owner.call("DELETE", f"/api/tasks/{tasks['s3']}/")
    owner.call("POST", f"/api/tasks/{tasks['s4']}/annotations/", {"result": []})
    data = dict.fromkeys(["text", "paper", "before", "after", "question"], "Added by hand.")
    stray = owner.call("POST", "/api/tasks/", {"project": owner.project(title)["id"], "data": data})

    result = run(main, "pull", table, "--project", title, "-o", output, "--json")
    assert json.loads(result.stdout)["problems"] == {
        "unknown_labels": ["poetry"],
        "malformed": [str(tasks["s4"])],
        "deleted": ["s3"],
        "not_ours": [str(stray["id"])],
    }
    assert [fates(output)[row][-1] for row in ("s1", "s3", "s4")] == ["pending"] * 3
    assert annotate.push(output, title).added == 1


def test_an_audit_leaves_the_rows_that_were_not_drawn(label_studio, table, title):
    drawn = annotate.push(table, title, limit=2).rows["id"]
    assert sorted(annotate.pull(table, project=title).aside["id"]) == sorted(drawn)


def test_status(label_studio, run, table, title):
    annotate.push(table, title, reviewers=2)
    label_studio.owner.review(title, by_id(ANSWERS))
    label_studio.colleague("ben").review(title, by_id(ANSWERS | {"s2": ACCEPT}))

    figures = json.loads(run(main, "status", "--project", title, "--json").stdout)
    counts = {"accepted": 2, "rejected": 1, "disputed": 1, "pending": 2}
    assert {fate: count for fate, count in figures["fates"].items() if count} == counts
    shares = {
        name: (rate["accepted"], rate["reviewed"])
        for group in figures["acceptance"].values()
        for name, rate in group.items()
    }
    by_label, by_template = (
        {"theory": (1, 1), "method": (1, 3)},
        {"rewrite": (1, 2), "vary": (1, 2)},
    )
    assert shares == {"": (2, 4), "local:tiny": (2, 4)} | by_label | by_template
    assert figures["kappas"][0]["kappa"] == pytest.approx((3 / 4 - 5 / 16) / (1 - 5 / 16))
    assert figures["alpha"] == pytest.approx(1 - 7 * 2 / 42)
    shown = run(main, "status", "--project", title).stdout
    assert "4 of 6 sentences reviewed" in shown
    assert "15% to 85%" in shown


def test_a_project_that_is_not_there_or_is_another_tables(label_studio, rows, title):
    annotate.push(rows, title)
    with pytest.raises(UserError, match="has no project 'Nowhere'"):
        annotate.status("Nowhere")
    with pytest.raises(UserError, match="Name the table that was pushed"):
        annotate.pull(rows.assign(text="Not " + rows["text"]), project=title)
    with pytest.raises(UserError, match="Name that table too"):
        annotate.pull(project=title)
