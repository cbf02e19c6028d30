import numpy as np
import pytest
import safetensors.torch
import timm
import torch

from handful.errors import InputError, WeightsError
from handful.features.backbone import Backbone, BackboneSpec

NAME = "resnet10t"


def test_local_weights_give_timms_own_features(tmp_path):
    network = timm.create_model(NAME).eval()
    safetensors.torch.save_file(network.state_dict(), tmp_path / "w.safetensors")
    images = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8)
    found = Backbone(BackboneSpec.of(NAME, 32, tmp_path / "w.safetensors")).embed(images)

    mean, std = (np.array(network.pretrained_cfg[key]) for key in ("mean", "std"))
    inputs = torch.tensor((images / 255 - mean) / std).float().permute(0, 3, 1, 2)
    with torch.no_grad():
        expected = network.forward_head(network.forward_features(inputs), pre_logits=True).numpy()
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)


def test_other_weights_or_sizes_get_a_cache_of_their_own(tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(name)
    specs = [BackboneSpec.of(NAME), BackboneSpec.of(NAME, 64)]
    specs += [BackboneSpec.of(NAME, weights=tmp_path / name) for name in "ab"]
    assert len({spec.key for spec in specs}) == 4


def test_a_file_that_is_not_the_weights_is_named(tmp_path):
    (tmp_path / "w.safetensors").write_text("not weights")
    with pytest.raises(WeightsError, match=r"w\.safetensors does not load as resnet10t"):
        Backbone(BackboneSpec.of(NAME, weights=tmp_path / "w.safetensors"))


@pytest.mark.parametrize("name", ["no_such_net", "resnet18.no_such_tag"])
def test_an_unknown_backbone_is_named(name):
    with pytest.raises(InputError, match="Unknown backbone"):
        BackboneSpec.of(name)


def test_a_size_below_one_patch_is_refused():
    with pytest.raises(InputError, match="from 14 to 1024, not 13"):
        BackboneSpec.of(size=13)
