import json
import re
import shutil

import pandas as pd
import pytest

from classify.cli import main
from equipoise.formats import read_frame
from tests.classify.conftest import papers
from tests.llm.server import Answer, ScriptedServer


@pytest.fixture
def train(run, tiny_encoder, tmp_path):
    def train(frame, *options):
        frame.to_csv(tmp_path / "data.csv", index=False)
        usual = ["-o", tmp_path / "model", "--encoder", tiny_encoder, "--epochs", 1]
        return run(main, "train", tmp_path / "data.csv", *usual, "--negative", "none", *options)

    return train


def test_train_prints_each_phase_and_writes_a_folder_that_stands_alone(
    train, tmp_path, tiny_encoder
):
    result = train(papers())
    assert all(part in result.stdout for part in ("Phase 1", "Phase 2", "End to end", "Macro-F1"))
    assert str(tiny_encoder) in result.stderr
    files = [path for path in (tmp_path / "model").rglob("*") if path.is_file()]
    assert {path.suffix for path in files} - {""} == {".json", ".safetensors", ".yaml", ".md"}
    assert json.loads((tmp_path / "model/equipoise.json").read_text())["format_version"] == 1
    assert "Macro-F1" in (tmp_path / "model/README.md").read_text()


def test_long_sentences_a_models_labels_and_missing_classes_are_reported(train):
    frame = papers().assign(labelled_by=["local:small", "reviewer:ann"] * 100)
    frame["split"] = ["train"] * 150 + ["dev"] * 25 + ["test"] * 25
    frame.loc[[0, 1], "text"] = "water " * 200
    frame.loc[3, "label"], frame.loc[151, "label"] = "only-train", "only-dev"
    result = train(frame, "--json")
    found = json.loads(result.stdout)
    assert found["truncated"] == 2 and "2 of the training sentences" in result.stderr
    assert found["scores"]["test"]["model_labelled"] == 12
    assert found["scores"]["test"]["end_to_end"]["classes"]["only-train"]["f1"] is None
    assert "'only-dev'" in result.stderr


def test_out_of_fold_predicts_every_row_once(train, tmp_path):
    frame = papers(20).assign(cv_fold=[0] * 50 + [1] * 50, note="kept", confidence="sure")
    frame.loc[0, "label"], frame.loc[99, "label"] = "", "only-here"
    result = train(frame, "--out-of-fold", tmp_path / "folds.csv", "--json")
    folds = pd.read_csv(tmp_path / "folds.csv")
    assert folds["text"].tolist() == frame["text"].tolist() and (folds["note"] == "kept").all()
    assert (folds["input_confidence"] == "sure").all()
    assert folds["predicted"].notna().all() and folds["p_only-here"][99] < 1e-6
    assert json.loads(result.stdout)["scores"]["out_of_fold"]["rows"] == 99


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--recipe", "best"], "no recipe 'best'"),
        (["--encoder", "/no/such/folder"], "Cannot load the model"),
        (["--device", "cuda:99"], "no cuda:99 device"),
        (["--llm", "claude"], "--recipe prompt"),
        (["--lora", "--frozen"], "only one of"),
        (["--out-of-fold", "folds.docx"], "folds.docx"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(options, cause, train, tmp_path):
    result = train(papers(10), *options)
    assert result.exit_code and cause in result.stderr.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (papers(10).drop(columns="label"), [], "no column 'label'"),
        (papers(10).drop(columns="text"), [], "--text-column"),
        (pd.DataFrame(), [], "empty"),
        (papers(10).assign(label="none"), [], "only one class"),
        (papers(10), ["--task", "innovation"], "the label 'method' is not one of"),
        (papers(10).assign(split="test"), [], "train split has no labelled rows"),
        (papers(1).assign(cv_fold=0), ["--out-of-fold", "folds.csv"], "two folds or more"),
    ],
)
def test_a_bad_table_gets_one_line_and_leaves_nothing(frame, options, cause, train, tmp_path):
    result = train(frame, *options)
    assert result.exit_code == 1 and cause in result.stderr.splitlines()[-1]
    assert "Training on" not in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


def test_with_hardly_any_positive_rows_the_headline_is_still_macro_f1(train):
    frame = papers(80).assign(label="none")
    frame.loc[[2, 102, 202], "label"] = "theory"
    result = train(frame, "--recipe", "flat")
    assert re.search(r"theory +undefined +0\.0 +0\.0 +1\n", result.stdout)
    assert "Macro-F1 49." in result.stdout and "accuracy" not in result.stdout.lower()


def test_a_class_too_small_to_split_is_named_and_still_trained(train):
    frame = papers(10)
    frame.loc[0, "label"] = "lonely"
    result = train(frame, "--json")
    assert "too small to split: 'lonely'" in result.stderr
    assert json.loads(result.stdout)["real"]["lonely"] == 1


def test_a_report_never_takes_the_place_of_a_table(run, trained, table):
    before = table.read_bytes()
    result = run(main, "evaluate", trained().folder, table, "--report", table)
    assert result.exit_code == 1 and ".html" in result.stderr and table.read_bytes() == before


def test_train_never_replaces_a_folder_that_is_not_a_model(train, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/thesis.tex").write_text("mine")
    assert "did not write" in train(papers()).stderr
    assert (tmp_path / "model/thesis.tex").read_text() == "mine"


def test_evaluate_scores_only_what_the_model_has_not_seen(run, trained, table, tmp_path):
    def evaluate(frame, *options):
        frame.to_csv(tmp_path / "new.csv", index=False)
        result = run(main, "evaluate", trained().folder, tmp_path / "new.csv", "--json", *options)
        return json.loads(result.stdout)["rows"], result.stderr

    new, old = papers(4, seed=6), pd.read_csv(table)
    tested = trained().scores["test"].end_to_end.rows
    assert evaluate(new)[0] == 20
    assert evaluate(old)[0] == tested
    assert evaluate(pd.concat([old, new]))[0] == tested + 20
    rows, messages = evaluate(old, "--split", "all")
    assert rows == 200 and "flatters" in messages


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("equipoise.json", None, "is not a model"),
        ("equipoise.json", '{"format_version": 99}', "format 99"),
        ("head.safetensors", "cut off", "damaged"),
        ("decision.json", None, "damaged"),
        ("encoder/model.safetensors", "cut off", "Cannot load the model"),
    ],
)
def test_a_broken_folder_gets_one_line(name, content, cause, run, trained, table, tmp_path):
    folder = shutil.copytree(trained().folder, tmp_path / "model")
    (folder / name).write_text(content) if content else (folder / name).unlink()
    result = run(main, "evaluate", folder, table)
    assert result.exit_code == 1 and cause in result.stderr.splitlines()[-1]


def test_the_prompt_recipe_is_saved_scored_and_never_guesses(run, table, tmp_path):
    def answer(call):
        return "I cannot say." if "Gibberish" in call.prompt else '{"label": "method"}'

    with ScriptedServer(answer) as server:
        url = server.url.replace("//", "//ann:s3cret@")
        llm = ["--llm", "openai:scripted", "--base-url", url, "--shots", 1]
        result = run(
            main, "train", table, "-o", tmp_path / "m", "--recipe", "prompt", *llm, "--json"
        )
        lines = "We measure it.\nGibberish here.\n"
        run(main, "predict", tmp_path / "m", "-", "-o", tmp_path / "out.csv", input=lines)
    written = "".join(path.read_text() for path in (tmp_path / "m").iterdir())
    assert server.url in written and "s3cret" not in written + result.output
    found = json.loads(result.stdout)
    assert (found["steps"], found["real_rows"]) == (0, 4)
    assert found["scores"]["test"]["end_to_end"]["classes"]["method"]["recall"] == 1
    assert read_frame(tmp_path / "out.csv")["predicted"].tolist() == ["method", ""]
    examples = json.loads((tmp_path / "m/examples.json").read_text())
    last = server.calls[-1]
    assert all(text in f"{last.system} {last.prompt}" for text, _ in examples)


def test_one_cap_on_spending_covers_every_fold(run, table, tmp_path):
    answer = Answer('{"label": "method"}', tokens=(200, 10))
    options = ["--recipe", "prompt", "--shots", 1, "--out-of-fold", tmp_path / "folds.csv"]
    with ScriptedServer(lambda call: answer) as server:
        llm = ["--llm", "openai:scripted", "--base-url", server.url, "--price", 10, 10]
        result = run(main, "train", table, "-o", tmp_path / "m", *options, *llm, "--max-cost", 0.1)
    assert result.exit_code == 0 and "were not sent" in result.stderr
    assert 0.05 < len(server.calls) * sum(answer.tokens) * 10 / 1e6 <= 0.1
