import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors.torch
import timm
import torch
from PIL import Image, ImageDraw

from handful.errors import WeightsError
from handful.features.backbone import DEFAULT_BACKBONE, Backbone, BackboneSpec
from handful.features.integer_graph import Graph, quantised_weights
from handful.images.batches import square
from handful.images.decode import load_image


def run(graph, output, tokens):
    given = onnx.helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, tokens.shape)
    session = onnxruntime.InferenceSession(graph.serialised(given, output))
    return torch.tensor(session.run(None, {"x": tokens.numpy()})[0])


@pytest.mark.parametrize("skewed", [False, True])
def test_a_product_is_as_exact_for_faint_tokens_as_for_strong_ones(skewed):
    generator = torch.Generator().manual_seed(0)
    weight, tokens = torch.randn(2, 40, 64, generator=generator)
    tokens *= torch.logspace(0, 3, 40)[:, None]
    tokens = tokens.clamp(min=-0.1) if skewed else tokens
    tokens[0] = 0
    graph = Graph()
    levels = graph.quantised("x", -0.1, 12) if skewed else graph.quantised("x")
    error = run(graph, graph.product(levels, weight), tokens) - tokens @ weight.T
    assert (error.norm(dim=1) <= 0.02 * (tokens @ weight.T).norm(dim=1)).all()


def test_no_pair_of_products_overflows_sixteen_bits():
    levels, _ = quantised_weights(torch.randn(500, 8, generator=torch.Generator().manual_seed(0)))
    for side in (levels.int().clamp(min=0), -levels.int().clamp(max=0)):
        assert 255 * side.view(500, 4, 2).sum(dim=2).max() < 2**15


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    """Random ones, under which every block and every parameter matters."""
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        state = timm.create_model(DEFAULT_BACKBONE).state_dict()
        state = {k: v + 0.2 * torch.randn_like(v) * (v.ndim == 1) for k, v in state.items()}
        state = {k: 3 * v if "qkv" in k else v for k, v in state.items()}
        state["cls_token"].normal_(std=0.1)
    safetensors.torch.save_file(state, path := tmp_path_factory.mktemp("vit") / "w.safetensors")
    return path


@pytest.mark.parametrize("size", [56, 60])
def test_the_default_backbone_on_a_cpu_agrees_with_timm(weights, size):
    backbone = Backbone(BackboneSpec.of(size=size, weights=weights), "cpu")
    rng = np.random.default_rng(0)
    tints = rng.integers(128, size=(6, 1, 1, 3), dtype=np.uint8)
    images = tints + rng.integers(128, size=(6, size, size, 3), dtype=np.uint8)
    found = backbone.embed(images)
    expected = backbone.network(torch.tensor(images).permute(0, 3, 1, 2) / 255).numpy()
    spread = np.linalg.norm(expected - expected.mean(axis=0))
    assert np.linalg.norm(found - expected) / spread < 0.12
    assert np.array_equal(backbone.embed(images[2:3]), found[2:3])


def test_the_published_weights_agree_on_photographs_and_on_plain_backgrounds(data):
    try:
        backbone = Backbone(BackboneSpec.of(), "cpu")
    except WeightsError:
        pytest.skip("the weights cannot be downloaded")
    pictures = [load_image(min(folder.glob("*/*"))) for folder in (data / "images").glob("*/")]
    for paper, ink in ("white", "black"), ("grey", "dimgrey"), ("black", "white"):
        pictures.append(Image.new("RGB", (224, 224), paper))
        ImageDraw.Draw(pictures[-1]).line([30, 40, 170, 120], ink, 2)
    images = np.stack([square(picture, 224) for picture in pictures])
    expected = backbone.network(torch.tensor(images).permute(0, 3, 1, 2) / 255)
    found = torch.tensor(backbone.embed(images)).float()
    assert torch.cosine_similarity(found, expected).min() > 0.98
