"""What reviews do to a table. They come from export files, so no server is needed."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import annotate
from annotate.deciding import outcomes
from annotate.deciding.consensus import Vote, majority
from equipoise.table import aside_path
from tests.annotate.server import ACCEPT
from tests.annotate.tables import column, export, fates


@pytest.fixture
def reviewed(table, tmp_path):
    """Pull these answers twice, the second time into the first's output."""

    def reviewed(answers, source=table, **options):
        file = export(source, answers, tmp_path / "export.json", **options)
        output = tmp_path / "reviewed.csv"
        pulled = annotate.pull(source, output, export=file, task=options.get("task"))
        first = fates(output), output.read_bytes()
        annotate.pull(output, output, export=file, task=options.get("task"))
        assert (fates(output), output.read_bytes()) == first
        return pulled

    return reviewed


def test_a_real_row_keeps_its_label_until_a_review_changes_it(reviewed):
    answers = {
        "r1": ["method"],
        "r4": ["Reject: garbled"],
        "r5": ["none"],
        "d2": ["theory", "none"],
    }
    found = fates(reviewed(answers, pick="all").output)
    assert [found[row] for row in ("r1", "r2", "r4", "r5", "d2")] == [
        ("method", "relabelled from none"),
        ("theory", ""),
        ("", "rejected (garbled): was none"),
        ("none", "labelled"),
        ("method", "disputed: none 1, theory 1"),
    ]


def test_a_row_whose_seed_was_relabelled_is_flagged(reviewed):
    answers = {"r2": ["none"], "s1": [ACCEPT], "s2": [ACCEPT], "s5": ["none"]}
    pulled = reviewed(answers, pick="all")
    assert pulled.problems == {"seed_relabelled": ["s1"]}
    assert column(pulled.output, "review")["s1"] == "accepted; seed relabelled"


@pytest.mark.real
def test_an_edit_is_checked_against_dev_and_test(reviewed):
    answers = {
        "s1": [("theory", "We derive a new law of basal sliding in glaciers.")],
        "r4": [("none", "Glaciers move slowly!")],
        "d1": [("none", "We designed a pump that needs no power.")],
        "s2": [ACCEPT],
    }
    pulled = reviewed(answers, pick="all")
    assert pulled.problems == {"not_edited": ["r4"], "leaking": ["s1", "s2"]}
    assert pulled.aside.set_index("id")["match"][["s1", "s2"]].tolist() == ["t2", "d1"]
    assert column(pulled.output, "text")["r4"] == "It costs less than a snorkel."


def test_what_the_filter_set_aside_stays_aside(reviewed, table):
    earlier = {"id": ["s9"], "text": ["A copy."], "origin": ["synthetic"], "reason": ["duplicate"]}
    pd.DataFrame(earlier).to_csv(aside_path(table), index=False)
    assert fates(reviewed({"s1": [ACCEPT]}).output)["s9"] == ("", "", "duplicate")


def test_first_labels_get_a_split_and_what_a_model_picked_stays_in_train(reviewed):
    rows = pd.DataFrame(
        {"id": [f"r{n}" for n in range(40)], "text": [f"No. {n}" for n in range(40)]}
    )
    answers = {row: ["none" if n % 2 else "applied"] for n, row in enumerate(rows["id"])}
    pulled = reviewed(answers, rows, task="innovation")
    assert pulled.rows["split"].value_counts().to_dict() == {"train": 32, "dev": 4, "test": 4}
    predicted = rows.assign(confidence=0.5, p_none=0.5, p_applied=0.5)
    assert set(reviewed(answers, predicted, pick="uncertain").rows["split"]) == {"train"}


def test_rows_that_are_reviewed_late_still_reach_dev_and_test(tmp_path):
    rows = pd.DataFrame({"id": map(str, range(200)), "text": map("No. {}".format, range(200))})
    answers = {row: ["none" if int(row) % 2 else "applied"] for row in rows["id"]}
    table, splits = rows, []
    for done in (8, 50, 200):
        some = dict(list(answers.items())[:done])
        file = export(rows, some, tmp_path / "export.json", task="innovation")
        table = annotate.pull(table, export=file, task="innovation").rows
        splits.append(table["split"][table["split"] != ""])
    assert list(map(len, splits)) == [8, 50, 200]
    assert all(splits[-1][split.index].equals(split) for split in splits)
    sizes = splits[-1].value_counts()
    assert [sizes["dev"], sizes["test"]] == pytest.approx([20, 20], abs=4)


@pytest.mark.parametrize(
    ("labels", "needed", "state"),
    [
        ("a", 2, "pending"),
        ("ab", 3, "pending"),
        ("aa", 3, "kept"),
        ("aab", 3, "kept"),
        ("ab", 1, "disputed"),
        ("abc", 3, "disputed"),
        ("aabc", 4, "disputed"),
    ],
)
def test_it_takes_more_than_half(labels, needed, state):
    cast = {str(n): Vote(label, "", "") for n, label in enumerate(labels)}
    assert majority(cast, needed).state == state


@given(st.sampled_from(["", "a", "a: was b", "labelled", "R&D (new); old"]), st.booleans())
def test_the_first_label_can_be_read_back_from_any_review(former, flag):
    kept = outcomes.kept(former, "z")
    for review in (kept, outcomes.edited(kept), outcomes.rejected(former, "copy")):
        assert outcomes.former_label(outcomes.flagged(review, flag), "z") == former
