import json

import pandas as pd
import pytest

import equipoise.table
from equipoise.errors import UserError
from equipoise.table import aside_path, model_labelled, read_table

MADE = pd.DataFrame({"text": ["Made one.", "Made two."], "label": "a", "origin": "synthetic"})


def table_with_a_row_aside():
    table = read_table(pd.DataFrame({"text": ["Real."], "label": ["a"]})).add(MADE)
    return table.set_aside(pd.DataFrame({"reason": ["pending"]}, index=[2]))


def test_headers_are_found_in_any_case_and_written_back_as_they_were():
    frame = pd.DataFrame({"Label": [1.0, None], " Sentence ": ["A.", "B."], "CV Fold": ["0", "1"]})
    table = read_table(frame)
    assert table.rows[["text", "label", "cv_fold"]].to_numpy().tolist() == [
        ["A.", "1", "0"],
        ["B.", "", "1"],
    ]
    assert list(table.to_frame()) == ["Label", " Sentence ", "CV Fold", "id", "origin"]


def test_a_named_text_column_leaves_a_column_called_text_alone():
    frame = pd.DataFrame({"text": ["Whole abstract."], "review": ["One line."]})
    table = read_table(frame, text_column="review")
    assert table.rows[["text", "review"]].to_numpy().tolist() == [["One line.", ""]]
    assert table.to_frame()[["text", "review"]].equals(frame)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize("header", ["review", "Review"])
def test_a_text_or_label_may_have_the_name_of_a_known_column(tmp_path, name, header):
    names = {"text_column": "review", "label_column": "origin"}
    table = read_table(pd.DataFrame({header: ["Dry."], "origin": ["Spain"]}), **names)
    table = table.replace(rows=table.rows.assign(review="accepted"))
    for _ in range(2):
        table.write(tmp_path / name)
        table = read_table(tmp_path / name, **names)
        found = table.rows[["text", "label", "origin", "review"]].to_numpy().tolist()
        assert found == [["Dry.", "Spain", "real", "accepted"]]
        assert list(table.original)[:2] == [header, "origin"]


@pytest.mark.parametrize(
    ("headers", "given", "expected"),
    [
        (["Sentence", "Label"], None, ""),
        (["text", "Sentence"], "Sentence", "Sentence"),
        (["text", "Text"], "Text", "Text"),
        (["Body"], "body", "Body"),
    ],
)
def test_a_name_is_remembered_if_it_would_not_be_found_again(headers, given, expected):
    table = read_table(pd.DataFrame([headers], columns=headers), text_column=given)
    assert (table.columns.text, table.columns.label) == (expected, "")


def test_a_reviewer_called_claude_is_no_model():
    by = ["claude", "claude-opus-4", "local:x", "claude@lab.org", "claude-m@lab.org", "claudette"]
    assert model_labelled(pd.DataFrame({"labelled_by": by})).tolist() == [True] * 3 + [False] * 3


def test_ids_are_unique_and_do_not_depend_on_labels():
    frame = pd.DataFrame({"text": ["Same.", "Same.", "Other."], "label": ["a", "a", "b"]})
    ids = read_table(frame).rows["id"]
    assert ids.is_unique
    assert read_table(frame.assign(label="c")).rows["id"].equals(ids)


def test_other_columns_keep_their_types_when_rows_are_added(tmp_path):
    row = {"text": "A.", "doc": 7, "position": 0, "year": 2024, "tags": ["x"], "zip": "007"}
    (tmp_path / "in.jsonl").write_text(json.dumps(row))
    read_table(tmp_path / "in.jsonl").add(MADE).write(tmp_path / "out.jsonl")
    first = (tmp_path / "out.jsonl").read_text().splitlines()[0]
    assert first.startswith(json.dumps(row)[:-1])


@pytest.mark.parametrize("name", ["out.csv", "out.v2.jsonl.gz", "out.parquet", "out.xlsx"])
def test_rows_set_aside_travel_with_the_table(tmp_path, name):
    table_with_a_row_aside().write(tmp_path / name)
    table = read_table(tmp_path / name)
    assert table.rows["text"].tolist() == ["Real.", "Made one."]
    assert table.aside[["text", "reason"]].to_numpy().tolist() == [["Made two.", "pending"]]


def test_the_aside_file_is_named_after_its_table():
    assert aside_path("runs/out.v2.csv.gz").name == "out.v2.aside.csv.gz"


def test_a_real_row_is_never_set_aside():
    with pytest.raises(ValueError, match="real row"):
        table_with_a_row_aside().set_aside(pd.DataFrame({"reason": ["odd"]}, index=[0]))


@pytest.mark.parametrize("writes_before_the_crash", [0, 1, 2])
def test_a_crash_between_the_two_files_loses_no_row(tmp_path, monkeypatch, writes_before_the_crash):
    path = tmp_path / "out.csv"
    table_with_a_row_aside().write(path)
    table = read_table(path)
    swapped = table.replace(aside=table.aside.head(0)).add(table.aside[list(table.rows)])
    swapped = swapped.set_aside(pd.DataFrame({"reason": ["rejected"]}, index=[1]))
    writes = iter([equipoise.table.write_frame] * writes_before_the_crash)
    monkeypatch.setattr(equipoise.table, "write_frame", lambda *args: next(writes)(*args))
    with pytest.raises(StopIteration):
        swapped.write(path)
    found = read_table(path)
    assert sorted([*found.rows["text"], *found.aside["text"]]) == [
        "Made one.",
        "Made two.",
        "Real.",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("body,label\nA.,a\n", "no column 'text', only 'body', 'label'"),
        ("text,label\n", "has no rows"),
        ("Text,TEXT\nA.,B.\n", "columns 'Text', 'TEXT'"),
        ("text,id\nA.,1\n\nB.,1\n", "row 4: `id` is '1', but must be unique"),
        ("text,id\nA.,a;b\n", "row 2: `id`"),
        ("text,split\nA.,holdout\n", "row 2: `split` is 'holdout'"),
        ("text,origin\nA.,Peru\n", "row 2: `origin` is 'Peru'"),
        ("text,position\nA.,first\n", "row 2: `position` is 'first'"),
        ("text,doc,position\nA.,p,1\nB.,p,1.0\n", "row 3: `position`"),
    ],
)
def test_a_bad_table_is_refused_with_the_row(tmp_path, content, message):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(UserError, match=message):
        read_table(tmp_path / "t.csv")
