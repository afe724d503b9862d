import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from imgsweep import load
from imgsweep.dataset import ranges
from imgsweep.errors import InputError
from imgsweep.pipeline.levels import Levels, to_levels
from tests.inline import winner
from tests.making import survey_of, tiff, write
from tests.support import imgsweep

DIGITS = load_digits()


def fitted(images):
    return Levels.fit(survey_of(images)).params["ranges"]


def noise(low, high, dtype, count=40, bands=1):
    return np.random.default_rng(0).uniform(low, high, (count, 20, 20, bands)).astype(dtype)


@given(st.lists(st.sampled_from([0, 1, 2, 3, 7, np.nan, np.inf, -np.inf]), min_size=1, max_size=12))
def test_the_bulk_leaves_out_the_two_extreme_values_if_a_range_remains(values):
    distinct = sorted({value for value in values if np.isfinite(value)}) or [np.nan]
    kept = distinct[1:-1] if len(distinct) > 3 else distinct
    pixels = np.float32(values).reshape(1, 1, -1, 1)
    np.testing.assert_array_equal(ranges.bulk(pixels).ravel(), [kept[0], kept[-1]])
    np.testing.assert_array_equal(ranges.extremes(pixels).ravel(), [distinct[0], distinct[-1]])


@pytest.mark.parametrize(
    ("where", "value"),
    [
        (np.s_[0, 5, 5], 65535),  # a hot pixel
        (np.s_[:, 5, 5], 65535),  # a dead one on the sensor
        (np.s_[:, :8], -9999),  # no data, with no tag to say so
        (np.s_[0, :8], np.finfo(np.float32).min),
        (np.s_[:, :8], np.nan),
        (np.s_[0], noise(0, 60000, np.float32)[0]),  # one image from another instrument
    ],
)
def test_stray_values_do_not_flatten_the_set(where, value):
    images = noise(1000, 1500, np.float32)
    images[where] = value
    [[low, high]] = fitted(images)
    assert 500 <= low <= 1005 and 1495 <= high <= 2000


def test_ordinary_values_are_all_kept_and_each_band_has_its_own_range():
    images = noise(0, 1, np.float64, bands=5) * [1, 10, 1e-6, 5000, 1] - [0, 5, 0, 0, 1]
    np.testing.assert_array_equal(fitted(images), np.stack([images.min((0, 1, 2)), images.max((0, 1, 2))], axis=1))
    mapped, misfits = Levels.fit(survey_of(images)).apply(images)
    np.testing.assert_allclose([mapped.min((0, 1, 2)), mapped.max((0, 1, 2))], [[0] * 5, [255] * 5], atol=1e-3)
    assert not misfits


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float64])
def test_bytes_in_any_type_are_not_stretched(dtype):
    levels = Levels.fit(survey_of(np.arange(1, 13).reshape(2, 2, 3).astype(dtype)))
    assert (levels.params["ranges"], levels.peak) == (None, 12)


FORMS = {
    "bytes": lambda shares: np.uint8(np.rint(shares * 255)),
    "words": lambda shares: np.uint16(np.rint(shares * 255) * 257),
    "shares": lambda shares: np.rint(shares * 255) / 255,
}


@pytest.mark.parametrize("given_as", FORMS)
@pytest.mark.parametrize("trained_on", FORMS)
def test_a_plain_change_of_range_is_converted(trained_on, given_as):
    shares = DIGITS.images[:200, ..., np.newaxis] / 16
    mapped, misfits = Levels.fit(survey_of(FORMS[trained_on](shares))).apply(FORMS[given_as](shares))
    np.testing.assert_allclose(mapped, np.rint(shares * 255), atol=0.01)
    assert not misfits


@pytest.mark.parametrize(
    ("trained_on", "given_as", "said"),
    [
        (np.uint16(1000 + 60 * DIGITS.images), np.uint16(5000 + 60 * DIGITS.images), "5000 to 5900.*1000 to 1960"),
        (np.uint16(1000 + 60 * DIGITS.images), np.uint8(DIGITS.images), "0 to 15.*1000 to 1960"),
        (np.uint8(DIGITS.images), DIGITS.images / 16, "0 to 0.9375.*0 to 16"),
        (np.uint8(DIGITS.images), np.uint8(15 * DIGITS.images), "0 to 225.*0 to 16"),
        (np.uint8(15 * DIGITS.images), np.uint16(255 * DIGITS.images), "0 to 3825.*0 to 240"),
    ],
)
def test_any_other_gets_no_answer_and_both_ranges_are_named(run, tmp_path, trained_on, given_as, said):
    run((trained_on[:300], DIGITS.target[:300]), "pixels", "knn k=1")
    with pytest.warns(UserWarning, match=said):
        labels, confidence = load(tmp_path / "out").predict_with_confidence(given_as[:20])
    assert set(labels) == {"(unknown)"} and not confidence.any()


def banded(folder, count=20, seed=0):
    """The class shows in band 9 of 13 alone, which is also the dimmest."""
    rng = np.random.default_rng(seed)
    for kind in range(3):
        for number in range(count):
            pixels = rng.integers(0, 20000, (24, 24, 13))
            pixels[..., 8] = rng.integers(20, 130, (24, 24))
            pixels[8 * kind : 8 * kind + 6, :, 8] += 110
            write(
                folder,
                f"{kind}/{number}.tif",
                content=tiff(np.uint16(pixels), photometric="minisblack", planarconfig="contig"),
            )
    return folder


def test_every_band_counts_and_the_model_reads_the_same_from_files(run, tmp_path):
    results = run(banded(tmp_path / "data"))
    assert results["data"]["bands"] == 13
    assert winner(results)["cv"]["accuracy"] == winner(results)["test"]["accuracy"] == 1
    model = load(tmp_path / "out")
    assert model.predict(banded(tmp_path / "new", 5, seed=1)) == list("000001111122222")
    with pytest.raises(InputError, match="it has 3 bands, and the model takes 13"):
        model.predict(np.zeros((1, 24, 24, 3), np.uint16))


def test_channels_choose_the_bands(run, tmp_path):
    banded(tmp_path / "data")
    assert winner(run(tmp_path / "data", "pixels", "knn k=1", channels="1,2,3"))["cv"]["accuracy"] < 0.6
    assert winner(run(tmp_path / "data", "pixels", "knn k=1", channels=[9]))["cv"]["accuracy"] == 1
    assert load(tmp_path / "out").predict(tmp_path / "data" / "2" / "0.tif") == ["2"]
    assert "it has 13 bands" in imgsweep("run", "data", "--channels", "14", cwd=tmp_path, status=2).stderr
    write(tmp_path / "data", "0/photo.png")
    with pytest.raises(InputError, match=r"photo\.png has 3 bands.*--channels 1,2,3"):
        run(tmp_path / "data")


@given(st.integers(1, 5), st.booleans(), st.sampled_from([np.uint16, np.int32, np.float32]))
def test_each_band_is_mapped_by_its_own_range(bands, shared, dtype):
    pixels = noise(0, 3000, dtype, 2, bands)
    limits = [(100 * band, 2000) for band in range(1 if shared else bands)]
    mapped = to_levels(pixels, limits)
    for band, own in enumerate(limits * bands if shared else limits):
        np.testing.assert_allclose(mapped[..., band], np.interp(pixels[..., band], own, (0, 255)), atol=1e-4)


def test_a_grey_image_is_mapped_by_each_range_of_a_colour_set():
    assert to_levels(np.full((1, 1, 2, 1), 100, np.uint16), [(0, 255), (100, 200), (0, 100)]).tolist() == [
        [[[100, 0, 255]] * 2]
    ]
