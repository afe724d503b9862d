import os
from pathlib import Path

import pytest
from hypothesis import settings

from imgsweep.threads import use_one_thread

use_one_thread()  # before NumPy loads: tests run side by side, and BLAS threads that share a core only wait

from tests.inline import run  # noqa: E402, F401 (a fixture)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which the project may not ship."""
    if not os.environ.get("IMGSWEEP_TEST_DATA"):
        pytest.skip("IMGSWEEP_TEST_DATA is not set")
    return Path(os.environ["IMGSWEEP_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def model_hub():
    """For tests of real networks, which are skipped where Hugging Face is out of reach, except in CI."""
    from imgsweep.features.dino import hub

    try:
        hub.reach(hub.RELEASES["small"])
    except Exception as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"Hugging Face is out of reach: {error}")
