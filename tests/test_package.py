"""What installing imgsweep adds to a user's Python, and what it leaves alone."""

import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

from hatchling.builders.wheel import WheelBuilder

from tests.support import ENVIRONMENT

SCRIPT = """
import imgsweep
results = imgsweep.sweep("digits", "pixels", "knn k=1", jobs=1, quiet=True)
print(results["trials"][0]["status"])
"""


def test_the_wheel_installs_only_names_that_start_with_imgsweep(tmp_path):
    [wheel] = WheelBuilder(str(Path(__file__).parents[1])).build(directory=str(tmp_path), versions=["standard"])
    with ZipFile(wheel) as archive:
        names = {name.split("/")[0] for name in archive.namelist() if ".dist-info/" not in name}
    assert names == {"imgsweep", "imgsweep_orchestrator", "imgsweep_tasks", "imgsweep_worker"}


def test_a_script_with_no_main_guard_runs_once_beside_the_users_own_modules(tmp_path):
    for name in ("tasks", "worker", "orchestrator"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('this is not part of imgsweep')")
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "ok\n", "")
