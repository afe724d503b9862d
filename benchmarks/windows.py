"""Runs the tests with Windows' own Python and Windows' wheels, under Wine.

python -m benchmarks.windows FOLDER [ARGUMENTS OF PYTEST]

It needs Linux on x86-64 with `wine` (8 or later), `micromamba`, `uv` and binutils. FOLDER keeps what it installs.
"""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = "3.13"
# Wine 8 lacks what these two need, and Python can do without them.
FIT_WINE = "import sys, _winapi; vars(_winapi).pop('CopyFile2', None); sys.modules['_wmi'] = None"


class Windows:
    def __init__(self, folder):
        self.folder = folder
        self.base = folder / "python"
        self.venv = folder / "venv"
        self.env = os.environ | {
            "WINEPREFIX": str(folder / "wine"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml=;ucrtbase=n,b",  # no installers' dialogs; Microsoft's own C library
            "WINEPATH": f"Z:{self.base};Z:{self.base}/Library/bin",
            "HF_HUB_ETAG_TIMEOUT": "60",  # Windows' sockets refuse the years that some mirrors' users set
            "HF_HUB_DISABLE_SYMLINKS": "1",  # Wine 8 claims to make them and does not; Windows refuses most users
            "LC_ALL": "C.UTF-8",  # of the names on disk; Python still gets a Windows code page
        }

    def wine(self, *command, check=True):
        """Through pipes: Wine's Python cannot take a Linux file for a standard stream."""
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(["wine", *command], cwd=ROOT, env=self.env, **streams) as process:
            while text := process.stdout.read1():
                sys.stdout.buffer.write(text)
                sys.stdout.flush()
        if check and process.returncode:
            sys.exit(f"{command} failed")
        return process.returncode

    def python(self, *args, check=True):
        return self.wine(self.venv / "Scripts" / "python.exe", *args, check=check)

    def install_python(self):
        create = ["micromamba", "create", "-qy", "--platform", "win-64", "-c", "conda-forge", f"python={PYTHON}"]
        subprocess.run([*create, "--prefix", self.base], check=True)
        self.wine("winecfg", "-v", "win10")
        self._add_random_numbers()
        self.wine(self.base / "python.exe", "-c", f"{FIT_WINE}; import venv; venv.create('Z:{self.venv}')")
        (self.venv / "Lib" / "site-packages" / "wine.pth").write_text(FIT_WINE)

    def install_project(self):
        target = ["--python-platform", "windows", "--python-version", PYTHON, "--only-binary", ":all:"]
        wanted = ["-r", "pyproject.toml", "--extra", "test", "--extra", "s3", "--group", "build", "pip"]
        place = ["--constraint", "requirements.lock", "--target", self.venv / "Lib" / "site-packages"]
        subprocess.run(["uv", "pip", "install", "--quiet", *target, *wanted, *place], cwd=ROOT, check=True)
        self.python(
            "-m", "pip", "--isolated", "install", "-q", "--no-index", "--no-deps", "--no-build-isolation", "-e."
        )

    def _add_random_numbers(self):
        """Wheels written in Rust call a library that Wine 8 lacks. This one forwards to a function that it has."""
        exports = self.folder / "bcryptprimitives.def"
        exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
        library = self.folder / "wine" / "drive_c" / "windows" / "system32" / "bcryptprimitives.dll"
        if not library.exists():
            subprocess.run(["ld", "-m", "i386pep", "--dll", "--entry", "0", exports, "-o", library], check=True)


def main(folder, *pytest_args):
    windows = Windows(Path(folder).resolve())
    if not windows.venv.exists():
        windows.install_python()
    windows.install_project()
    sys.exit(windows.python("-m", "pytest", *pytest_args, check=False))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
