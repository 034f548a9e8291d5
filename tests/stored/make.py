"""Write the files of a new format version: `python -m tests.stored.make tests/stored/vN`.

A released version's folder is never written again: later releases have to open it as it is.
"""

import json
import os
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import torch
from transformers import BertConfig, BertModel, BertTokenizer

import classify
from equipoise.dataset import load_dataset
from equipoise.llm import Request, open_llm
from equipoise.task import Task
from tests.llm.server import Answer, ScriptedServer
from tests.predict.conftest import papers

TASK = {
    "name": "claims",
    "description": "Invented abstracts, model-written and model-labelled.",
    "negative": "none",
    "labels": {
        "theory": {"description": "Proves something.", "aliases": ["theorem"]},
        "none": "Background.",
        "method": "Offers a technique.",
    },
}
ACCEPTED = '=We develop a "β" method for 5 mg/kg,\nin soil.'
REJECTED = "We prove a theorem on on on."
REQUESTS = [
    {"prompt": "Write a sentence."},
    {"prompt": "Write a sentence.", "seed": 1, "system": "Be brief.", "temperature": 0.5},
    {"prompt": "Write about β.", "schema": {"type": "object"}, "max_tokens": 8},
]
ANSWERS = [Answer("Moss holds water."), Answer("β rises."), Answer('{"sentences": ["It', "cut_off")]


def write_table() -> None:
    task = Task.model_validate(TASK)
    Path("task.yaml").write_text(task.to_yaml(), encoding="utf-8")
    table = load_dataset(papers(32), task=task).table
    train = table.rows[table.rows["split"] == "train"]
    written = {
        "text": [ACCEPTED, REJECTED],
        "label": ["method", "theory"],
        "seeds": [
            ";".join(train["id"][train["label"] == name][:2]) for name in ("method", "theory")
        ],
        "review": ["accepted", "rejected"],
    }
    common = {"origin": "synthetic", "split": "train", "generator": "openai:scripted"}
    table = table.add(pd.DataFrame(written | common | {"template": "role", "similarity": 0.5}))
    table.set_aside(pd.DataFrame({"reason": "rejected"}, table.rows.index[-1:])).write("data.csv")


def write_model() -> list[dict]:
    words = sorted(set(re.findall(r"\w+|\.", " ".join(papers(32)["text"]).lower())))
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    BertTokenizer(vocab=vocabulary, model_max_length=32).save_pretrained("tiny-bert")
    sizes = {"hidden_size": 16, "intermediate_size": 32, "max_position_embeddings": 32}
    config = BertConfig(vocab_size=len(tokens), num_hidden_layers=1, num_attention_heads=2, **sizes)
    torch.manual_seed(0)
    BertModel(config).save_pretrained("tiny-bert")
    classify.train("data.csv", "model", encoder="tiny-bert", epochs=3, learning_rate=3e-3)
    shutil.rmtree("tiny-bert")
    # The same vague sentence stands first, in the middle, last, and in no paper.
    rows = papers(1, seed=9).drop(columns="label")
    rows.loc[[0, 2, 4], "text"] = "Soil water signal."
    lone = pd.DataFrame({"text": ["Soil water signal.", "We prove a method for β."], "doc": ""})
    labelled = classify.load("model").predict(pd.concat([rows, lone], ignore_index=True))
    return json.loads(labelled.to_json(orient="records", double_precision=6))


def write_cache() -> dict:
    os.environ["EQUIPOISE_CACHE"], answers = "cache", iter(ANSWERS)
    with ScriptedServer(lambda call: next(answers)) as server:
        llm = open_llm("openai:scripted", base_url=server.url, check=False)
        replies = [llm.complete([Request(**request)])[0] for request in REQUESTS]
    with closing(sqlite3.connect("cache/replies.sqlite")) as database:
        database.execute("VACUUM INTO 'replies.sqlite'")
    shutil.rmtree("cache")
    stored = [[reply.text, reply.finish, reply.usage.output_tokens] for reply in replies]
    return {"url": server.url, "requests": REQUESTS, "replies": stored}


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    write_table()
    expected = {"predictions": write_model(), "cache": write_cache()}
    Path("expected.json").write_text(json.dumps(expected, indent=1) + "\n", encoding="utf-8")
