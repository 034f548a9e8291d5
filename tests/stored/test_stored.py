"""What an earlier release stored still opens, and means the same. Never rewrite these files."""

import json
import os
import re
import shutil
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import classify
from classify.models.folder import FORMAT_VERSION
from equipoise.dataset import load_dataset
from equipoise.llm import Request, cache, open_llm
from equipoise.table import read_table
from equipoise.task import load_task

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(folder.name for folder in HERE.glob("v[0-9]*")))
def stored(request, tmp_path, monkeypatch):
    """A copy of one version's files, with no network to fall back on."""
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("used the network"))
    return shutil.copytree(HERE / request.param, tmp_path / "stored")


def expected(folder, part):
    return json.loads((folder / "expected.json").read_bytes())[part]


def test_todays_formats_are_stored():
    assert (HERE / f"v{max(FORMAT_VERSION, cache.FORMAT)}").is_dir()


def test_the_task(stored):
    task = load_task(stored / "task.yaml")
    assert (task.names, task.negative) == (["theory", "none", "method"], "none")
    assert task.labels[task.resolve("Theorem")].description == "Proves something."


def test_the_table_and_its_aside_file(stored):
    table, written = load_dataset(stored / "data.csv").table, pd.read_csv(stored / "data.csv")
    for column in ("id", "label", "split", "origin"):
        assert table.rows[column].tolist() == written[column].tolist()
    made = table.rows.iloc[-1]
    assert made["text"] == '=We develop a "β" method for 5 mg/kg,\nin soil.'
    assert (made["origin"], made["review"], made["similarity"]) == ("synthetic", "accepted", 0.5)
    assert table.rows["id"].isin(made["seeds"].split(";")).sum() == 2
    assert table.aside[["text", "reason"]].to_numpy().tolist() == [
        ["We prove a theorem on on on.", "rejected"]
    ]


def test_ids_are_derived_as_they_were(stored):
    real = read_table(stored / "data.csv").rows.query("origin == 'real'")
    assert read_table(real[["doc", "position", "text"]]).rows["id"].tolist() == real["id"].tolist()


def test_the_model_predicts_what_it_did(stored):
    before = pd.DataFrame(expected(stored, "predictions"))
    now = classify.load(stored / "model", device="cpu").predict(before[["doc", "position", "text"]])
    assert now["predicted"].tolist() == before["predicted"].tolist()
    chances = ["p_theory", "p_none", "p_method"]
    np.testing.assert_allclose(now[chances], before[chances], atol=2e-3)
    assert now["predicted"][[0, 2, 4]].tolist() == ["none", "theory", "method"]  # by context alone


def test_the_cache_answers_without_a_server(stored):
    before = expected(stored, "cache")
    shutil.copy(stored / "replies.sqlite", os.environ["EQUIPOISE_CACHE"])
    llm = open_llm("openai:scripted", base_url=before["url"])
    replies = llm.complete([Request(**request) for request in before["requests"]])
    assert [[one.text, one.finish, one.usage.output_tokens] for one in replies] == before["replies"]
    assert llm.usage.requests == 0


def test_the_files_are_small_and_name_no_machine(stored):
    contents = [file.read_bytes() for file in stored.rglob("*") if file.is_file()]
    assert sum(map(len, contents)) < 500_000
    assert not any(re.search(rb"/(home|root|tmp|work|Users)/", content) for content in contents)
