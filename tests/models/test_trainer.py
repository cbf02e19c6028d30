import pytest
import torch
import torch.nn.functional as F
from synthetic import blobs, tinted_images
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from handful.errors import InputError
from handful.features.image_pool import ImagePool
from handful.features.pool import FeaturePool
from handful.models import MODELS
from handful.models.augment import augment
from handful.models.batches import Feed
from handful.models.networks import build_trunk
from handful.models.trainer import Objective, Step, Training, seeded, train

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def _repeatable():
    with seeded(0, CPU):
        yield


@pytest.fixture
def feed():
    features, labels = blobs(30)
    pool = FeaturePool(features, CPU)
    return Feed(pool, pool.rows, torch.tensor(labels))


def classifying(layer, rate=0.1):
    return Objective(layer, lambda batch: F.cross_entropy(layer(batch.inputs), batch.targets), rate)


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_training_matches_a_plain_torch_loop(feed, optimizer):
    ours, plain = nn.Linear(32, 3), nn.Linear(32, 3)
    plain.load_state_dict(ours.state_dict())
    training = Training(optimizer=optimizer, epochs=8, min_steps=0, weight_decay=0.01)
    train([classifying(ours)], [feed], training)

    settings = {"lr": 0.1, "weight_decay": 0.01} | ({"momentum": 0.9} if optimizer == "sgd" else {})
    stepper = {"adam": torch.optim.Adam, "sgd": torch.optim.SGD}[optimizer]
    stepper = stepper(plain.parameters(), **settings)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(stepper, 8)
    for _ in range(8):
        stepper.zero_grad()
        F.cross_entropy(plain(feed.pool.unit), feed.targets).backward()
        stepper.step()
        schedule.step()
    torch.testing.assert_close(ours.weight, plain.weight, atol=1e-3, rtol=0)


def test_a_plateau_lowers_the_rate_then_stops_and_restores_the_best(feed):
    layer, seen = nn.Linear(32, 3), []

    def validation_loss():
        seen.append(layer.weight.clone())
        return torch.tensor(abs(len(seen) - 3.0))

    training = Training(schedule="plateau", patience=7, min_steps=0)
    history = train([classifying(layer)], [feed], training, validation_loss)
    assert [epoch.rate_factor for epoch in history] == [1] * 8 + [0.1] * 2
    assert torch.equal(layer.weight, seen[2])
    assert not torch.equal(seen[2], seen[-1])


def test_rivals_learn_only_from_their_own_loss(feed):
    up, down = nn.Linear(1, 1), nn.Linear(1, 1)
    before = up.bias.item(), down.bias.item()
    objectives = [
        Objective(up, lambda a, b: -(up.bias + down.bias).sum(), 0.1),
        Objective(down, lambda a, b: (up.bias + down.bias).sum(), 0.1),
    ]
    train(objectives, [feed, Feed(feed.pool, feed.rows[:1])], Training(epochs=2, min_steps=0))
    assert up.bias.item() > before[0]
    assert down.bias.item() < before[1]


def test_divergence_is_an_error(feed):
    with pytest.raises(InputError, match="Lower the rate"):
        train([classifying(nn.Linear(32, 3), 1e30)], [feed], Training(optimizer="sgd"))


def test_seeding_repeats_and_leaves_the_callers_state():
    state, draws = torch.get_rng_state(), []
    for seed in (1, 1, 2):
        with seeded(seed, CPU):
            draws.append(torch.rand(1).item())
    assert draws[0] == draws[1] != draws[2]
    assert torch.equal(torch.get_rng_state(), state)


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        self.calls.append((function, getattr(result, "shape", None)))
        return result


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
@pytest.mark.parametrize("name", ["student", "teacher", "two-heads"])
def test_a_step_has_fixed_shapes_and_never_asks_the_host(name, optimizer):
    pool = ImagePool(tinted_images(8)[0], device=CPU)
    model = MODELS.create(name, optimizer=optimizer, flip=True)
    model.net = model.build(build_trunk("lenet5", pool, dropout=0.2), pool, 8).train()
    step = Step([Objective(model.net, model.loss, 1e-3)], model)
    traces = []
    for targets in (pool.rows, pool.rows // 4, pool.rows * 0):
        batch = Feed(pool, pool.rows, targets).batch(pool.rows)
        with Recorder() as recorder:
            step(batch)
        traces.append(recorder.calls)
    assert traces[1] == traces[2]  # the first step makes the optimiser's state
    synchronising = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
    found = {str(function) for function, _ in traces[1] if synchronising & set(function.tags)}
    assert found == {"aten.index.Tensor"}  # tagged for its masks; augmentation gives it integers


def test_batches_have_one_shape_and_cover_every_row(feed):
    places = feed.draw(steps=2, batch_size=29)
    assert places.shape == (2, 29)
    assert set(places.flatten().tolist()) == set(range(30))
    assert Feed(feed.pool, feed.rows[:1]).draw(3, 128).tolist() == [[0, 0]] * 3


def test_balanced_batches_give_rare_classes_an_equal_part_and_positives(feed):
    targets = torch.tensor([0] * 25 + [1, 2, 3, 4, 5])
    with seeded(0, CPU):
        drawn = targets[Feed(feed.pool, feed.rows, targets, balanced=True).draw(600, 12)]
    assert all(batch.unique(return_counts=True)[1].tolist() == [4, 4, 4] for batch in drawn)
    assert drawn.flatten().bincount().tolist() == pytest.approx([1200] * 6, rel=0.15)


def test_augmentation_draws_from_every_padded_crop_and_its_mirror():
    image = torch.rand(3, 8, 8)
    padded = F.pad(image, [1] * 4)
    crops = [padded[:, y : y + 8, x : x + 8] for y in range(3) for x in range(3)]
    expected = {x.numpy().tobytes() for crop in crops for x in (crop, crop.flip(2))}
    with seeded(0, CPU):
        made = augment(image.expand(400, -1, -1, -1), shift=1 / 8, flip=True)
    assert {x.numpy().tobytes() for x in made} == expected
