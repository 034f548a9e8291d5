import itertools

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from classify.decision.blend import Blend, Evidence
from classify.decision.chains import fading_sums, marginals
from classify.decision.rule import choose, with_choice_ahead
from classify.decision.wording import Vocabulary, Wording
from classify.scores import calibration_error, macro_f1, reliability

PREVIOUS = np.array([4, -1, -1, 0, 2, 6, -1])
COUNTS = np.array([900.0, 300, 12])


def test_forward_backward_equals_a_sum_over_every_labelling():
    rng = np.random.default_rng(0)
    scores, moves = rng.normal(size=(7, 3)), rng.random((7, 3, 3))
    expected = np.zeros((7, 3))
    for labels in itertools.product(range(3), repeat=7):
        weight = np.exp(scores[range(7), labels].sum())
        for row in np.flatnonzero(PREVIOUS >= 0):
            weight *= moves[row, labels[PREVIOUS[row]], labels[row]]
        expected[range(7), labels] += weight
    found = marginals(scores, PREVIOUS, lambda rows: moves[rows])
    np.testing.assert_allclose(found, expected / expected.sum(1, keepdims=True))


def test_a_long_chain_does_not_underflow():
    scores = np.tile([[0, -60.0], [-60, 0]], (1000, 1))
    sticky = np.array([[1, 1e-9], [1e-9, 1]])
    found = marginals(scores, np.arange(2000) - 1, lambda rows: np.array([sticky] * len(rows)))
    assert found.argmax(1).tolist() == [0, 1] * 1000


def test_fading_sums_equal_a_walk_along_each_paper():
    rng = np.random.default_rng(0)
    values, fades, expected = rng.random((7, 2)), rng.random(7), np.zeros((2, 7, 2))
    for row in range(7):
        earlier, left = row, 1
        while PREVIOUS[earlier] >= 0:
            earlier, left = PREVIOUS[earlier], left * fades[earlier]
            expected[0, row] += left * values[earlier]
            expected[1, earlier] += left * values[row]
    np.testing.assert_allclose(fading_sums(values, PREVIOUS, fades), expected)


def simulated(labels, learnt=COUNTS, sharpness=1, seed=0):
    """The evidence of a network that learnt those counts, and is `sharpness` times too sure."""
    noise = np.random.default_rng(seed).normal(size=(len(labels), 3))
    odds = 1.5 * (1.5 * np.eye(3)[labels] + noise)
    prior = np.tile(log_softmax(np.log(learnt + 1)), (len(labels), 1))
    return Evidence(log_softmax(sharpness * odds + prior, axis=1), prior)


def drawn(rows):
    return np.random.default_rng(rows).choice(3, rows, p=COUNTS / COUNTS.sum())


def untuned(synthetic=0 * COUNTS):
    return Blend.untuned(real=COUNTS, drawn=COUNTS, synthetic=synthetic)


def error(probabilities, labels):
    return calibration_error(reliability(probabilities.max(1), probabilities.argmax(1) == labels))


def test_tuning_calibrates_a_network_that_is_too_sure():
    blend = untuned().tuned(simulated(drawn(1000), sharpness=4), drawn(1000))
    labels = drawn(6000)
    evidence = simulated(labels, sharpness=4, seed=1)
    assert error(blend.probabilities(evidence), labels) < 0.04
    assert error(softmax(evidence.network, axis=1), labels) > 0.1


@pytest.mark.parametrize("seed", range(5))
def test_three_dev_rows_of_a_class_are_enough_to_beat_the_likeliest_label(seed):
    dev, labels = np.repeat(range(3), [220, 75, 3]), drawn(20_000)
    blend = untuned().tuned(simulated(dev, sharpness=2, seed=seed), dev)
    evidence = simulated(labels, sharpness=2, seed=9)
    likeliest = simulated(labels, seed=9).network.argmax(1)  # by the true probabilities
    chosen = blend.probabilities(evidence).argmax(1)
    assert macro_f1(labels, chosen, 3) > macro_f1(labels, likeliest, 3)


def test_noise_among_the_common_classes_does_not_tune_a_plain_rare_class_away():
    dev = np.repeat(range(2), [1500, 500])
    noisy = np.where(np.random.default_rng(0).random(len(dev)) < 0.6, drawn(len(dev)) % 2, dev)
    blend = untuned().tuned(simulated(noisy, sharpness=2), dev)
    chosen = blend.probabilities(simulated(np.full(500, 2), sharpness=2, seed=1)).argmax(1)
    assert (chosen == 2).mean() > 0.4


def test_a_dev_set_of_four_rows_barely_moves_the_weights():
    moved = untuned().tuned(simulated(drawn(4)), drawn(4)).lone.model_dump()
    assert moved == pytest.approx(untuned().lone.model_dump(), abs=0.15)


def test_the_prior_is_corrected_once_however_many_rows_were_added():
    dev, labels, made = drawn(3000), drawn(20_000), np.array([0, 0, 500.0])
    found = []
    for added in (0 * made, made):
        blend = untuned(added).tuned(simulated(dev, COUNTS + added), dev)
        found.append(blend.probabilities(simulated(labels, COUNTS + added, seed=1)).argmax(1))
    assert (found[1] == 2).sum() == pytest.approx((found[0] == 2).sum(), rel=0.3)


def test_a_class_with_no_training_row_is_never_predicted():
    counts, even = np.array([50.0, 0, 50]), np.log(np.full((1, 3), 1 / 3))
    blend = Blend.untuned(real=counts, drawn=counts, synthetic=0 * counts)
    assert blend.probabilities(Evidence(even, even))[0, 1] < 1e-6


def test_the_rule_s_choice_is_the_largest_probability_and_the_rest_stay():
    before = np.random.default_rng(0).dirichlet([3, 1, 1, 0.5], 500)
    choices = choose(before, np.full(4, 0.25), np.array([0.7, 0.2, 0.08, 0.02]))
    after, same = with_choice_ahead(before, choices), choices == before.argmax(1)
    assert 0 < same.sum() < 500 and (after.argmax(1) == choices).all()
    np.testing.assert_allclose(after.sum(1), 1)
    np.testing.assert_allclose(after[same], before[same])


def test_the_wording_finds_a_set_phrase_whatever_its_subject_and_form():
    subjects = ["soil", "cells", "graphs", "markets", "rivers", "stars"]
    texts = [
        f"{opening} {s}." for opening in ("We measure", "This encourages work on") for s in subjects
    ]
    vocabulary, labels = Vocabulary.of(texts), np.repeat([0, 1], 6)
    wording = Wording.fit(vocabulary, vocabulary.features(texts), labels, np.ones(12), 2)
    found = wording.judge(
        vocabulary.features(["ENCOURAGING working with 5 µg", "we measured ice", "", "氷"])
    )
    assert found[:2].argmax(1).tolist() == [1, 0] and np.isfinite(found).all()
