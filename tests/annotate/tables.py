"""Short ways to make reviews with no server, and to look at what `pull` wrote."""

import json

import annotate
from equipoise.table import read_table
from tests.annotate.server import submitted


def fates(path):
    """Each row's label, its review and, if it is aside, the reason, by its id."""
    table = read_table(path)
    kept = {row.id: (row.label, row.review) for row in table.rows.itertuples()}
    return kept | {row.id: (row.label, row.review, row.reason) for row in table.aside.itertuples()}


def column(path, name):
    """One column of the rows that are not aside, by id."""
    return read_table(path).rows.set_index("id")[name].to_dict()


def by_id(answers):
    """A reviewer who gives these answers, and leaves the other sentences alone."""
    return lambda task: answers.get(task["data"]["equipoise_id"])


def export(rows, answers, path, first=1, **options):
    """Write a JSON export of the pushed rows, with a list of answers for some of them.

    Reviewer 1 gives each first answer, and so on. A pair is a choice and a corrected text.
    The tasks are numbered from `first`, as each project on a server has numbers of its own.
    """
    path.unlink(missing_ok=True)
    annotate.push(rows, export=path, **options)
    tasks = json.loads(path.read_text())
    for number, task in enumerate(tasks, first):
        given = answers.get(task["data"]["equipoise_id"], [])
        task["id"] = number
        task["annotations"] = [
            {"completed_by": reviewer, "result": submitted(task, answer)}
            for reviewer, answer in enumerate(given, 1)
        ]
    path.write_text(json.dumps(tasks))
    return path
