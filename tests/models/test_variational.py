import numpy as np
import pytest
import torch
from torch import nn
from torch.distributions import Bernoulli, Categorical, Normal, kl_divergence

from handful import JUNK, ActiveLearner
from handful.errors import InputError
from handful.features.image_pool import ImagePool
from handful.models.adversarial import Adversaries
from handful.models.batches import Batch
from handful.models.decoders import WideResidualDecoder
from handful.models.variational import VariationalModel

RNG = np.random.default_rng(0)
LABELS = np.arange(600) % 4
FEATURES = 6 * np.eye(40)[LABELS] + RNG.normal(size=(600, 40))
IMAGES = RNG.integers(100, size=(65, 32, 32, 3)) + 150 * np.eye(3)[np.arange(65) % 3, None, None]
IMAGES = IMAGES.astype(np.uint8)


def on_features(rows=range(300), **settings):
    learner = ActiveLearner(
        FEATURES, "vnn-weibull", model=VariationalModel(**settings), device="cpu"
    )
    learner.teach(rows, LABELS[rows])
    return learner


def on_images(**settings):
    settings = {"network": "lenet5", "epochs": 1, "batch_size": 8} | settings
    pool = ImagePool(IMAGES, device="cpu")
    learner = ActiveLearner(pool, "vnn-weibull", model=VariationalModel(**settings))
    learner.teach(range(33), np.arange(33) % 3)  # one more than fills the batches
    return learner


def as_normal(posterior):
    return Normal(posterior.mean, (posterior.log_variance / 2).exp())


@pytest.mark.parametrize("decoder", [False, True])
@pytest.mark.parametrize("make", [on_features, on_images])
def test_the_loss_is_the_negative_elbo_by_torch_distributions(make, decoder):
    learner = make(decoder=decoder, beta=0.3, epochs=1, min_steps=5)
    net, x, y = learner.model.net, learner.pool.take(torch.arange(9)), torch.arange(9) % 3
    torch.manual_seed(0)
    loss = learner.model.loss(Batch(x, y))

    torch.manual_seed(0)
    q = as_normal(net.head.posterior(net.trunk(x)))
    z = q.rsample()
    expected = -Categorical(logits=net.head.classify(z)).log_prob(y).mean()
    expected += 0.3 * kl_divergence(q, Normal(0, 1)).mean()
    if decoder and make is on_images:
        expected -= Bernoulli(logits=net.decoder(z), validate_args=False).log_prob(x).mean()
    elif decoder:
        constant = Normal(0, 1).log_prob(torch.tensor(0.0))
        expected -= Normal(net.decoder(z), 1).log_prob(x * 40**0.5).mean() - constant
    torch.testing.assert_close(loss, expected)


def test_vaal_losses_are_its_equations_by_torch_distributions():
    pool = on_features().pool
    torch.manual_seed(0)
    rivals = Adversaries(pool, latent=5, channels=4)
    batches = [Batch(pool.take(rows), rows) for rows in torch.arange(16).split([6, 10])]
    x = pool.take(torch.arange(16)) * 40**0.5
    q = as_normal(rivals.encoder(x))
    says_labelled = Bernoulli(logits=rivals.discriminator(q.mean))
    as_labelled, as_unlabelled = (-says_labelled.log_prob(torch.tensor(v)) for v in (1.0, 0.0))

    expected = as_labelled[:6].mean() + as_unlabelled[6:].mean()
    torch.testing.assert_close(rivals.discriminator_loss(*batches), expected)

    torch.manual_seed(1)
    constant = Normal(0, 1).log_prob(torch.tensor(0.0))
    likelihood = (Normal(rivals.decoder(q.rsample()), 1).log_prob(x) - constant).sum(dim=1)
    each = kl_divergence(q, Normal(0, 1)).sum(dim=1) - likelihood + as_labelled
    torch.manual_seed(1)
    torch.testing.assert_close(rivals.vae_loss(*batches), each[:6].mean() + each[6:].mean())


def test_the_decoder_has_fourteen_layers_besides_its_shortcuts():
    layers = [
        x for x in WideResidualDecoder(60, 1).modules() if isinstance(x, nn.Linear | nn.Conv2d)
    ]
    assert sum(getattr(x, "kernel_size", None) != (1, 1) for x in layers) == 14


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
@pytest.mark.parametrize("decoder", [False, True])
def test_each_variant_learns(decoder, optimizer):
    learner = on_features(decoder=decoder, optimizer=optimizer)
    assert (learner.predict()[300:] == LABELS[300:]).mean() > 0.95


def test_both_heads_learn_from_images():
    learner = on_images(decoder=True, min_steps=60, rate=3e-3, shift=0)
    assert (learner.predict() == np.arange(65) % 3).mean() > 0.9
    model, rows = learner.model, learner.pool.rows
    drawn = model.net.decoder(model.latents(learner.pool, rows))
    assert (drawn.mean(dim=(2, 3)).argmax(dim=1) == rows % 3).float().mean() > 0.9


def test_probabilities_average_over_the_posterior_and_ignore_the_rest_of_the_batch():
    learner = on_features(epochs=1, min_steps=8)
    net = learner.model.net
    torch.manual_seed(0)
    with torch.no_grad():
        q = as_normal(net.head.posterior(net.trunk(learner.pool.unit[:50])))
        expected = net.head.classify(q.sample([4000])).softmax(dim=2).mean(dim=0)
    np.testing.assert_allclose(learner.predict_proba()[:50], expected, atol=0.04)
    np.testing.assert_allclose(
        learner.predict_proba(FEATURES[7:8]), learner.predict_proba()[7:8], atol=1e-6
    )


def test_the_classifier_exports_to_onnx_without_its_decoder():
    onnxruntime = pytest.importorskip("onnxruntime")
    learner = on_images(decoder=True, min_steps=5)
    images = learner.pool.take(torch.arange(5)).contiguous()
    program = torch.onnx.export(
        learner.model.classifier(), (images[:2],), dynamic_shapes=[{0: "batch"}], verbose=False
    )
    assert not any(node.op_type == "Resize" for node in program.model_proto.graph.node)
    session = onnxruntime.InferenceSession(program.model_proto.SerializeToString())
    (logits,) = session.run(None, {session.get_inputs()[0].name: images.numpy()})
    np.testing.assert_allclose(np.exp(logits), learner.predict_proba()[:5], atol=1e-5)


def test_an_unseen_class_has_a_high_outlier_probability_and_so_has_taught_junk():
    learner = on_features(np.flatnonzero(LABELS < 3)[:300], network="linear")
    found = learner.outlier_probabilities()
    assert found[LABELS == 3].mean() > 0.8 > 0.3 > found[400:][LABELS[400:] < 3].mean()
    np.testing.assert_allclose(learner.outlier_probabilities(FEATURES[:9]), found[:9], atol=1e-3)

    learner.teach(np.flatnonzero(LABELS == 3)[:50], [JUNK] * 50)
    assert learner.outlier_probabilities()[LABELS == 3].mean() > 0.95


def test_other_models_say_where_to_get_outlier_probabilities():
    learner = ActiveLearner(FEATURES, "min-margin")
    learner.teach([0, 1], ["a", "b"])
    with pytest.raises(InputError, match="vnn"):
        learner.outlier_probabilities()


@pytest.mark.parametrize("setting", [{"tail": 0}, {"beta": -1}, {"latent": 0}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        VariationalModel(**setting)
