"""The student, the teacher, and the two models that join them."""

import numpy as np
import onnxruntime
import pytest
import timm
import torch
from synthetic import QUICK, blobs, tinted_images

from handful import ActiveLearner
from handful.errors import InputError
from handful.features.image_pool import ImagePool
from handful.features.pool import FeaturePool
from handful.learning.answers import make_examples
from handful.models import MODELS, network_model
from handful.models.networks import build_trunk
from handful.models.student import Student
from handful.models.student_teacher import StudentAndTeacher
from handful.models.teacher import TripletTeacher

LENET = {"network": "lenet5", "epochs": 2, "min_steps": 60, "batch_size": 12, "rate": 3e-3}


def taught(pool, labels, model, n=30, seed=0):
    learner = ActiveLearner(pool, "random", seed, model=model, device="cpu")
    learner.teach(range(n), labels[:n])
    return learner


@pytest.mark.parametrize("name", ["student", "teacher", "two-heads"])
@pytest.mark.parametrize("on_images", [False, True])
def test_models_learn_and_repeat_by_seed(name, on_images):
    inputs, labels = tinted_images() if on_images else blobs()
    pool = ImagePool(inputs, device="cpu") if on_images else inputs
    first, again, other = (
        taught(pool, labels, MODELS.create(name, **(LENET if on_images else QUICK)), seed=seed)
        for seed in (0, 0, 1)
    )
    assert np.mean(first.predict(inputs[30:]) == labels[30:]) > 0.95
    assert np.array_equal(first.predict_proba(), again.predict_proba())
    assert not np.array_equal(first.predict_proba(), other.predict_proba())


@pytest.mark.parametrize("name", ["student", "teacher"])
def test_the_classifier_exports_to_onnx(name):
    images, labels = tinted_images(side=40)
    learner = taught(ImagePool(images, device="cpu"), labels, MODELS.create(name, **LENET))
    inputs = learner.pool.take(learner.pool.rows)
    program = torch.onnx.export(
        learner.model.classifier(), (inputs[:2],), dynamic_shapes=({0: "batch"},), verbose=False
    )
    session = onnxruntime.InferenceSession(program.model_proto.SerializeToString())
    [logits] = session.run(None, {session.get_inputs()[0].name: inputs.numpy()})
    np.testing.assert_allclose(torch.tensor(logits).softmax(1), learner.predict_proba(), atol=1e-3)


def test_soft_targets_are_learned_as_they_are():
    features, labels = blobs(spread=0.05)
    pool, student = FeaturePool(features, "cpu"), Student(dropout=0, rate=0.02)
    soft = (0.1 + 0.7 * torch.eye(3))[labels]
    student.fit_targets(pool, pool.rows, soft, 3, seed=0)
    torch.testing.assert_close(student.probabilities(pool, pool.rows), soft, atol=0.03, rtol=0)


def test_the_teachers_centres_follow_each_retraining():
    features, labels = blobs()
    learner = taught(features, labels, StudentAndTeacher(Student(**QUICK), TripletTeacher(**QUICK)))
    pool = learner.pool
    for n in (30, 90):
        learner.teach(range(n), labels[:n])
        distances = learner.model.centre_distances(pool, pool.rows)
        points = learner.model.teacher.embeddings(pool, pool.rows)
        centres = torch.stack([points[:n][labels[:n] == c].mean(dim=0) for c in range(3)])
        torch.testing.assert_close(distances, (points[:, None] - centres).square().sum(dim=2))
        assert points.shape == (240, 128)
        torch.testing.assert_close(points.norm(dim=1), torch.ones(240))


@pytest.mark.parametrize(
    ("retrain", "classes_seen", "carries_on"),
    [("scratch", {0, 1, 2}, False), ("all", {0, 1, 2}, True), ("new", {0}, True)],
)
def test_retraining_modes(retrain, classes_seen, carries_on):
    steps = []

    class Watched(Student):
        def loss(self, batch):
            steps.append((batch.targets.tolist(), self.net["head"].weight.detach().clone()))
            return super().loss(batch)

    features, labels = blobs()
    learner = taught(features, labels, Watched(retrain=retrain, **QUICK))
    learned = learner.model.net["head"].weight.detach().clone()
    steps.clear()
    learner.teach([30, 33], [0, 0])
    learner.predict()
    assert {target for targets, _ in steps for target in targets} == classes_seen
    assert torch.equal(steps[0][1], learned) == carries_on


def test_fine_tuning_takes_in_a_late_class():
    features, labels = blobs()
    learner = ActiveLearner(features, "random", model=Student(retrain="new", **QUICK))
    for rows in (np.flatnonzero(labels > 0)[:20], np.flatnonzero(labels == 0)[:10]):
        learner.teach(rows, labels[rows])
        predicted = learner.predict()
    assert np.mean(predicted == labels) > 0.95


def test_answers_keep_their_share_beside_pseudo_labels():
    examples = make_examples({0: "a", 1: "b"}, dict.fromkeys(range(2, 12), "a"), "cpu")
    rows, _ = Student(answer_share=0.5).weighted(examples)
    assert rows.bincount().tolist() == [10] + [1] * 11


@pytest.mark.parametrize("name", ["student", "teacher", "two-heads", "vnn"])
def test_heads_on_a_pretrained_trunk_are_warmed_up_and_its_statistics_kept(monkeypatch, name):
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda trunk, _, **rest: create(trunk, False, **rest))
    images, labels = tinted_images()
    model = MODELS.create(name, network="test_resnet", epochs=1, min_steps=0, rate=1e-9, dropout=0)
    learner = taught(ImagePool(images), labels, model)
    assert np.mean(learner.predict() == labels) > 0.9
    counts = [x for key, x in model.net.state_dict().items() if "num_batches" in key]
    assert counts
    assert not any(counts)


@pytest.mark.parametrize(("network", "rate"), [("test_resnet", 1e-4), ("test_vit", 1e-5)])
def test_a_pretrained_transformer_is_fine_tuned_more_gently(monkeypatch, network, rate):
    create, rates = timm.create_model, []
    monkeypatch.setattr(timm, "create_model", lambda trunk, _, **rest: create(trunk, False, **rest))
    monkeypatch.setattr(network_model, "train", lambda goals, *_: rates.append(goals[0].rate))
    images, labels = tinted_images()
    for given in (None, 0.5):
        taught(ImagePool(images), labels, Student(network=network, rate=given)).predict()
    assert rates == [rate, 0.5]


@pytest.mark.parametrize(
    ("name", "width"),
    [
        ("lenet5", 84),
        ("vgg16", 512),
        ("resnet152", 2048),
        ("densenet121", 1024),
        ("wide_resnet50_2", 2048),
        ("vit_tiny_patch16_224", 192),
    ],
)
def test_the_papers_trunks_take_32_pixels(name, width):
    pool = ImagePool(tinted_images(2)[0])
    trunk = build_trunk(name, pool, pretrained=False)
    assert trunk(pool.take(pool.rows)).shape == (2, width) == (2, trunk.width)


def test_wrong_trunks_are_named():
    pool = ImagePool(tinted_images(2)[0])
    with pytest.raises(InputError, match="Did you mean 'resnet50'"):
        build_trunk("resnet_50", pool)
    with pytest.raises(InputError, match="larger"):
        build_trunk("vgg16", pool, size=8)
    with pytest.raises(InputError, match="'linear' or 'mlp'"):
        build_trunk("vgg16", FeaturePool(blobs()[0]))
