"""The decider on whole papers, after a network that has nothing to say."""

import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

from classify.decision.decider import Decider
from classify.decision.learning import learn_decider
from classify.decision.schooling import Pupil
from classify.scores import encode
from equipoise.table import read_table
from equipoise.task import Label, Task
from tests.classify.conftest import OPENINGS, papers

NAMES = ["none", "theory", "method", "applied"]
TASK = Task(labels=dict.fromkeys(NAMES, Label()), negative="none")
HEADINGS = {"none": "Background", "theory": "Theory", "method": "Methods", "applied": "Uses"}


def learnt(frame):
    rows = read_table(frame).rows
    lessons = rows[rows["label"] != ""]
    return learn_decider(lessons, np.ones(len(lessons)), TASK, rows[rows["origin"] == "real"])


def decide(decider, frame):
    return decider.decide(np.tile(decider.blend.drawn, (len(frame), 1)), read_table(frame).rows)


def mute(decider, **columns):
    """The labels of sentences whose words say nothing."""
    return decide(decider, pd.DataFrame(columns).assign(text="x")).argmax(1).tolist()


@pytest.fixture(scope="module")
def decider():
    return learnt(papers())


@pytest.fixture(scope="module")
def headed():
    frame = papers()
    return learnt(frame.assign(section=frame["label"].map(HEADINGS)))


@pytest.mark.parametrize("positions", [[0, 1, 2, 3], [1, 2, 3, 4], [0, 2], [3, 0, 2, 1]])
def test_place_tells_the_class_whatever_the_gaps_numbering_and_order(decider, positions):
    found = mute(decider, doc="a", position=[*positions, min(positions) + 4])
    assert found[:-1] == [[0, 0, 1, 2][p - min(positions)] for p in positions]


def test_a_heading_tells_the_class_even_of_a_lone_sentence(headed):
    assert mute(headed, section=["2. METHOD", "Use"]) == [2, 3]


def test_a_model_that_learnt_from_headings_reads_papers_without_them(headed):
    assert mute(headed, doc="a", position=range(5))[:4] == [0, 0, 1, 2]


def test_abstracts_say_nothing_about_a_lone_sentence_or_a_full_text(decider):
    frame = papers(401)[:2002].assign(doc=["long"] * 2000 + ["short", ""], position=range(2002))
    np.testing.assert_allclose(decide(decider, frame), decide(decider, frame[["text"]]))


def test_papers_of_2000_sentences_are_learnt_from_and_read():
    def long(count):
        labels = np.tile(np.repeat(NAMES, [1200, 400, 360, 40]), count)
        places = np.arange(2000 * count)
        return pd.DataFrame({"doc": places // 2000, "position": places % 2000, "label": labels})

    frame = long(5).assign(text="x")
    found = decide(learnt(frame), frame[:2000]).argmax(1)
    assert (found == encode(frame["label"][:2000], NAMES)).mean() > 0.85


def test_the_reader_learns_what_the_previous_label_cannot_tell():
    def told(count, seed):
        """The last sentence says nothing, and has the class of the first."""
        rng, rows = random.Random(seed), []
        for doc in range(count):
            kind = rng.choice(["theory", "method"])
            for position, label in enumerate([kind, "none", "none", "none", kind]):
                text = rng.choice(OPENINGS[label]) if position < 4 else "It holds"
                rows.append({"doc": doc, "position": position, "text": text, "label": label})
        return pd.DataFrame(rows)

    whole, new = learnt(told(60, 0)), told(60, 1)
    last, gold = (new["position"] == 4).to_numpy(), encode(new["label"], NAMES)
    with_it, without = (
        (decide(one, new).argmax(1) == gold)[last].mean()
        for one in (whole, replace(whole, reader=None))
    )
    assert with_it > 0.95 and without < 0.7


def test_the_reader_computes_what_was_trained_whatever_the_order_of_the_rows():
    rng, lengths = np.random.default_rng(0), np.array([3, 1, 6])
    clues, words = rng.normal(size=(10, 4)), sparse.csr_array(rng.poisson(0.3, (10, 5)) / 2)
    torch.manual_seed(0)
    pupil = Pupil(clues=4, words=5, classes=3).eval()
    previous = np.array([-1, 0, 1, -1, -1, 4, 5, 6, 7, 8])
    order = rng.permutation(10)
    moved = np.where(previous[order] < 0, -1, order.argsort()[previous[order]])
    found = pupil.reader().correction(clues[order], words[order], moved)
    np.testing.assert_allclose(found, pupil(clues, words, lengths).detach()[order], atol=1e-5)


def test_a_class_without_real_rows_does_not_sway_the_reading_of_the_others():
    frame = papers().replace({"label": {"applied": "method"}})
    decider, rows = learnt(frame), read_table(papers(3, seed=1)).rows
    reading = decider.evidence(np.zeros((len(rows), 4)), rows).reading
    odds = [
        np.diff(reading(np.tile([0.5, 0.25, 0.25, chance], (len(rows), 1)))[1])
        for chance in (0, 0.01)
    ]
    np.testing.assert_allclose(*odds, atol=1e-9)


def test_the_reader_takes_nothing_from_a_class_that_has_only_synthetic_rows():
    frame = papers()
    made = frame[frame["label"] == "applied"][["text", "label"]].assign(origin="synthetic")
    decider = learnt(pd.concat([frame.replace({"label": {"applied": "method"}}), made]))
    new = papers(20, seed=1)
    rows, wanted = read_table(new).rows, (new["label"] == "applied").to_numpy()
    scores = np.log(np.eye(4)[encode(new["label"], NAMES)] * 0.999 + 1e-4)
    with_it, without = (
        one.decide(scores, rows) for one in (decider, replace(decider, reader=None))
    )
    assert decider.reader and wanted.any() and (with_it[wanted].argmax(1) == 3).all()
    np.testing.assert_allclose(with_it[wanted, 3], without[wanted, 3], atol=1e-6)


def test_a_prediction_depends_on_its_sentence_and_its_paper_alone(headed):
    frame = papers(6, seed=1).drop(index=[6, 8])
    frame["section"] = frame["label"].map(HEADINGS).mask(frame["doc"] == "p1-2", "")
    frame.loc[25:27, "doc"], frame.loc[29, "position"] = "", None
    frame.loc[0, "text"], frame.loc[5:9, "text"] = "氷", "?"
    shuffled = frame.sample(frac=1, random_state=0)
    together = pd.DataFrame(decide(headed, shuffled), shuffled.index)
    for _, paper in frame.groupby(frame["doc"].mask(frame["doc"] == "", frame.index.astype(str))):
        np.testing.assert_allclose(decide(headed, paper), together.loc[paper.index], atol=1e-9)


def test_having_no_paper_is_no_sign_of_the_class_that_synthetic_rows_have(decider):
    made = pd.DataFrame({"text": [f"Farms use tool {n}" for n in range(200)], "label": "applied"})
    augmented = learnt(pd.concat([papers(), made.assign(origin="synthetic")], ignore_index=True))
    assert augmented.context == decider.context and augmented.blend.real == decider.blend.real
    lone = papers(20, seed=1)
    found = decide(augmented, lone[["text"]]).argmax(1)
    assert 3 not in found[lone["label"] != "applied"]


def test_unlabelled_rows_and_a_class_with_no_row_do_not_stop_the_learning():
    frame = papers()
    frame.loc[(frame["label"] == "applied") | (frame["position"] == 1), "label"] = ""
    found = mute(learnt(frame), doc="a", position=range(5))
    assert found[0] == 0 and found[2:] == [1, 2, 2]


def test_there_is_no_context_without_papers():
    assert learnt(papers().drop(columns=["doc", "position"])).context is None


def test_a_saved_decider_agrees_and_needs_no_heavy_library(headed, tmp_path):
    headed.write(tmp_path)
    frame = papers(3, seed=1).assign(section="Theory")
    reloaded = Decider.read(tmp_path, context=True)
    assert reloaded.reader
    np.testing.assert_array_equal(decide(reloaded, frame), decide(headed, frame))
    code = "import sys, classify.decision.decider; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "sklearn", "scipy.optimize"} & set(loaded)
