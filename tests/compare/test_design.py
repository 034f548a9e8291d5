"""Which rows each run gets."""

import pandas as pd
import pytest

from classify.comparison.contenders import read_contenders
from classify.comparison.design import plan
from classify.comparison.store import run_key
from classify.recipes import configure
from equipoise.dataset import load_dataset
from equipoise.errors import UserError
from equipoise.leaks import find_leaks
from tests.compare.conftest import TASK, augmented, papers


def design(rows, variants=(), folds=None, seeds=None):
    return plan(rows, variants=variants, folds=folds, seeds=seeds, first_seed=0)


def test_folds_are_used_when_a_class_is_thin_in_the_test_split():
    thin = design(load_dataset(papers(20), negative="none").table.rows)
    assert (len(thin.turns), thin.seeds, thin.variants) == (5, [0, 1], ["real"])
    assert "just 1 of 'rare'" in str(thin)
    assert sorted(pd.concat(turn.scored for turn in thin.turns)["id"]) == sorted(thin.rows["id"])

    ample = design(load_dataset(papers(420), negative="none").table.rows)
    assert ([turn.fold for turn in ample.turns], ample.seeds) == ([None], [0, 1, 2])


def test_folds_are_used_when_the_test_split_is_a_paper_or_two():
    frame = papers(420)
    long = frame.assign(doc=frame.index // 210, position=frame.index % 210)
    found = design(load_dataset(long, negative="none").table.rows)
    assert len(found.turns) == 5 and "just 1 of the 10 papers" in str(found)


def test_each_fold_does_without_the_synthetic_rows_that_leak_it():
    rows = augmented(papers()).rows
    found = design(rows)
    for turn in found.turns:
        train = turn.real["id"][turn.real["split"] == "train"]
        assert (turn.real["split"] == "dev").any()
        assert set(turn.synthetic["id"]) == set(rows["id"][rows["seeds"].isin(train)])
    assert min(len(turn.synthetic) for turn in found.turns) < found.synthetic_rows


def test_the_control_repeats_real_training_rows_evenly_to_the_same_count():
    for turn in design(augmented(papers()).rows).turns:
        repeated, synthetic = turn.rows("repeated", 0), turn.rows("synthetic", 0)
        same = ["label", "split", "origin", "doc"]
        assert repeated[same].equals(synthetic[same])
        assert find_leaks(repeated).empty
        copies = repeated["text"][repeated["origin"] == "synthetic"].value_counts()
        assert set(copies.index) <= set(turn.real.query("label=='rare' and split=='train'")["text"])
        assert copies.max() - copies.min() <= 1


def test_a_real_row_that_repeats_a_test_row_is_not_copied():
    rows = augmented(papers()).rows
    rare = rows.query("label == 'rare' and origin == 'real'")
    twin = rare.query("split == 'test'")["text"].iloc[0]
    rows.loc[rare.query("split == 'train'").index[0], "text"] = twin
    [turn] = design(rows, folds=False).turns
    copies = turn.rows("repeated", 0).query("origin == 'synthetic'")
    assert len(copies) == len(turn.synthetic) and twin not in set(copies["text"])


def test_a_recipes_own_settings_win_and_repeated_ones_become_candidates():
    specs = ["flat, epochs=2, epochs=4, learning-rate=1e-4, name=tuned", "tma", "prompt"]
    tuned, tma, prompt = read_contenders(specs, {"epochs": 9, "llm": "openai:small"})
    assert tuned.name == "tuned"
    assert [(c.epochs, c.learning_rate) for c in tuned.candidates] == [(2, 1e-4), (4, 1e-4)]
    assert (tma.candidates[0].epochs, tma.candidates[0].llm) == (9, None)
    assert prompt.candidates[0].llm == "openai:small"


def test_a_run_with_another_parser_is_another_run():
    rows = load_dataset(papers(2), negative="none").table.rows
    both = [configure(recipe="semantic-moe", parser=name) for name in ("small", "large")]
    assert len({run_key(rows, TASK, settings) for settings in both}) == 2


@pytest.mark.parametrize("variant", ["real", "repeated", "synthetic"])
def test_no_variant_changes_dev_or_test(variant):
    for turn in design(augmented(papers()).rows).turns:
        held = turn.rows(variant, 0).query("split != 'train'")
        assert held["id"].tolist() == turn.real.query("split != 'train'")["id"].tolist()


def test_a_password_in_a_recipe_reaches_no_name_or_message():
    spec = "prompt,llm=openai:small,base_url=http://me:secret@localhost:1/v1"
    (contender,) = read_contenders([spec], {})
    assert contender.name == "prompt,llm=openai:small"
    assert "secret" in contender.candidates[0].base_url
    with pytest.raises(UserError) as refusal:
        read_contenders([f"{spec},colour=red"], {})
    assert "secret" not in str(refusal.value)
