import os
import subprocess
import sys

KERNEL = """
from imgsweep.compiled import compiled

@compiled()
def scaled(value):
    return {factor} * value

print(scaled(10), sum(scaled.stats.cache_hits.values()))
"""


def answer_and_cache_hits(folder, **env):
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | env
    done = subprocess.run([sys.executable, folder / "kernel.py"], env=env, capture_output=True, text=True, check=True)
    return done.stdout.split()


def test_a_kill_between_the_index_and_the_code_cannot_bring_back_an_older_kernel(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL.format(factor=2))
    assert [answer_and_cache_hits(tmp_path) for _ in range(2)] == [["20", "0"], ["20", "1"]]
    older = {path: path.read_bytes() for path in tmp_path.rglob("*.nbc")}
    (tmp_path / "kernel.py").write_text(KERNEL.format(factor=30))
    answer_and_cache_hits(tmp_path)
    for path in list(tmp_path.rglob("*.nbc")):
        path.unlink()
    for path, code in older.items():
        path.write_bytes(code)
    assert answer_and_cache_hits(tmp_path) == ["300", "0"]


def test_a_kernel_runs_where_no_folder_can_be_written(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL.format(factor=2))
    (blocked := tmp_path / "__pycache__").touch()  # a file, which stops even root
    assert answer_and_cache_hits(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["20", "0"]
    assert not list(tmp_path.rglob("*.nbi"))
