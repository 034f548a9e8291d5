"""Time `push` and `pull` against Label Studio's SDK, on a server of their own.

python -m benchmarks.annotate_speed data/ncg.jsonl.gz --tasks 20000
"""

import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click
from label_studio_sdk import LabelStudio

import annotate
from annotate.studio.dealing import choice
from equipoise.formats import read_frame, write_frame

T = TypeVar("T")


def timed(name: str, work: Callable[[], T]) -> T:
    """Do the work, and print how long it took."""
    start = time.perf_counter()
    result = work()
    print(f"{name}: {time.perf_counter() - start:.1f} s", flush=True)
    return result


def reviewed(task: dict[str, Any]) -> dict[str, Any]:
    """The task with one review, which accepts its label."""
    box = {"from_name": "correction", "to_name": "text", "type": "textarea"}
    result = [choice(task["meta"]["label"]), box | {"value": {"text": [task["data"]["text"]]}}]
    return task | {"annotations": [{"result": result, "ground_truth": False}]}


def compare(table: Path, server: annotate.Server) -> None:
    """Both sides send the same tasks to an empty project, and read the same reviewed project."""
    url, token = server.url, server.account.token
    sdk = LabelStudio(base_url=url, api_key=token, timeout=600)
    tasks_file = table.with_name("tasks.json")
    annotate.push(table, export=tasks_file, pick="all")
    tasks = json.loads(tasks_file.read_text(encoding="utf-8"))
    page = tasks_file.with_suffix(".xml").read_text(encoding="utf-8")
    for turn in (1, 2):
        bare = sdk.projects.create(title=f"bare {turn}", label_config=page).id
        timed("SDK, one import", partial(sdk.projects.import_tasks, bare, request=tasks))
        push = partial(annotate.push, table, f"ours {turn}", pick="all", url=url, token=token)
        pushed = timed("push", push)

    done = sdk.projects.create(title="done", label_config=page).id
    sdk.projects.import_tasks(done, request=list(map(reviewed, tasks)))
    output = table.with_name("reviewed.csv")
    pulled = timed(
        "pull", lambda: annotate.pull(table, output, project="done", url=url, token=token)
    )
    exported = timed("SDK, export", lambda: sdk.projects.exports.as_json(done))
    listed = timed("SDK, plain listing", lambda: list(sdk.tasks.list(project=done)))
    assert len(tasks) == pushed.added == pulled.counts["accepted"] == len(exported) == len(listed)


@click.command()
@click.argument("data", type=click.Path(exists=True))
@click.option("--tasks", default=20_000)
def main(data: str, tasks: int) -> None:
    """Use the first rows of DATA, a labelled table."""
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch) / "table.csv"
        write_frame(read_frame(data)[:tasks], table)
        with annotate.start(port=0, folder=Path(scratch) / "server") as server:
            compare(table, server)


if __name__ == "__main__":
    main()
