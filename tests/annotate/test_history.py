"""Reviews that change after a pull, and rows that two projects have reviewed."""

import pandas as pd
import pytest

import annotate
from equipoise.errors import UserError
from equipoise.table import read_table
from tests.annotate.tables import column, export, fates

ORIGINAL, EDIT = "Coral reefs are in decline.", "Reefs are dying."
ANSWERS = {
    "withdrawn": [],
    "accepted": ["none"],
    "edited": [("none", EDIT)],
    "edited otherwise": [("theory", "Reefs may die.")],
    "outvoted": [("none", EDIT), "none", "none"],
    "rejected": ["Reject: garbled"],
    "disputed": ["theory", "method"],
}


@pytest.fixture
def pull(rows, tmp_path):
    """Pull answers on `r1`, from the project whose tasks start at `first`, into the same file."""
    table = tmp_path / "table.csv"
    pushed = rows[rows["origin"] == "real"].assign(labelled_by="local:tiny")
    pushed.to_csv(table, index=False)

    def pull(answers, first=1, pushed=pushed):
        file = export(pushed, {"r1": answers}, tmp_path / "export.json", first, pick="all")
        annotate.pull(table, table, export=file)
        row = read_table(table).rows.set_index("id").loc["r1"]
        return row[["text", "label", "labelled_by", "review"]].tolist()

    pull.table = table
    return pull


@pytest.mark.parametrize("earlier", ["edited otherwise", "rejected"])
def test_the_outcome_does_not_depend_on_what_was_pulled_before(pull, earlier):
    clean = pull.table.read_bytes()
    for name, answers in ANSWERS.items():
        pull.table.write_bytes(clean)
        direct = pull(answers)
        pull(ANSWERS[earlier])
        assert pull(answers) == direct, name


def test_a_withdrawn_edit_is_undone_and_so_is_a_withdrawn_review(pull):
    assert pull(ANSWERS["edited"]) == [EDIT, "none", "reviewer:1", "accepted; edited"]
    assert pull(ANSWERS["accepted"]) == [ORIGINAL, "none", "reviewer:1", "accepted"]
    assert pull(ANSWERS["withdrawn"]) == [ORIGINAL, "none", "local:tiny", ""]


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_synthetic_row_whose_review_is_withdrawn_waits_again(table, tmp_path, suffix):
    output, file = tmp_path / f"reviewed.{suffix}", tmp_path / "export.json"
    answers = {"s1": ["method"], "s2": ["Reject: copy"]}
    annotate.pull(table, output, export=export(table, answers, file))
    annotate.pull(output, output, export=export(table, {}, file))
    found = fates(output)
    assert [found["s1"], found["s2"]] == [("theory", "", "pending"), ("method", "", "pending")]


def test_each_project_takes_back_only_its_own_changes(pull):
    pull(ANSWERS["edited"])
    assert pull([], first=100)[0] == EDIT
    relabelled = ["theory", "reviewer:1", "relabelled from none"]
    assert pull(["theory"], first=100) == [EDIT, *relabelled[:2], "relabelled from none; edited"]
    assert pull([]) == [ORIGINAL, *relabelled]
    assert pull([], first=100) == [ORIGINAL, "none", "local:tiny", ""]


def change(path, **cells):
    rows = pd.read_csv(path, dtype=str)
    rows.loc[rows["id"] == "r1", list(cells)] = list(cells.values())
    rows.to_csv(path, index=False)


def test_what_the_user_has_changed_since_stays(pull):
    pull(ANSWERS["disputed"])
    change(pull.table, label="method")
    assert pull(ANSWERS["disputed"])[1] == "method"
    pull(ANSWERS["edited"])
    change(pull.table, text="My own words.")
    assert pull(ANSWERS["edited"])[0] == "My own words."


def test_an_edited_row_takes_no_review_of_another_sentence_with_its_id(pull, rows):
    edited = pull(ANSWERS["edited"])
    other = rows[rows["origin"] == "real"].replace({"text": {ORIGINAL: "Something else."}})
    assert pull(["theory"], pushed=other) == edited


def test_a_damaged_log_is_named(pull):
    pull(ANSWERS["edited"])
    change(pull.table, review_log='{"1": ')
    with pytest.raises(UserError, match="`review_log` of the row 'r1'"):
        pull([])
    assert column(pull.table, "text")["r1"] == EDIT
