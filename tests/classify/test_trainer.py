import numpy as np
import pandas as pd
import pytest
import torch

import classify
from classify.models.routed import expert_rows, hard_route
from classify.networks.assembly import build_network
from classify.networks.batches import shuffled_batches, sorted_batches
from classify.networks.encoder import Encoder
from classify.recipes import configure
from classify.trainer import checkpoints, loop, schedule
from classify.trainer.lessons import Lesson
from equipoise.dataset import load_dataset
from equipoise.errors import UserError
from equipoise.task import Task
from tests.classify.conftest import chances, papers


def test_batches_hold_each_row_once():
    lengths = np.random.default_rng(0).integers(1, 90, 300)
    training = shuffled_batches(np.arange(300), lengths, size=16, rng=np.random.default_rng(0))
    predicting = sorted_batches(lengths, tokens=200)
    assert len(training) == 19 and max(map(len, training)) <= 16
    assert all(len(rows) * lengths[rows].max() <= 200 for rows in predicting)
    for batches in (training, predicting):
        assert sorted(np.concatenate(batches)) == list(range(300))


def lesson(table, quick, **changes):
    dataset, settings = load_dataset(table), configure(**quick | changes)
    return Lesson(build_network(settings, dataset.task), dataset.table.rows, dataset.task, settings)


def test_the_best_epoch_is_kept(table, quick):
    taught, heads = lesson(table, quick, epochs=3), {}

    def merit(epoch):
        heads[epoch] = torch.nn.utils.parameters_to_vector(taught.network.parameters())
        return {1: 0.1, 2: 0.9, 3: 0.5}[epoch]

    assert taught.teach(merit, None).best_epoch == 2
    kept = torch.nn.utils.parameters_to_vector(taught.network.parameters())
    assert torch.equal(kept, heads[2]) and not torch.equal(kept, heads[3])


def test_a_batch_in_several_passes_has_the_same_gradient(table, quick, monkeypatch):
    gradients = []

    def capture(parameters, *args, **kwargs):
        gradients.append(torch.cat([p.grad.flatten() for p in parameters]))

    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", capture)
    for room in (2**26, 2**12):
        monkeypatch.setattr(schedule, "ACTIVATIONS_AT_ONCE", room)
        taught = lesson(table, quick)
        trainer = loop.Trainer(taught.network.eval(), taught.examples, taught.schedule, 0)
        trainer._step(np.arange(0, 200, 10), taught.examples.weights, 1)
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=0.02)


@pytest.mark.parametrize(("recipe", "stop"), [("default", 14), ("tma-moe", 23)])
def test_an_interrupted_run_ends_where_a_whole_one_does(
    recipe, stop, table, quick, tmp_path, monkeypatch
):
    whole = classify.train(table, recipe=recipe, **quick).model
    step, steps = loop.Trainer._step, []

    def counted(*args):
        steps.append(1)
        if len(steps) == stop:
            raise KeyboardInterrupt
        step(*args)

    monkeypatch.setattr(loop.Trainer, "_step", counted)
    monkeypatch.setattr(checkpoints.Checkpoint, "due", property(lambda _: len(steps) == stop - 1))
    with pytest.raises(KeyboardInterrupt):
        classify.train(table, tmp_path / "model", recipe=recipe, **quick)
    assert [path.name for path in tmp_path.iterdir()] == ["model.unfinished"]
    resumed = classify.train(table, tmp_path / "model", recipe=recipe, **quick).model
    assert len(steps) == whole.facts.steps + 1
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    new = papers(3, seed=1)
    np.testing.assert_allclose(
        chances(resumed.predict(new)), chances(whole.predict(new)), atol=1e-4
    )


def test_a_damaged_checkpoint_is_passed_over(tmp_path):
    checkpoint = checkpoints.Checkpoint(tmp_path, "run")
    checkpoint.write({"best": torch.ones(999)})
    assert checkpoint.read()["best"].sum() == 999
    for size in (2000, 10, 0):
        checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:size])
        assert checkpoint.read() is None


def test_each_expert_meets_as_many_negatives_and_the_largest_type_is_capped():
    counts = {"none": 200, "theory": 114, "method": 12, "applied": 14}
    labels = [name for name, count in counts.items() for _ in range(count)]
    rows = pd.DataFrame({"label": labels, "text": map(str, range(340)), "origin": "real"})
    task = Task(labels=list(counts), negative="none")
    for name, size in {"theory": 60, "method": 12, "applied": 14}.items():
        found = expert_rows(rows, name, task, 0)["label"].value_counts().to_dict()
        assert found == {name: size, "none": size}


def test_the_largest_sigmoid_takes_all_that_passes_the_gate():
    routed = hard_route(np.array([0.6, 0.1]), np.array([[0.8, 0.9, 0.7], [0.3, 0.1, 0.2]]))
    assert routed.tolist() == [[0, 0.6, 0], [0.1, 0, 0]]


def test_an_encoder_that_does_not_fit_on_its_device_is_refused(table, quick, monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(Encoder, "to", full)
    with pytest.raises(UserError, match=r"does not fit .* --device cpu"):
        lesson(table, quick)
