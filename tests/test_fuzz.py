import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_a_slice_of_the_fuzzer_finds_nothing():
    command = [sys.executable, "-m", "benchmarks.fuzz", "--count", "1000"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert (done.returncode, done.stdout.count(" 0 faults")) == (0, 20), done.stdout + done.stderr
