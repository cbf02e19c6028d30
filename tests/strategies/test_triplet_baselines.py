"""Top-Two-Margin, BALD and DeepFool, against slow references."""

import numpy as np
import pytest
import torch
from scipy.stats import entropy
from synthetic import QUICK, blobs, tinted_images
from torch import nn

from handful import ActiveLearner
from handful.errors import InputError
from handful.features.image_pool import ImagePool
from handful.models.logistic import Head
from handful.models.student import Student
from handful.models.teacher import TripletTeacher
from handful.strategies.deepfool import boundary_distances, perturbation_lengths


def learner_with(strategy, model):
    features, labels = blobs(61, classes=4, spread=2)
    learner = ActiveLearner(features, strategy, model=model, device="cpu")
    learner.teach(range(20), labels[:20])
    return learner


@pytest.mark.parametrize(
    ("suffix", "ranks"), [("", range(36, 41)), ("-reverse", range(5)), ("-middle", range(18, 23))]
)
def test_top_two_margin_takes_its_part_of_the_ranking(suffix, ranks):
    learner = learner_with(f"top-two-margin{suffix}", TripletTeacher(**QUICK))
    distances = np.sort(learner.model.centre_distances(learner.pool, learner.pool.rows[20:]))
    margins = (distances[:, 1] - distances[:, 0]) / (distances[:, -1] - distances[:, 0])
    assert set(learner.query(5)) == set(20 + margins.argsort()[ranks])


def test_bald_is_the_mean_divergence_from_the_consensus():
    learner = learner_with("bald", Student(dropout=0.5, **QUICK))
    state = learner.round()
    samples = learner.model.sampled_probabilities(
        state.pool, state.candidates, 25, state.draw_seed()
    )
    expected = [
        np.mean([entropy(sample, row.mean(axis=0)) for sample in row])
        for row in samples.double().numpy().swapaxes(0, 1)
    ]
    np.testing.assert_allclose(learner.strategy.scores(learner.round()), expected, atol=1e-5)
    assert max(expected) > 0.05


def test_samples_are_dropout_networks_that_all_rows_share():
    learner = learner_with("bald", Student(network="mlp", dropout=0.4, **QUICK))
    pool, sample = learner.pool, learner.model.sampled_probabilities
    ours = sample(pool, pool.rows[20:30], 1000, 0)
    torch.testing.assert_close(sample(pool, pool.rows[25:26], 1000, 0), ours[:, 5:6])
    with torch.no_grad(), torch.random.fork_rng([]):
        torch.manual_seed(0)
        torchs = learner.model.classifier().train()(pool.unit[20:30].expand(1000, -1, -1))
    torch.testing.assert_close(ours.mean(0), torchs.softmax(2).mean(0), atol=0.08, rtol=0)


def test_bald_refuses_a_network_without_dropout():
    with pytest.raises(InputError, match="no dropout"):
        learner_with("bald", Student(dropout=0))


def plain_deepfool(network, image):
    """Algorithm 2 of Moosavi-Dezfooli et al., for one input, with their overshoot."""
    label, total = network(image[None]).argmax(), torch.zeros_like(image)
    while (logits := network((moved := image + 1.02 * total)[None])[0]).argmax() == label:
        jacobian = torch.autograd.functional.jacobian(lambda x: network(x[None])[0], moved)
        rivals = [
            (abs(logits[k] - logits[label]).item(), jacobian[k] - jacobian[label])
            for k in range(len(logits))
            if k != label
        ]
        gap, slope = min(rivals, key=lambda rival: rival[0] / rival[1].norm())
        total = total + (gap / slope.norm() + 1e-5) * slope / slope.norm()
    return total.norm()


def test_batched_deepfool_matches_one_image_at_a_time():
    images, labels = tinted_images(42)
    student = Student(network="lenet5", epochs=1, min_steps=15, batch_size=12, rate=3e-3)
    learner = ActiveLearner(ImagePool(images, device="cpu"), "deepfool", model=student)
    learner.teach(range(30), labels[:30])
    network, inputs = learner.model.classifier(), learner.pool.take(learner.pool.rows[30:])
    expected = torch.stack([plain_deepfool(network, image) for image in inputs])
    torch.testing.assert_close(
        -learner.strategy.scores(learner.round()), expected, rtol=0.01, atol=0
    )


@pytest.mark.parametrize("model", ["linear", Student(**QUICK)])
def test_the_closed_form_matches_the_iteration(model):
    learner = learner_with("deepfool", model)
    network = learner.model.classifier()
    expected = torch.stack([plain_deepfool(network, row) for row in learner.pool.unit[20:]])
    torch.testing.assert_close(
        -learner.strategy.scores(learner.round()), expected, rtol=0, atol=1e-4
    )
    assert learner.query(3).tolist() == (20 + expected.argsort()[:3]).tolist()


def test_what_cannot_be_fooled_comes_last():
    constant, inputs = nn.Linear(2, 2), torch.ones(3, 2)
    constant.load_state_dict({"weight": torch.zeros(2, 2), "bias": torch.tensor([1.0, 0.0])})
    assert perturbation_lengths(constant, inputs, 3).isinf().all()
    assert (boundary_distances(Head(constant.weight, constant.bias), inputs) > 1e9).all()
