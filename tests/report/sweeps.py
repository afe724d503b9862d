"""The sweeps whose reports the tests open."""

import shutil

import numpy as np
import pytest

from imgsweep import sweep
from imgsweep.dataset.look import Look
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.levels import Levels
from imgsweep.reading.memory import from_images
from imgsweep_orchestrator.output.evidence import Evidence
from imgsweep_orchestrator.output.report import write_report
from imgsweep_orchestrator.output.results import Results
from tests.making import photo
from tests.support import read_results, striped_image, write_class_folders
from tests.windows import allowed

HOSTILE = [allowed(name) for name in ["<img src=x onerror=alert(1)>", "=1+1 {{7*7}} &amp;", '"><script>alert(2)<!--']]
MODELS = ["knn k=1,3,15", "gaussian c=100,1000,10000"]
LONG_NAMES = [f"Acer platanoides, the variety number {number}, in the autumn" for number in range(40)]


def run(home, name, data=None, features="pixels", models=MODELS, **options):
    data = home / allowed("<b>data") if data is None else data
    sweep(data, features, models, out=home / name, store=home / "store", jobs=1, quiet=True, **options)
    return home / name


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """Hostile names, an image under two labels, and a damaged file."""
    home = tmp_path_factory.mktemp("report")
    data = write_class_folders(home / allowed("<b>data"), HOSTILE, each=30, side=16)
    shutil.copy(data / HOSTILE[0] / "0.png", data / HOSTILE[1] / allowed("<i onclick=x>copy.png"))
    (data / HOSTILE[2] / allowed("<u>cut.png")).write_bytes(b"\x89PNG")
    return home


@pytest.fixture(scope="session")
def usual(home):
    return run(home, "the usual", test_size=0.4)


@pytest.fixture(scope="session")
def photos(home):
    """Large photos with labels at random, and one of them seven times over."""
    for number in range(47):
        path = home / "photos" / ("odd" if number % 2 and number != 43 else "even") / f"#{number} 100%.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        photo(min(number, 40), (600, 300)).save(path)
    return run(home, "photos-run", home / "photos", features="color", models="knn k=1", test_size=0.5)


@pytest.fixture(scope="session")
def wide(home):
    """40 classes with long names, and keys that vary in both models and features."""
    rng = np.random.default_rng(0)
    images = np.stack([striped_image(rng, number % 40, 8) for number in range(240)])
    features = ["pixels pca=4,8,16", "pixels", "color"]
    models = ["knn k=1,3 weights=uniform,distance", "gaussian c=100"]
    return run(home, "wide", (images, LONG_NAMES * 6), features=features, models=models, folds=2)


def rewritten(folder, out, **changes):
    """A report of a run's results with some keys changed, and none of its images."""
    results = read_results(folder) | {"duplicates": [], "relatives": [], "weakest": [], "suspects": 0} | changes
    look = Look(count=3, width=1, height=1, same_size=True, colour=False)
    dataset = from_images(np.zeros((3, 1, 1), np.uint8), HOSTILE)
    evidence = Evidence(dataset, look, Decoder.of(), Levels.of_bytes(), lambda rows: {})
    write_report(out / "report.html", Results(**results), evidence, out)
    return out


def with_more_trials(folder, count):
    """The run's trials, and so many copies of one that is no family's best, with c=1.5, 2.5 and so on."""
    trials = read_results(folder)["trials"]
    plain = next(trial for trial in trials if "refit" not in trial and "c" in trial["model"])
    return trials + [plain | {"model": {**plain["model"], "c": 1.5 + c}} for c in range(count)]
