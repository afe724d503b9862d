from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image

from imgsweep.previews import shrunk
from imgsweep_orchestrator.cli.eigen import eigen
from imgsweep_orchestrator.settings import Resources, Source
from tests.report.browser import browser, open_report, pixels_of
from tests.support import imgsweep, striped_image

__all__ = ["browser", "open_report"]


def test_a_palette_is_reduced_as_the_original_is_and_enlarges_beside_it(open_report, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (1400, 1400), np.uint8)
    Image.fromarray(noise).save(tmp_path / "noise.png", compress_level=0)
    imgsweep("quantize", "noise.png", "-k", "64,2", "--out", ".", "--jobs", 1, cwd=tmp_path)
    page = open_report(tmp_path, phone=True)
    fitted, drawn = (page.locator(".plates img").nth(place).bounding_box() for place in (2, 3))
    assert fitted["y"] == drawn["y"]

    page.tap(".plates button")
    shown = pixels_of(page.get_attribute(".stage img", "src"))
    assert shown.shape == (640, 640, 3)
    assert shown.std() == pytest.approx(shrunk(noise, 640).std(), rel=0.05)
    page.tap("dialog >> text=Original")
    assert page.get_attribute(".stage img", "src") == page.get_attribute(".given img", "src")
    page.tap("dialog >> text=Next")
    assert "random, k=64" in page.inner_text("dialog .details")


def test_a_score_names_the_masks_that_are_shown(open_report, tmp_path):
    Image.fromarray(striped_image(np.random.default_rng(0), 0)).save(tmp_path / "a.png")
    (tmp_path / "masks").mkdir()
    for number, mask in enumerate(np.indices((24, 24), np.uint8) // 12):
        Image.fromarray(mask).save(tmp_path / f"masks/a_{number}.png")
    imgsweep("segment", "a.png", "--method", "kmeans", "--truth", "masks", "--out", ".", "--jobs", 1, cwd=tmp_path)
    page = open_report(tmp_path)
    assert page.locator(".given b").all_inner_texts() == ["Original", "Mask 1", "Mask 2"]
    assert "adjusted Rand index" in page.inner_text(".plates")
    assert "the mean over 2 masks" in page.inner_text(".plates")


@pytest.fixture(scope="module")
def shades(tmp_path_factory):
    """The eigen-images of flat pictures, made under Windows' rule that a mapped file cannot be moved."""
    home = tmp_path_factory.mktemp("shades")
    images = np.uint8([0, 50, 100, 150, 200, 255]).repeat(64).reshape(6, 8, 8)
    np.savez(home / "shades.npz", images=images, labels=[7, 7, 8, 8, 9, 9])
    move = Path.replace

    def move_unless_mapped(path, target):
        assert str(path.resolve()) not in [mapping.path for mapping in psutil.Process().memory_maps()]
        return move(path, target)

    with pytest.MonkeyPatch.context() as patch:
        if psutil.LINUX:
            patch.setattr(Path, "replace", move_unless_mapped)
        resources = Resources(store=home / "store", jobs=1, quiet=True)
        source = Source(data=str(home / "shades.npz"))
        eigen(source, components=2, standardize=True, size=None, out=home / "out", resources=resources)
    return home / "out"


def test_eigen_captions_by_class_and_says_that_the_variance_adds_up(open_report, shades):
    page = open_report(shades)
    assert page.locator("header .tiles figcaption").all_inner_texts()[:3] == ["class 7", "class 8", "class 9"]
    assert "cumulative" in page.text_content("#variance .ytitle")


def test_a_class_is_picked_out_and_a_dot_shows_its_image(open_report, shades):
    page = open_report(shades)
    page.click("#plane .legend >> text=8")
    assert page.locator('#plane .legend [aria-pressed="true"] bdi').all_inner_texts() == ["8"]
    picked = page.locator("#plane .trace:last-child .point")
    assert picked.count() == 2
    picked.last.hover(force=True)
    assert page.inner_text(".hover figcaption").split("\n") == ["8", "image 3"]
    page.locator(".hover div").screenshot(path=shades / "tile.png")
    assert np.median(Image.open(shades / "tile.png").convert("L")) == 150


def test_eigen_keeps_every_band_and_draws_them_in_colour(open_report, tmp_path):
    images = np.zeros((8, 20, 24, 6), np.uint8)
    images[..., 5] = np.arange(8)[:, None, None] * 30  # only the last band varies
    np.savez(tmp_path / "bands.npz", images=images)
    imgsweep("eigen", "bands.npz", "--components", 1, "--out", "out", "--jobs", 1, cwd=tmp_path)
    assert np.load(tmp_path / "out/components.npy")[0].any(axis=(1, 2)).tolist() == [False] * 5 + [True]
    page = open_report(tmp_path / "out")
    assert "6 bands at 24x20" in page.inner_text("header")
    mean = pixels_of(page.get_attribute("#components img", "src"))
    assert mean.any(axis=(0, 1)).tolist() == [True, False, False]
