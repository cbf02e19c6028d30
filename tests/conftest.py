import os
from pathlib import Path

import pytest

import handful  # noqa: F401  (before any test imports onnxruntime, whose telemetry it turns off)


def pytest_addoption(parser):
    parser.addoption("--salt", type=int, default=1, help="seeds projects' random questions")


@pytest.fixture(scope="session", autouse=True)
def salt(request):
    """A new project draws a secret that seeds its audits. Here it is the same on every run."""
    value = request.config.getoption("--salt")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("secrets.randbits", lambda bits: value)
        yield value


@pytest.fixture(scope="session")
def data():
    """The folder of real images and features that HANDFUL_DATA names."""
    if "HANDFUL_DATA" not in os.environ:
        pytest.skip("HANDFUL_DATA is not set")
    return Path(os.environ["HANDFUL_DATA"])
