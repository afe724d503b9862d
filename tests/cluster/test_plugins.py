"""The example plug-in, and scikit-learn's classifiers, on real workers."""

import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

from tests.support import imgsweep, read_csv, write_class_folders

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin"
GRID = ["--feature", "rings+color rings.count=3", "--model", "centroid shrink=0,0.5", "--folds", 2]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The environment of a machine that has it. It is built and unpacked as pip would, but with no index to ask."""
    folder = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=EXAMPLE, check=True)
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder)
    return {"PYTHONPATH": str(folder)}


def test_a_plugin_runs_on_workers_and_is_saved_and_loaded(cluster, installed):
    photos = write_class_folders(cluster.folder / "photos")
    cluster.workers(1, env=installed)
    assert "plug-ins: rings (imgsweep-rings 1.0), centroid (imgsweep-rings 1.0)" in cluster.imgsweep("status").ends()
    run = cluster.run(photos, *GRID, env=installed)
    tested = {row["image"]: row["predicted"] for row in run.findings()[-1] if row["split"] == "test"}
    imgsweep("predict", run.out, *tested, "--always-answer", "--out", "../labels.csv", cwd=photos, env=installed)
    assert [list(row.values())[1] for row in read_csv(cluster.folder / "labels.csv")] == list(tested.values())
    assert "install imgsweep-rings 1.0" in imgsweep("predict", run.out, photos, cwd=cluster.folder, status=2).stderr


def test_a_missing_plugin_is_named_within_ten_seconds(cluster, installed):
    [worker] = cluster.workers(1)
    started = time.monotonic()
    output = cluster.run("digits", *GRID, env=installed).ends(2)
    assert time.monotonic() - started < 10
    assert f"worker-{worker.pid}" in output and "lacks the plug-in rings (imgsweep-rings 1.0) and centroid" in output


def test_a_scikit_learn_classifier_gives_the_same_on_both_runners(cluster):
    photos = write_class_folders(cluster.folder / "photos")
    grid = [photos, "--feature", "pixels", "--model", "sklearn.RandomForestClassifier n_estimators=3,9", "--folds", 2]
    cluster.workers(1)
    assert cluster.run(*grid).findings() == cluster.run(*grid, "--jobs", 1, "--store", "other").findings()
