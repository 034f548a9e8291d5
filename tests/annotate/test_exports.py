"""Export files: other people's projects, and files that cannot be used."""

import json

import pandas as pd
import pytest

import annotate
from annotate.cli import main
from equipoise.errors import UserError
from tests.annotate.server import ACCEPT
from tests.annotate.tables import export


def annotation(reviewer, cancelled=False, **choices):
    result = [
        {"from_name": name, "type": "choices", "value": {"choices": [label]}}
        for name, label in choices.items()
    ]
    return {"completed_by": reviewer, "result": result, "was_cancelled": cancelled}


@pytest.fixture
def theirs(tmp_path):
    def theirs(*tasks):
        numbered = [
            {"id": number, "data": data, "annotations": annotations}
            for number, (data, *annotations) in enumerate(tasks, 1)
        ]
        (tmp_path / "theirs.json").write_text(json.dumps(numbered))
        return tmp_path / "theirs.json"

    return theirs


def test_someone_elses_project_becomes_a_table(theirs):
    file = theirs(
        ({"review": "Fine."}, *(annotation(n, mood=m) for n, m in enumerate(["up", "up", "no"]))),
        ({"review": "Dull."}, annotation({"email": "ada@example.org"}, mood="down")),
        ({"review": "Skipped."}, annotation(1, cancelled=True, mood="up")),
    )
    rows = annotate.pull(export=file).rows
    assert rows[["text", "label", "labelled_by"]].to_numpy().tolist() == [
        ["Fine.", "up", "reviewer:0;reviewer:1"],
        ["Dull.", "down", "reviewer:ada@example.org"],
        ["Skipped.", "", ""],
    ]


def test_someone_elses_project_is_matched_to_a_table_by_its_text(theirs, table):
    file = theirs(
        ({"text": "coral reefs are in decline"}, annotation(1, kind="Theory")),
        ({"text": "Something else."}, annotation(1, kind="none")),
    )
    pulled = annotate.pull(table, export=file)
    assert pulled.rows.set_index("id")["label"]["r1"] == "theory"
    assert pulled.problems == {"unmatched": ["2"]}


def test_several_fields_are_never_guessed_among(theirs):
    file = theirs(({"title": "Bees", "body": "They dance."}, annotation(1, mood="up", kind="fact")))
    with pytest.raises(UserError, match="--label-field"):
        annotate.pull(export=file)
    with pytest.raises(UserError, match="--text-field"):
        annotate.pull(export=file, label_field="kind")
    rows = annotate.pull(export=file, label_field="kind", text_field="body").rows
    assert rows[["text", "label", "title"]].to_numpy().tolist() == [["They dance.", "fact", "Bees"]]


@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8"), (";", "utf-8-sig")])
def test_a_csv_export_has_a_row_for_each_annotation(tmp_path, separator, encoding):
    lines = [(1, 1, 7, "up", "Fine, é."), (2, 2, 7, "up", "Fine, é."), (3, 1, 8, "0", "Dull.")]
    lines.append(("Total", 4, 22, "", ""))
    names = ["annotation_id", "annotator", "id", "sentiment", "text"]
    file = tmp_path / "theirs.csv"
    pd.DataFrame(lines, columns=names).to_csv(file, sep=separator, encoding=encoding, index=False)
    rows = annotate.pull(export=file).rows
    assert rows[["text", "label"]].to_numpy().tolist() == [["Fine, é.", "up"], ["Dull.", "0"]]


def flat(path, **columns):
    """A CSV export of three reviewers' annotations of one task."""
    fixed = {"annotation_id": [1, 2, 3], "annotator": [1, 2, 3], "id": 7}
    pd.DataFrame(fixed | columns).to_csv(path, index=False)
    return path


def test_an_imported_label_is_not_taken_for_the_reviewers_answer(tmp_path):
    file = flat(tmp_path / "theirs.csv", text="Fine.", label="old", stance="new")
    with pytest.raises(UserError, match="--label-field"):
        annotate.pull(export=file)
    assert annotate.pull(export=file, label_field="stance").rows["label"].tolist() == ["new"]
    file = flat(file, Sentence="Fine.", _data_label="old", label="new", agreement=100)
    assert annotate.pull(export=file).rows["label"].tolist() == ["new"]


@pytest.mark.parametrize(("name", "given"), [("text", None), ("data", "data")])
def test_reviewers_notes_do_not_split_a_task(tmp_path, name, given):
    columns = {name: "Fine.", "mood": ["down", "up", "up"], "note": ["Hm.", "", "Sure."]}
    file = flat(tmp_path / "theirs.csv", **columns)
    rows = annotate.pull(export=file, label_field="mood", text_field=given).rows
    assert rows[["text", "label"]].to_numpy().tolist() == [["Fine.", "up"]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[]", "holds no tasks"),
        ('[{"text": "A table."}]', "not an export"),
        ('[{"data": 3, "annotations": []}]', "not an export"),
        ('[{"annotation_id": 1, "annotator": 1, "equipoise_id": "s1"}]', "lost its column"),
        ('[{"data": {"text": "Cut', "not valid JSON"),
        ('[{"data": {"equipoise_id": "s1", "equipoise_format": 2}}]', "newer Equipoise"),
    ],
)
def test_a_file_that_cannot_be_used_gives_one_line(run, table, tmp_path, content, cause):
    (tmp_path / "export.json").write_text(content)
    result = run(
        main, "pull", table, "--export", tmp_path / "export.json", "-o", tmp_path / "o.csv"
    )
    assert result.exit_code == 1
    assert cause in result.stderr.splitlines()[-1]
    assert not (tmp_path / "o.csv").exists()


def test_status_refuses_an_export_that_has_lost_the_proposals(tmp_path):
    file = flat(tmp_path / "ours.csv", text="Fine.", label="up", equipoise_id="s1")
    with pytest.raises(UserError, match="Export them as JSON"):
        annotate.status(export=file)


def test_neither_reviews_nor_a_paper_are_overwritten(table, tmp_path):
    file = export(table, {"s1": [ACCEPT]}, tmp_path / "export.json")
    with pytest.raises(UserError, match="holds the reviews"):
        annotate.pull(table, file, export=file)
    with pytest.raises(UserError, match="holds reviews"):
        annotate.push(table, export=file)
    (tmp_path / "paper.xml").write_text("<article/>")
    with pytest.raises(UserError, match="would replace"):
        annotate.push(table, export=tmp_path / "paper.json")
