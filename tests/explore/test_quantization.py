import io
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_sample_image

from imgsweep.errors import InputError
from imgsweep.explore import palette_png, quantize

PHOTO = load_sample_image("china.jpg")[::4, ::4]


def decode(picture):
    return Image.open(io.BytesIO(palette_png(picture)))


@given(arrays(np.uint8, st.tuples(st.integers(1, 30), st.integers(1, 30), st.integers(1, 4))), st.integers(1, 40))
def test_every_pixel_takes_its_nearest_colour_and_keeps_its_alpha(image, k):
    rgba = np.asarray(Image.fromarray(image[..., 0] if image.shape[2] == 1 else image).convert("RGBA"))
    visible = (rgba[..., 3] > 0) | (not rgba[..., 3].any())
    pixels = rgba[visible][:, :3]
    result = quantize(image, [k])
    assert result.colours == len(np.unique(pixels, axis=0))
    for picture in (result.kmeans[k], result.random[k]):
        decoded = np.asarray(decode(picture).convert("RGBA"))
        np.testing.assert_array_equal(decoded[..., 3], rgba[..., 3])
        np.testing.assert_array_equal(decoded[..., :3], picture.palette[picture.indices])
        distances = cdist(pixels, picture.palette, "sqeuclidean")
        np.testing.assert_array_equal(picture.indices[visible], distances.argmin(axis=1))
        error = distances.min(axis=1).mean() / 3
        assert picture.psnr == pytest.approx(10 * math.log10(255**2 / error) if error else math.inf)
        assert len(picture.palette) <= k
    assert math.isinf(result.kmeans[k].psnr) == (result.colours <= k)


@pytest.mark.parametrize("image", [PHOTO, PHOTO // 8 + 100], ids=["plain", "faint"])
@pytest.mark.parametrize("k", [4, 16])
def test_it_matches_kmeans_on_every_pixel(image, k):
    pixels = image.reshape(-1, 3).astype(float)
    centres = KMeans(k, n_init=3, random_state=0).fit(pixels).cluster_centers_.round()
    reference = 10 * math.log10(3 * 255**2 / cdist(pixels, centres, "sqeuclidean").min(axis=1).mean())
    result = quantize(image, [k])
    assert result.kmeans[k].psnr > max(reference - 0.1, result.random[k].psnr)


def test_a_result_depends_on_the_seed_and_not_on_the_other_ks():
    together, alone, reseeded = quantize(PHOTO, [64, 16], seed=1), quantize(PHOTO, [16], seed=1), quantize(PHOTO, [16])
    assert palette_png(together.kmeans[16]) == palette_png(alone.kmeans[16])
    assert palette_png(together.random[16]) == palette_png(alone.random[16]) != palette_png(reseeded.random[16])


def test_the_png_has_a_palette_unless_alpha_overflows_it():
    fade = np.broadcast_to(np.arange(160, dtype=np.uint8), PHOTO.shape[:2])
    for alpha, mode in [(fade | 255, "P"), (fade % 2 * 255, "P"), (fade, "RGBA")]:
        decoded = decode(quantize(np.dstack([PHOTO, alpha]), [16]).kmeans[16])
        assert decoded.mode == mode
        np.testing.assert_array_equal(decoded.convert("RGBA").getchannel("A"), alpha)


@pytest.mark.parametrize(
    ("image", "ks"),
    [(PHOTO, [0]), (PHOTO, [257]), (PHOTO, []), (PHOTO, [2.5]), (PHOTO[:0], [2]), (PHOTO * 2.0, [2]), (PHOTO.T, [2])],
)
def test_bad_input_is_refused(image, ks):
    with pytest.raises(InputError):
        quantize(image, ks)


def test_peppers_beat_libimagequant(real_data):
    measured = {64: 31.28, 32: 29.04, 16: 26.60, 4: 20.62}  # its PSNR, undithered
    result = quantize(np.asarray(Image.open(real_data / "pictures/peppers.png").convert("RGB")), measured)
    assert all(result.kmeans[k].psnr > max(psnr, result.random[k].psnr) for k, psnr in measured.items())
