import pandas as pd
import pytest

from equipoise.dataset import load_dataset
from equipoise.documents import read_inputs
from equipoise.errors import UserError
from equipoise.table import read_table
from equipoise.task import BUILT_IN, Task, load_task


def frame(*labels):
    return pd.DataFrame({"text": [f"Sentence {i}." for i in range(len(labels))], "label": labels})


def task_from(tmp_path, text):
    (tmp_path / "task.yaml").write_text(text)
    return load_task(tmp_path / "task.yaml")


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_task_survives_its_file(tmp_path, name):
    task = load_task(name)
    assert (task.negative, len(task.positives)) == ("none", 3)
    assert task_from(tmp_path, task.to_yaml()) == task


def test_a_label_called_null_does_not_become_the_negative_class(tmp_path):
    for negative in (None, "Null"):
        task = Task(labels=["positive", "Null"], negative=negative)
        assert task_from(tmp_path, task.to_yaml()).negative == negative


@pytest.mark.parametrize("read", [read_table, lambda *a, **k: read_inputs(*a, **k).table])
def test_the_task_file_names_the_columns_of_the_tables_that_have_them(tmp_path, read):
    task_from(tmp_path, "labels: [a, b]\ncolumns: {text: Body, label: Kind}\n")
    (tmp_path / "mine.csv").write_text("A title\ntext,body,Kind\nWhole.,Part.,a\n")
    (tmp_path / "usual.csv").write_text("text,label\nUsual.,b\n")
    for name, options, expected in [
        ("mine.csv", {}, ["Part.", "a"]),
        ("mine.csv", {"text_column": "text"}, ["Whole.", "a"]),
        ("usual.csv", {}, ["Usual.", "b"]),
    ]:
        assert read(tmp_path / name, **options).rows.loc[0, ["text", "label"]].tolist() == expected


def test_a_named_task_brings_its_columns_and_a_model_keeps_none(tmp_path):
    task = task_from(tmp_path, "labels: [a, b]\ncolumns: {label: Kind}\n")
    rows = frame("a", "b").rename(columns={"label": "Kind"})
    assert load_dataset(rows, task=task).table.rows["label"].tolist() == ["a", "b"]
    assert "Kind" not in task.to_yaml() + task.model_dump_json()


def test_another_programs_task_file_does_not_stop_a_table_from_being_read(tmp_path):
    (tmp_path / "task.yaml").write_text("steps: [build]\n")
    frame("a").to_csv(tmp_path / "t.csv", index=False)
    assert len(read_table(tmp_path / "t.csv").rows) == 1


def test_words_that_yaml_would_retype_are_labels(tmp_path):
    task = task_from(tmp_path, "negative: no\nlabels:\n  no:\n  0: Zero.\n  null: {aliases: [1]}\n")
    assert (task.names, task.negative, task.resolve("1.0")) == (["no", "0", "null"], "no", "null")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no `labels`"),
        ("labels: [a", "not valid YAML"),
        ("labels: [a]", "from 2 to"),
        ("labels: [a, A]", "stands for two labels"),
        ("labels: {a: One., b: Two., a: Three.}", "stands twice"),
        ("labels: [a, b]\nnegtive: a", "negtive"),
        ("labels: [a, b]\nnegative: c", "'c' is not a label"),
    ],
)
def test_a_bad_task_file_names_its_fault(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        task_from(tmp_path, text)


@pytest.mark.parametrize(
    ("given", "read"),
    [
        (["Own work", "own_work.", "own  work", "Gap"], ["own work"] * 3 + ["Gap"]),
        (["1.0", "1", "0,0", ""], ["1", "1", "0", ""]),
        (["1.0", "1.1", "1.10"], ["1.0", "1.1", "1.10"]),
        (["A", "A-", "-1", "1"], ["A", "A-", "-1", "1"]),
    ],
)
def test_spellings_of_one_label_are_one_class(given, read):
    assert load_dataset(frame(*given)).table.rows["label"].tolist() == read


def test_the_task_beside_the_table_is_used_with_its_aliases(tmp_path):
    task_from(tmp_path, "negative: none\nlabels: {none: {aliases: 0}, claim: {aliases: 1}}")
    (tmp_path / "t.csv").write_text("Label,Sentence\n0,It rained.\n1.0,We show why.\n")
    table, task = load_dataset(tmp_path / "t.csv")
    assert (table.rows["label"].tolist(), task.negative) == (["none", "claim"], "none")


@pytest.mark.parametrize("label", ["none", "None", "non-innovative", "not relevant"])
def test_two_phases_never_become_one_by_accident(label):
    with pytest.raises(UserError, match="--no-negative"):
        load_dataset(frame(label, "claim"))
    assert load_dataset(frame(label, "claim"), negative=label.upper()).task.negative == label
    assert load_dataset(frame(label, "claim"), negative=False).task.negative is None


def test_a_task_file_can_say_that_there_is_no_negative_class(tmp_path):
    silent = task_from(tmp_path, "labels: [none, claim]")
    with pytest.raises(UserError, match="--no-negative"):
        load_dataset(frame("none", "claim"), task=silent)
    explicit = task_from(tmp_path, "labels: [none, claim]\nnegative: null")
    assert load_dataset(frame("none", "claim"), task=explicit).task.negative is None


@pytest.mark.parametrize(
    ("source", "reading", "message"),
    [
        (frame("a", "A"), {}, "only one class"),
        (frame("", ""), {}, "no labelled rows"),
        (frame("a").drop(columns="label"), {}, "--label-column"),
        (frame("none", "aplied"), {"task": "innovation"}, "row 2: the label 'aplied'"),
        (frame("a", "b"), {"task": "novelty"}, "no task novelty"),
        (frame(*map(str, range(501))), {}, "501 different labels"),
    ],
)
def test_bad_labels_are_refused(source, reading, message):
    with pytest.raises(UserError, match=message):
        load_dataset(source, **reading)


def test_odd_rows_are_reported_and_kept(capsys):
    source = pd.DataFrame({"text": ["The same.", "", "the  same. "], "label": ["a", "a", "b"]})
    assert len(load_dataset(source).table.rows) == 3
    messages = capsys.readouterr().err
    assert "row 1 and row 3 have the same text, labelled 'a', 'b'" in messages
    assert "row 2 has a label but no text" in messages
    assert "too small to split: 'a', 'b'" in messages


def test_synthetic_rows_show_that_the_label_column_was_not_named():
    rows = frame("none", "applied").rename(columns={"label": "Kind"})
    assert load_dataset(rows, need_labels=False, task="innovation").table.rows["label"].eq("").all()
    with pytest.raises(UserError, match="--label-column"):
        load_dataset(
            rows.assign(origin=["real", "synthetic"]), need_labels=False, task="innovation"
        )
