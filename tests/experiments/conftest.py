import numpy as np
import pytest
from synthetic import blobs

from handful.experiments.reading import read_protocol
from handful.experiments.runner import run_protocol


@pytest.fixture
def arrays():
    (x_pool, y_pool), (x_test, y_test) = blobs(200, 4, 2), blobs(100, 4, 2, seed=1)
    return {"x_pool": x_pool, "y_pool": y_pool, "x_test": x_test, "y_test": y_test}


@pytest.fixture
def write(tmp_path, arrays):
    """Writes a protocol on `arrays`, as they stand, and returns its path."""

    def write(text):
        np.savez(tmp_path / "blobs.npz", **arrays)
        path = tmp_path / "mine.toml"
        path.write_text(f'data.source = "blobs.npz"\n{text}', encoding="utf-8")
        return path

    return write


@pytest.fixture
def run(write, tmp_path):
    def run(text, *overrides, out="out"):
        return run_protocol(read_protocol(write(text), overrides), tmp_path / out)

    return run
