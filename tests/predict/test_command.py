import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import classify
from classify import prediction
from equipoise.formats import read_frame, write_frame
from tests.predict.conftest import ADDED, chances, papers

LINES = "We prove a theorem on soil water cell.\nEarlier work has studied graph cell market.\n"


@pytest.mark.parametrize("suffix", ["csv", "jsonl.gz", "json", "parquet", "xlsx"])
def test_scattered_papers_keep_rows_order_and_context(suffix, predict, model, small_parts):
    frame = papers(8, seed=5).rename(columns={"text": "Sentence"}).assign(code="007", predicted="x")
    frame = frame.sample(frac=1, random_state=0)
    write_frame(frame, f"in.{suffix}")
    assert predict(f"in.{suffix}", "-o", f"out.{suffix}").exit_code == 0
    before, after = (read_frame(f"{name}.{suffix}") for name in ("in", "out"))
    pd.testing.assert_frame_equal(after.iloc[:, :5], before.iloc[:, :5])
    assert list(after.columns[5:]) == ADDED
    assert after["predicted"].tolist() == before["label"].tolist()
    np.testing.assert_allclose(
        chances(after), chances(classify.load(model).predict(frame)), atol=2e-3
    )
    assert sorted(path.name for path in Path().iterdir()) == [f"in.{suffix}", f"out.{suffix}"]


def test_a_users_own_confidence_is_kept_and_a_models_is_replaced(predict, model):
    frame = papers(2).assign(confidence="sure", input_confidence="mine")
    write_frame(frame, "in.csv")
    predict("in.csv", "-o", "once.csv")
    predict("once.csv", "-o", "twice.csv")
    own = [*papers(1).columns, "input_input_confidence", "input_confidence"]
    for found in (read_frame("twice.csv"), classify.load(model).predict(frame)):
        assert list(found.columns) == [*own, *ADDED]
        assert set(found["input_input_confidence"]) == {"sure"}
    assert list(classify.load(model).predict(found[:0]).columns) == [*own, *ADDED]


def test_the_model_is_given_whole_papers_and_never_much_at_once(model, small_parts, monkeypatch):
    loaded, seen = classify.load(model), []
    label = loaded.probabilities
    monkeypatch.setattr(loaded, "probabilities", lambda rows: seen.append(rows) or label(rows))
    lone = pd.DataFrame({"text": ["We prove it."] * 30 + [" "]})
    result = classify.predict(loaded, pd.concat([papers(9), lone]).sample(frac=1, random_state=1))
    assert max(map(len, seen)) < 18 + 5 and not any("label" in rows for rows in seen)
    assert all(set(rows["doc"][rows["doc"] != ""].value_counts()) <= {5} for rows in seen)
    assert (len(result.rows), result.unlabelled) == (76, 1)


def test_a_paper_is_whole_across_shards(predict, model, small_parts):
    frame = papers(6).sample(frac=1, random_state=2).rename(columns={"text": "Sentence"})
    for number, suffix in enumerate(["csv", "jsonl", "parquet"]):
        write_frame(frame[10 * number : 10 * number + 10], f"shards/{number}.{suffix}")
    for _ in range(2):  # the second run finds the outputs of the first among the shards
        result = predict("shards", "-o", "shards/all.csv", "--summary", "shards/n.csv", "--json")
        assert json.loads(result.stdout).items() >= {"papers": 6, "skipped": []}.items()
    found = read_frame("shards/all.csv")
    assert list(found.columns) == [*frame.columns, "file", *ADDED]
    assert found["doc"].tolist() == frame["doc"].tolist()
    np.testing.assert_allclose(
        chances(found), chances(classify.load(model).predict(frame)), atol=2e-3
    )


def test_the_summary_counts_each_paper_by_type(predict, small_parts):
    frame = papers(7).sample(frac=1, random_state=3)
    write_frame(frame.assign(Title="On " + frame["doc"], Year=2020), "in.csv")
    predict("in.csv", "-o", "out.csv", "--summary", "papers.jsonl")
    counts = {"sentences": 5, "n_theory": 1, "n_none": 2, "n_method": 2}
    assert read_frame("papers.jsonl").to_dict("records") == [
        {"doc": doc, "title": f"On {doc}", "year": "2020", **counts}
        for doc in frame["doc"].unique()
    ]


def test_standard_input_and_papers(predict):
    result = predict("-", "-o", "lines.csv", "--json", input=LINES)
    assert json.loads(result.stdout)["predicted"] == {"theory": 1, "none": 1, "method": 0}
    assert list(read_frame("lines.csv").columns) == ["text", *ADDED]
    Path("paper.txt").write_text(LINES.replace("\n", " "))
    Path("broken.pdf").write_text("not a PDF")
    result = predict("paper.txt", "broken.pdf", "-o", "out.csv")
    assert "2 sentences from 1 paper; 1 skipped" in result.stdout
    assert "broken.pdf: broken, or not a PDF" in result.stderr
    assert read_frame("out.csv")["text"].tolist() == LINES.splitlines()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in/a.csv -o in/a.csv", "is an input"),
        ("in -o in/a.csv", "is an input"),
        ("links -o in/a.csv", "is an input"),
        ("in -o out.csv --summary in/a.csv", "is an input"),
        ("in -o out.csv --summary out.csv", "both the output and the summary"),
        ("in -o out.docx", "not named like a table"),
        ("in -o out.html", "at most 9 sentences"),
        ("gone.csv -o out.csv", "no file or folder"),
        ("in -o out.csv --text-column body", "no column 'body'"),
        ("- -o out.csv", "no text in the input"),
        ("in -o out.csv --ray local", "takes the HOST:PORT"),
        ("in -o out.csv --ray=", "takes the HOST:PORT"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(arguments, cause, predict, monkeypatch):
    monkeypatch.setattr(prediction, "MAX_PAGE_SENTENCES", 9)
    write_frame(papers(2), "in/a.csv")
    before = Path("in/a.csv").read_bytes()
    Path("links").mkdir()
    Path("links/b.csv").symlink_to("../in/a.csv")
    result = predict(*arguments.split(), input="\n")
    assert result.exit_code == 1 and cause in result.stderr and result.stderr.count("\n") == 1
    assert sorted(map(str, Path().rglob("*"))) == ["in", "in/a.csv", "links", "links/b.csv"]
    assert Path("in/a.csv").read_bytes() == before


def test_an_earlier_output_is_replaced_unless_it_is_named_as_an_input(predict):
    write_frame(papers(2), "in/a.csv")
    for name in ("in/out.csv", "in/out.html"):
        for _ in range(2):
            assert json.loads(predict("in", "-o", name, "--json").stdout)["skipped"] == []
        assert "is an input" in predict("in", name, "-o", name).stderr
        Path(name).unlink()


def test_no_library_is_imported_before_its_format_is_met():
    code = (
        "import sys, classify.prediction; from equipoise.documents import read_inputs;"
        "read_inputs('-'); print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], input=b"One.", capture_output=True, check=True
    )
    heavy = {"torch", "ray", "pypdfium2", "nupunkt", "xlsxwriter", "markdown_it", "bibtexparser"}
    assert not heavy & set(done.stdout.decode().split())


def test_columns_that_no_model_reads_may_hold_anything(predict):
    write_frame(papers(2).assign(split="holdout", similarity="high"), "in.csv")
    assert predict("in.csv", "-o", "out.csv").exit_code == 0
    assert set(read_frame("out.csv")[["split", "similarity"]].stack()) == {"holdout", "high"}


def test_a_split_of_the_users_own_passes_through_in_python_too(model, tmp_path):
    frame = pd.DataFrame({"text": ["We propose a new assay."], "Split": ["holdout 2"]})
    frame.to_csv(tmp_path / "in.csv", index=False)
    for source in (frame, tmp_path / "in.csv"):
        assert classify.load(model).predict(source)["Split"].tolist() == ["holdout 2"]
