import pytest
from sklearn.datasets import load_digits

from tests.inline import run  # noqa: F401


@pytest.fixture(scope="session")
def digits():
    """Images and labels of four classes that are easy to mistake."""
    images, labels = load_digits()["images"].astype("uint8") * 15, load_digits()["target"]
    kept = (labels % 2 == 1) & (labels != 7)
    return images[kept][:240], labels[kept][:240]
