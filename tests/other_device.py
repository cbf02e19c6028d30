"""A pytest plug-in under which the default device is a stand-in for a GPU: `-p other_device`.

The stand-in computes on the CPU, but refuses what CUDA refuses: operations that mix devices, and
NumPy views of its tensors. It says nothing of CUDA's kernels, precision or speed.
"""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from handful.features.device import choose_device

_setup_privateuseone_for_python_backend("other")
torch.other.get_amp_supported_dtype = lambda: [torch.bfloat16]
torch._C._set_only_lift_cpu_tensors(True)  # or torch.tensor(...) would pass the stand-in by
DEVICE = torch.device("other", 0)
aten = torch.ops.aten
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class Elsewhere(torch.Tensor):
    @staticmethod
    def __new__(cls, held):
        layout = held.shape, held.stride(), held.storage_offset()
        return cls._make_wrapper_subclass(cls, *layout, dtype=held.dtype, device=DEVICE)

    def __init__(self, held):
        self.held = held

    def tolist(self):
        return self.held.tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return dispatch(operation, args, kwargs or {})


class Creating(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return dispatch(operation, args, kwargs or {})


def dispatch(operation, args, kwargs):
    leaves = tree_leaves((args, kwargs))
    is_here = any(isinstance(leaf, Elsewhere) for leaf in leaves)
    wanted = kwargs.get("device")
    if not is_here and (wanted is None or wanted.type == "cpu"):
        return operation(*args, **kwargs)
    if is_here:
        check(operation, args, leaves)
    if any(isinstance(leaf, torch.Generator) for leaf in leaves):
        raise RuntimeError(f"{operation} is given a CPU's generator")
    plain_args, plain_kwargs = tree_map_only(Elsewhere, lambda x: x.held, (args, kwargs))
    result = operation(*plain_args, **plain_kwargs | ({"device": "cpu"} if wanted else {}))
    if wanted and wanted.type == "cpu":
        return result
    result = tree_map_only(torch.Tensor, Elsewhere, result)
    return return_and_correct_aliasing(operation, args, kwargs, result)


def check(operation, args, leaves):
    if operation is aten.copy_.default:
        return
    if operation.overloadpacket in INDEXING:  # the indices may be on the CPU
        leaves = [args[0], *args[2:]]
    if any(torch.is_tensor(x) and not isinstance(x, Elsewhere) and x.ndim for x in leaves):
        raise RuntimeError(f"{operation} is given tensors on two devices")


@pytest.fixture(scope="session", autouse=True)
def other_device_by_default():
    with pytest.MonkeyPatch.context() as patch, Creating():
        for module in "backbone", "image_pool", "pool":
            patch.setattr(
                f"handful.features.{module}.choose_device",
                lambda device=None: choose_device(DEVICE if device is None else device),
            )
        yield
