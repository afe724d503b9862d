import os

import pytest

from imgsweep.features.dino import hub


@pytest.fixture(scope="session")
def model_hub():
    """For tests of real networks, which are skipped where Hugging Face is out of reach, except in CI."""
    try:
        hub.reach(hub.RELEASES["small"])
    except Exception as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"Hugging Face is out of reach: {error}")
