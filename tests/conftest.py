import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real images and features that HANDFUL_DATA names."""
    if "HANDFUL_DATA" not in os.environ:
        pytest.skip("HANDFUL_DATA is not set")
    return Path(os.environ["HANDFUL_DATA"])
