"""`init`, `plan`, and the mistakes that are refused before any request."""

import json

import pandas as pd
import pytest

import augment
from augment.screening.form import Form
from equipoise.task import load_task
from tests.augment.conftest import RARE, offered, synthetic


def test_init_writes_a_sample_that_plan_reads(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "model-written" in command("init").stdout
    assert command("init").exit_code == 0
    classes = json.loads(command("plan", "data.csv", "--json").stdout)["classes"]
    assert classes["applied"]["target"] == 5 * classes["applied"]["train"]
    assert classes["none"]["to_write"] == classes["theoretical"]["to_write"] == 0


def test_init_writes_a_table_s_labels_and_replaces_nothing(command, data):
    task = data.with_name("task.yaml")
    assert "--negative" in command("init", data).stderr
    command("init", data, "--negative", "none")
    assert load_task(task).positives == ["methodological", RARE]
    task.write_text(edited := task.read_text() + "# mine\n")
    for options in (["--negative", "none"], ["--task", "innovation"]):
        assert "there already" in command("init", data, *options).stderr
    assert task.read_text() == edited


@pytest.mark.parametrize(
    ("counts", "target", "expected"),
    [
        ({"a": 300, "b": 20, "c": 4}, None, {"a": 300, "b": 100, "c": 50}),
        ({"a": 90}, None, {"a": 400}),
        ({"a": 30, "b": 20}, {"b": 25}, {"b": 25}),
        ({"a": 30, "b": 20}, [40, "B=25"], {"none": 40, "a": 40, "b": 25}),
    ],
)
def test_targets(counts, target, expected):
    labels = [name for name, count in ({"none": 400} | counts).items() for _ in range(count)]
    rows = pd.DataFrame({"label": [*labels, "none"], "split": ["train"] * len(labels) + ["dev"]})
    rows["text"] = [f"Sentence {number}." for number in rows.index]
    plan = augment.plan(rows, negative="none", target=target)
    assert plan.classes["target"].dropna().to_dict() == expected


def test_plan_prices_a_hosted_model_with_no_key(data):
    plans = [augment.plan(data, task="innovation", llm="claude", batch=b) for b in (False, True)]
    assert plans[0].estimate.cost == pytest.approx(2 * plans[1].estimate.cost)
    assert "Spending stops at $5.00" in str(plans[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "poetic=9"], "not one of"),
        (["--target", "many"], "is not N or LABEL=N"),
        (["--target", "9999999"], "up to 200000"),
        (["--strategy", "poem"], "There is no strategy"),
        (["--strategy", "hard-negative"], "Give that class a target"),
        (["--strategy", "bad.jinja"], "'nothing' is undefined"),
        (["--strategy", "sum.jinja"], "division by zero"),
        (["--min-length", 9, "--max-length", 5], "Swap them"),
        (["--min-fluency", "nan"], "--min-fluency"),
        (["--text-column", "body"], "no column 'body'"),
        (["-o", "out.docx"], "docx"),
        (["-o", "data.csv/out.csv"], "Cannot write"),
        (["--judge", "claude"], "ANTHROPIC_API_KEY"),
    ],
)
def test_a_mistake_is_one_line_before_any_request(
    command, data, server, monkeypatch, options, message
):
    monkeypatch.chdir(data.parent)
    data.with_name("bad.jinja").write_text("{{ nothing }}")
    data.with_name("sum.jinja").write_text("{{ 1 / 0 }}")
    llm = ["--llm", "openai:scripted", "--base-url", server.url]
    result = command("generate", data, "-o", "out.csv", "--task", "innovation", *llm, *options)
    assert result.exit_code != 0
    assert message in result.stderr.splitlines()[-1]
    assert not server.calls
    assert not list(data.parent.glob("out*"))


def test_init_asks_for_the_label_column_and_remembers_its_name(command, table, tmp_path):
    data = tmp_path / "mine.csv"
    table.rename(columns={"label": "The kind"}).to_csv(data, index=False)
    assert "'The kind'" in command("init", data).stderr
    said = command("init", data, "--label-column", "The kind", "--no-negative").stdout
    assert said.endswith(f"Next: augment plan {data}\n")
    assert "under `negative`" in said
    assert RARE in json.loads(command("plan", data, "--json").stdout)["classes"]


def test_after_init_no_command_needs_the_columns_named(command, generate, table, fresh, tmp_path):
    data = tmp_path / "mine.csv"
    table.rename(columns={"text": "review", "label": "origin"}).to_csv(data, index=False)
    command("init", data, "--text-column", "review", "--label-column", "origin", "--no-negative")
    summary, written = generate(source=data)
    assert len(synthetic(written)) == summary["added"] > 0
    assert set(synthetic(written)["label"]) == {RARE}
    for names in ({}, {"text": "review"}, {"text": "review", "label": "origin"}):
        candidates = offered([fresh[-1]]).rename(columns=names)
        result = augment.filter(tmp_path / "out.csv", candidates)
        assert fresh[-1] in [*result.rows["review"], *result.aside["text"]]


def test_reviews_in_an_output_that_cannot_be_read_are_not_written_over(command, data):
    path = data.with_name("reviewed.csv")
    path.write_text(content := "id,text,label,review\n1,One.,none,accepted\n1,Two.,none,\n")
    result = command("filter", data, "--candidates", data, "-o", path, "--task", "innovation")
    assert "may hold reviews" in result.stderr
    assert path.read_text() == content


def test_filter_never_writes_over_its_candidates(command, data):
    path = data.with_name("offered.csv")
    path.write_text(content := f"text,label\nWe prove it.,{RARE}\n")
    result = command("filter", data, "--candidates", path, "-o", path, "--task", "innovation")
    assert "holds the candidates" in result.stderr
    assert path.read_text() == content


def test_a_lower_case_start_is_a_fragment_only_where_real_rows_have_capitals(table):
    form, cut = Form(table, {}), "proposed a method to measure the height of the tides."
    assert form.fault(cut, RARE) == form.fault(f"a group {cut}", RARE) == "fragment"
    for start in ("We", "mRNA", "p53", "α", "k-means", "“We"):
        assert form.fault(f"{start} {cut}", RARE) == ""
    assert Form(table.assign(text=table["text"].str.lower()), {}).fault(cut, RARE) == ""
