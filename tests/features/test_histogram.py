import numpy as np
import pytest
from PIL import Image
from scipy import sparse
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import BernoulliNB

from imgsweep.errors import InputError
from tests.features.helpers import PHOTOS, extract, noise, settle


@pytest.mark.parametrize(("channels", "bins"), [("bg", 256), ("r", 16), ("rgb", 4)])
def test_counts_match_numpy(channels, bins):
    image = noise(1, 256, 256, 3)
    values = image.reshape(-1, 3)[:, ["rgb".index(letter) for letter in channels]]
    counts, _ = np.histogramdd(values, bins, [(0, 256)] * len(channels))
    row = extract("histogram", image, channels=channels, bins=bins)[0]
    np.testing.assert_array_equal(row, counts.ravel().astype(np.float32) / np.float32(255))


def test_every_pixel_of_a_white_image_is_counted():
    assert extract("histogram", np.full((1, 9, 5, 3), 255, np.uint8))[0, -1] == np.float32(256 * 256 / 255)


@pytest.mark.parametrize(("channels", "message"), [("hsv", "letters"), ("bb", "letters"), ("rgb", "limit")])
def test_bad_channels_are_refused(channels, message):
    with pytest.raises(InputError, match=message):
        settle("histogram", PHOTOS, channels=channels)


def test_corel_with_naive_bayes(real_data):
    paths = sorted((real_data / "corel1k").glob("*/*.jpg"), key=lambda path: (path.parent.name, int(path.stem)))
    labels = np.array([int(path.parent.name) for path in paths])
    images = (np.asarray(Image.open(path).convert("RGB"))[None] for path in paths)
    rows = sparse.vstack([sparse.csr_array(extract("histogram", image)) for image in images])
    train, test = train_test_split(np.arange(1000), test_size=0.3, random_state=1)
    for threshold, right in [(0.2, 144), (0, 191)]:
        model = BernoulliNB(binarize=threshold, fit_prior=False).fit(rows[train], labels[train])
        assert (model.predict(rows[test]) == labels[test]).sum() == right
