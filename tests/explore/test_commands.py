import subprocess
import time
from contextlib import closing, suppress

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from imgsweep_orchestrator.cli.per_image import unique_stems
from tests.cluster.harness import Cluster
from tests.report.browser import browser, open_report
from tests.support import ENVIRONMENT, IMGSWEEP, imgsweep, read_csv, read_results, striped_image, write_class_folders
from tests.windows import allowed

__all__ = ["browser", "open_report"]

HOSTILE = allowed("<img src=x onerror=alert(1)>")
STEMS = {
    "a/photo.png": "photo",
    "b/photo.jpg": "photo-2",
    "flat.png": "flat",
    "dot.png": "dot",
    "deep.png": "deep",
    f"{HOSTILE}.png": "_img src=x onerror=alert(1)_",
    allowed("why? 12:30.png"): "why_ 12_30",
}


def pixels(path, mode=None):
    return np.asarray(Image.open(path).convert(mode) if mode else Image.open(path))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Awkward pictures in in/, masks for two of them, and labelled ones in classes/."""
    home, rng = tmp_path_factory.mktemp("explore"), np.random.default_rng(0)
    halves = np.arange(40)[None].repeat(40, axis=0) // 20
    pictures = {
        "in/a/photo.png": striped_image(rng, 0, 40),
        "in/b/photo.jpg": striped_image(rng, 1, 40),
        "in/flat.png": np.full((9, 7, 3), 80, np.uint8),
        "in/dot.png": np.uint8([[[200, 128]]]),
        allowed("in/why? 12:30.png"): np.zeros((2, 2), np.uint8),
        "in/deep.png": rng.integers(0, 4096, (20, 30), np.uint16),
        f"in/{HOSTILE}.png": np.dstack([striped_image(rng, 2, 40), np.uint8(halves * 255)]),
        "masks/a/photo_1.png": np.uint8([[255, 0, 0], [0, 0, 255]])[halves.T],
        "masks/a/photo_2.png": np.uint8(halves),
        "masks/stray.png": np.uint8(halves),
        "masks/flat.png": np.uint8(halves),
    }
    for name, picture in pictures.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).save(home / name)
    (home / "in/cut.jpg").write_bytes((home / "in/b/photo.jpg").read_bytes()[:900])
    write_class_folders(home / "classes", [HOSTILE, allowed("<b>b")], each=8, side=12)
    (home / allowed("classes/<b>b/cut.png")).write_bytes(b"\x89PNG")
    return home


COMMANDS = {
    "quantize": ["in", "-k", "16,2,256"],
    "segment": ["in", "-k", "2,5", "--truth", "masks"],
    "eigen": ["classes", "--components", "5"],
}


@pytest.fixture(scope="module")
def local(home):
    for command, arguments in COMMANDS.items():
        assert "Skipped" in imgsweep(command, *arguments, "--out", command, "--jobs", 1, cwd=home).stdout
    return home


def test_quantize(local):
    results = read_results(local / "quantize")
    assert results["skipped"] == [{"path": "in/cut.jpg", "reason": "truncated JPEG"}]
    assert {image["image"] for image in results["images"]} == {f"in/{name}" for name in STEMS}
    for image in results["images"]:
        original, stem = pixels(local / image["image"], "RGBA"), STEMS[image["image"][3:]]
        for result in image["results"]:
            path = local / "quantize" / f"{stem}-k{result['k']}.png"
            assert (path.name, path.stat().st_size) == (result["file"], result["bytes"])
            written, visible = pixels(path, "RGBA"), original[..., 3] > 0
            assert np.array_equal(written[..., 3], original[..., 3])
            assert len(np.unique(written[visible], axis=0)) <= result["k"]
            if stem != "deep":
                error = np.mean((written[visible, :3] - original[visible, :3].astype(float)) ** 2)
                assert result["psnr"] == (pytest.approx(10 * np.log10(255**2 / error)) if error else None)
    assert all(row["psnr"] > row["random_psnr"] for row in results["summary"])
    assert Image.open(local / "quantize/photo-k16.png").mode == "P"


def test_segment(local):
    results = read_results(local / "segment")
    assert [file["path"] for file in results["skipped"]] == ["masks/stray.png", "in/cut.jpg", "masks/flat.png"]
    assert results["skipped"][0]["reason"] == "a mask that matches no image"
    assert results["skipped"][2]["reason"] == "a mask of 40x40 for an image of 7x9"
    masks = [pixels(local / "masks/a/photo_1.png")[..., 0], pixels(local / "masks/a/photo_2.png")]
    for image in results["images"]:
        stem = STEMS[image["image"][3:]]
        assert len(image["results"]) == 6
        for result in image["results"]:
            labels = pixels(local / "segment" / f"{stem}-{result['method']}-k{result['k']}.png")
            assert labels.shape == pixels(local / image["image"]).shape[:2]
            assert (
                len(np.unique(labels))
                == result["regions"]
                <= (1 if stem in ("flat", "dot", "why_ 12_30") else result["k"])
            )
            if stem == "photo":
                score = np.mean([adjusted_rand_score(mask.ravel(), labels.ravel()) for mask in masks])
                assert result["adjusted_rand"] == pytest.approx(score)
            else:
                assert result["adjusted_rand"] is None


def test_eigen_on_digits(tmp_path):
    imgsweep("eigen", "digits", "--components", 2, "--no-standardize", "--out", "out", "--jobs", 1, cwd=tmp_path)
    digits, out = load_digits(), tmp_path / "out"
    reference = PCA(2).fit(digits.data)
    assert round(sum(read_results(out)["explained_variance_ratio"]), 5) == 0.28509
    assert np.allclose(
        np.abs(np.load(out / "components.npy").reshape(2, 64) @ reference.components_.T), np.eye(2), atol=1e-5
    )
    assert np.allclose(np.abs(np.load(out / "projections.npy")), np.abs(reference.transform(digits.data)), atol=1e-3)
    assert [int(row["label"]) for row in read_csv(out / "images.csv")] == digits.target.tolist()


def test_eigen_on_olivetti(real_data, tmp_path):
    imgsweep(
        "eigen", real_data / "olivetti/olivetti.npz", "--components", 64, "--out", "out", "--jobs", 1, cwd=tmp_path
    )
    assert round(sum(read_results(tmp_path / "out")["explained_variance_ratio"]), 3) == 0.898


def test_eigen_without_labels_over_several_shards(open_report, tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (9000, 2, 3), np.uint8) // np.uint8([1, 2, 3])
    np.savez(tmp_path / "images.npz", images=images)
    imgsweep("eigen", "images.npz", "--components", 1, "--out", "out", "--jobs", 1, cwd=tmp_path)
    mean, std, components = (np.load(tmp_path / f"out/{name}.npy") for name in ("mean", "std", "components"))
    weights = ((images - mean) / std).reshape(9000, 6) @ components.reshape(1, 6).T
    assert np.allclose(np.load(tmp_path / "out/projections.npy"), weights, atol=1e-4)
    assert open_report(tmp_path / "out").locator("#plane .point").count() == 4000


@pytest.mark.parametrize(("command", "pictures"), [("quantize", 7 * 7), ("segment", 7 * 7 + 2), ("eigen", 5 + 2)])
def test_reports(open_report, local, command, pictures):
    page = open_report(local / command, phone=True, scheme="dark")
    assert page.locator("#pictures img, #components img").count() == pictures
    assert HOSTILE in page.inner_text("main")
    assert "cut." in page.inner_text("#skipped")
    assert page.locator("[onerror]").count() == 0


def test_celery_gives_the_same_output(local, tmp_path):
    def findings(folder):
        results = read_results(folder)
        del results["files"]["report.html"], results["tasks"], results["timeline"]
        return results  # with the digest of every other file

    with closing(Cluster(tmp_path)) as cluster:
        cluster.start_redis()
        cluster.workers(1, jobs=2)
        for command, arguments in COMMANDS.items():
            where = ["--broker", cluster.broker, "--store", cluster.store, "--out", tmp_path / command]
            assert " 0 reused" in imgsweep(command, *arguments, *where, cwd=local).stdout
            assert findings(tmp_path / command) == findings(local / command)


def test_nothing_is_overwritten_or_taken_for_input(tmp_path):
    def quantize(k, status=0):
        return imgsweep("quantize", ".", "-k", k, "--out", ".", "--jobs", 1, cwd=tmp_path, status=status)

    Image.fromarray(striped_image(np.random.default_rng(0), 0)).save(tmp_path / "a.png")
    quantize("2")
    first = (tmp_path / "a-k2.png").read_bytes()
    assert "0 tasks computed" in quantize("2").stdout
    assert not (tmp_path / "earlier-1").exists()
    Image.new("RGB", (4, 4)).save(tmp_path / "a.png")
    for _ in range(2):
        assert "1 image in" in quantize("2").stdout
    assert (tmp_path / "earlier-1/a-k2.png").read_bytes() == first != (tmp_path / "a-k2.png").read_bytes()
    (tmp_path / "a-k3.png").write_text("mine")
    assert "was not written by imgsweep" in quantize("3", status=2).stderr


def test_the_default_folder_is_not_taken_for_input(tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "a.png")
    for _ in range(2):
        assert "1 image in" in imgsweep("quantize", ".", "--jobs", 1, cwd=tmp_path).stdout


@given(st.lists(st.sampled_from(["a.png", "x/a.jpg", "A.png", "a-2.png", "a-2-2.png", "a-3.png", "b?.png", "b:.png"])))
def test_stems_never_collide(names):
    stems = unique_stems(names)
    assert len({stem.casefold() for stem in stems}) == len(names)
    assert "a-2.png" not in names or stems[names.index("a-2.png")] == "a-2"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("quantize in -k 4,x", 2, "cannot read -k"),
        ("quantize in -k 257", 2, "from 1 to 256"),
        ("quantize missing.png", 2, "does not exist"),
        ("quantize in/cut.jpg", 1, "truncated JPEG"),
        ("segment in --method best", 2, "no method 'best'"),
        ("segment in/dot.png --truth masks", 2, "no mask for any image"),
        ("segment in --truth in", 2, "holds the images themselves"),
        ("eigen classes --components 17", 2, "1 to 16 components"),
        ("eigen classes --size 999", 2, "--size"),
    ],
)
def test_bad_input(home, arguments, status, message):
    assert message in imgsweep(*arguments.split(), "--jobs", 1, cwd=home, status=status).stderr
    assert not (home / "runs").exists()


@pytest.mark.parametrize("command", ["quantize", "segment"])
def test_a_24_megapixel_photo_takes_under_1_5_gb(tmp_path, command):
    Image.fromarray(striped_image(np.random.default_rng(0), 0, 60)).resize((6000, 4000)).save(tmp_path / "large.jpg")
    arguments, peak = [IMGSWEEP, command, "large.jpg", "--out", "out", "--jobs", "1"], 0
    with subprocess.Popen(arguments, cwd=tmp_path, env=ENVIRONMENT) as program:
        while program.poll() is None:
            with suppress(psutil.NoSuchProcess):
                first = psutil.Process(program.pid)
                sizes = [one.memory_info().rss for one in [first, *first.children(recursive=True)]]
                own = psutil.Process().memory_info().rss  # which Wine gives for a process that is starting or ending
                peak = max(peak, sum(size for size in sizes if abs(size - own) > 1e6))
            time.sleep(0.03)
    assert program.returncode == 0
    assert 72e6 < peak < 1.5e9
    assert {Image.open(path).size for path in (tmp_path / "out").glob("*.png")} == {(6000, 4000)}
