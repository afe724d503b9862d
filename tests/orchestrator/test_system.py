"""Commands as Windows' shells start them, and with streams that are closed."""

import os
import subprocess
import sys

import pytest

from tests.support import ENVIRONMENT, IMGSWEEP, imgsweep, read_csv, write_class_folders

GRID = ["--feature", "pixels", "--model", "knn k=1", "--jobs", 1]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """The pattern that is left out also matches a file in the working folder."""
    home = tmp_path_factory.mktemp("system")
    write_class_folders(home / "photos", classes=("猫", "dog"), each=12)
    (home / "other1.png").touch()
    imgsweep("run", "photos", *GRID, "--exclude", "*1.png", "--out", "run", cwd=home)
    return home


def test_a_pattern_reaches_its_flag_unexpanded(home):
    assert len(read_csv(home / "run" / "predictions.csv")) == 20


def test_a_pipe_gets_every_letter(home):
    paths = ["photos/猫/1?.png"] if sys.platform == "win32" else ["photos/猫/10.png", "photos/猫/11.png"]
    done = subprocess.run([IMGSWEEP, "predict", "run", *paths], cwd=home, env=ENVIRONMENT, capture_output=True)
    names = [line.split(",")[0].replace("\\", "/") for line in done.stdout.decode().splitlines()]
    assert names == ["image", "photos/猫/10.png", "photos/猫/11.png"], done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="its shells cannot close a stream")
@pytest.mark.parametrize("closed", [(1,), (0, 2)])
def test_a_command_works_with_closed_streams(home, closed):
    def close():
        for descriptor in closed:
            os.close(descriptor)

    done = imgsweep("predict", "run", "photos/dog", "--store", f"store-{closed[0]}", cwd=home, preexec_fn=close)
    assert len(done.stdout.splitlines()) == (0 if 1 in closed else 13)
