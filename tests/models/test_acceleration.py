"""Each acceleration must learn what the plain step learns."""

from contextlib import contextmanager
from functools import partial
from unittest.mock import MagicMock

import pytest
import torch
from synthetic import tinted_images
from torch._dynamo.testing import CompileCounterWithBackend
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from handful.features.image_pool import ImagePool
from handful.models import MODELS, cuda_graph
from handful.models.adversarial import Adversaries
from handful.models.batches import Feed
from handful.models.trainer import Objective, Training, seeded, train

SHORT = {"epochs": 3, "min_steps": 0, "batch_size": 8, "flip": True}
NETWORKS = {
    "student": {},
    "teacher": {},
    "two-heads": {},
    "vnn": {},
    "vnn with decoder": {"decoder": True},
}
EVERY_STEP = [*NETWORKS, "vaal"]


def fitted(name, pool, **settings):
    """The trained module, and its loss in each epoch."""
    if name == "vaal":
        with seeded(0, pool.device):
            net = Adversaries(pool, latent=4, channels=2).to(pool.device)
            objectives = [
                Objective(net.vae, net.vae_loss, 1e-4),
                Objective(net.discriminator, net.discriminator_loss, 1e-4),
            ]
            feeds = [Feed(pool, rows) for rows in pool.rows.split([18, 6])]
            history = train(objectives, feeds, Training(**SHORT | settings))
    else:
        settings = SHORT | NETWORKS[name] | settings
        model = MODELS.create(name.split()[0], network="lenet5", **settings)
        model.fit_targets(pool, pool.rows, pool.rows % 3, 3, seed=0)
        net, history = model.net, model.history
    return net, [epoch.loss for epoch in history]


@pytest.fixture
def pool():
    return ImagePool(tinted_images(24)[0], device="cpu")


@pytest.fixture
def compiler(monkeypatch):
    """Traces both passes as the real one does, refuses any graph break, and generates no code."""
    backend = CompileCounterWithBackend("aot_eager")
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend, fullgraph=True))
    yield backend
    torch.compiler.reset()


@pytest.mark.parametrize("name", EVERY_STEP)
def test_each_loss_compiles_whole_and_once_and_learns_the_same(name, pool, compiler):
    _, plain = fitted(name, pool)
    assert compiler.frame_count == 0
    for _round in range(2):
        assert fitted(name, pool, compile=True)[1] == pytest.approx(plain, rel=1e-3)
    assert compiler.frame_count == (2 if name == "vaal" else 1)


def test_many_networks_in_one_process_are_all_compiled(pool, compiler):
    with torch._dynamo.config.patch(recompile_limit=1):
        for size in (4, 6):
            fitted("student", pool, compile=True, batch_size=size, epochs=1)
    assert compiler.frame_count == 2


@pytest.mark.parametrize("name", ["vnn with decoder", "vaal"])
def test_every_convolution_is_channels_last(name, pool):
    kernels = [x for x in fitted(name, pool, epochs=1)[0].parameters() if x.ndim == 4]
    assert kernels
    assert all(x.is_contiguous(memory_format=torch.channels_last) for x in kernels)


def test_a_cpu_ignores_cuda_graphs(pool):
    assert fitted("student", pool, cuda_graph=True)[1] == fitted("student", pool)[1]


class Tape(TorchDispatchMode):
    """A CUDA graph's rules on a CPU: the same operations on the same memory, and no Python."""

    def __init__(self):
        super().__init__()
        self.calls, self.before = [], {}

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        assert torch.Tag.data_dependent_output not in function.tags
        for tensor in filter(torch.is_tensor, tree_leaves((args, kwargs))):
            memory = tensor.untyped_storage()
            self.before.setdefault(memory.data_ptr(), (memory, memory.clone()))
        result = function(*args, **kwargs or {})
        if function.namespace == "aten":
            call = tree_map_only(torch.Tensor, torch.detach, (args, kwargs or {}, result))
            self.calls.append((function, *call))
        return result

    @contextmanager
    def recording(self, **_):
        with torch.random.fork_rng([]), self:
            yield
        for memory, content in self.before.values():
            memory.copy_(content)

    def replay(self):
        for function, args, kwargs, result in self.calls:
            fresh = function(*args, **kwargs)
            for old, new in zip(tree_leaves(result), tree_leaves(fresh), strict=True):
                if old is not None and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
@pytest.mark.parametrize("name", EVERY_STEP)
def test_a_simulated_replay_learns_exactly_the_same(name, optimizer, pool, monkeypatch):
    plain, losses = fitted(name, pool, optimizer=optimizer)
    tape, simulated = Tape(), MagicMock(empty_like=torch.empty_like)
    simulated.cuda.CUDAGraph, simulated.cuda.graph = lambda: tape, Tape.recording
    monkeypatch.setattr(cuda_graph, "torch", simulated)
    monkeypatch.setattr(Training, "replays_on", lambda *_: True)
    replayed, replayed_losses = fitted(name, pool, optimizer=optimizer)
    assert tape.calls
    assert replayed_losses == losses
    torch.testing.assert_close(replayed.state_dict(), plain.state_dict(), atol=0, rtol=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
class TestCudaGraphs:
    @pytest.fixture(autouse=True)
    def repeatable(self, monkeypatch):
        monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)

    @pytest.mark.parametrize("max_bytes", [2**20, 0], ids=["on the device", "streamed"])
    @pytest.mark.parametrize("optimizer", ["adam", "sgd"])
    @pytest.mark.parametrize("name", EVERY_STEP)
    def test_replays_learn_the_same(self, name, optimizer, max_bytes):
        """With augmentation, dropout and a falling rate, none of which a replay may freeze."""
        pool = ImagePool(tinted_images(24)[0], device="cuda", max_bytes=max_bytes)
        (plain, losses), (replayed, replayed_losses) = (
            fitted(name, pool, optimizer=optimizer, cuda_graph=on) for on in (False, True)
        )
        assert replayed_losses == pytest.approx(losses, rel=1e-3)
        torch.testing.assert_close(replayed.state_dict(), plain.state_dict(), atol=1e-4, rtol=1e-3)

    @pytest.mark.parametrize("name", EVERY_STEP)
    def test_a_compiled_step_in_bfloat16_can_be_replayed(self, name):
        pool = ImagePool(tinted_images(24)[0], device="cuda")
        compiled, replayed = (
            fitted(name, pool, bfloat16=True, compile=True, cuda_graph=on)[1]
            for on in (False, True)
        )
        assert replayed == pytest.approx(compiled, rel=2e-2)
