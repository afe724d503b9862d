import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.inline import run  # noqa: F401 (a fixture)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which the project may not ship."""
    if not os.environ.get("IMGSWEEP_TEST_DATA"):
        pytest.skip("IMGSWEEP_TEST_DATA is not set")
    return Path(os.environ["IMGSWEEP_TEST_DATA"]).resolve()
