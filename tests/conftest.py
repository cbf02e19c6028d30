import io
import os
import sys
from pathlib import Path

import pytest

# Before any test imports onnxruntime, whose telemetry handful turns off.
from handful.cli import main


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


@pytest.fixture
def handful(monkeypatch, capfd):
    """Runs the command as its entry point does, and returns what it printed."""

    def run(*arguments, stdin="", status=0):
        monkeypatch.setattr(sys, "argv", ["handful", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as ending:
            main()
        printed = capfd.readouterr()
        assert ending.value.code == status, printed.err
        return printed

    return run
