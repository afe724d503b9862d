"""Installs imgsweep outside the checkout, and runs the manual's commands as they are written.

python -m benchmarks.manual --data DIR

Folders such as `photos` are small stand-ins. What needs a cluster or S3 is left to `compose_check` and the tests.
"""

import csv
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from benchmarks.__main__ import options
from benchmarks.cases import ROOT

NEEDS_A_SERVICE = re.compile(r"--broker|s3://|imgsweep worker")
# Each name of a folder, and the path that a photo has in it.
STAND_INS = {
    "photos": "{kind}/plant{specimen}-{number}.jpg",
    "more-labelled-photos": "{kind}/{number}.jpg",
    "new-photos": "{number}.jpg",
    "scans": "{kind}/patient{specimen}-{number}.jpg",
    "dogs-vs-cats": "{kind}.{number}.jpg",
    "parts": "{quality}/{number}.jpg",
}


def write_stand_ins(data, home):
    for place, (name, pattern) in enumerate(STAND_INS.items()):
        for kind, quality, folder in (("cat", "good", "0"), ("dog", "scratched", "1")):
            for photo in sorted((data / "corel1k" / folder).iterdir())[16 * place :][:16]:
                number = int(re.sub(r"\D", "", photo.stem))
                path = home / name / pattern.format(kind=kind, quality=quality, number=number, specimen=number // 2)
                path.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(photo, path)
    photo = next((home / "photos").glob("cat/*"))
    (home / "masks" / "cat").mkdir(parents=True)
    Image.open(photo).convert("L").point(lambda value: value // 128).save(home / "masks" / "cat" / f"{photo.stem}.png")
    (home / "tiles").symlink_to(data / "tile")
    with (data / "tile" / "by-tile.csv").open() as table:
        for row in list(csv.DictReader(table))[::40]:
            for folder in (home / "today", home / "checked-parts" / row["label"]):
                folder.mkdir(parents=True, exist_ok=True)
                shutil.copy(data / "tile" / row["image"], folder)
    (home / "examples").symlink_to(ROOT / "examples")


def commands():
    for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))):
        for block in re.findall(r"^```\w*\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE):
            for line in block.splitlines():
                if re.match(r"imgsweep [a-z]+ [^A-Z]|pip install \./", line) and not NEEDS_A_SERVICE.search(line):
                    yield line


def typed(command, venv, home):
    """Status 3 is the answer of --fail-under, and no failure of the command."""
    (home / "model.onnx").unlink(missing_ok=True)  # two pages export it, and `export` overwrites nothing
    env = os.environ | {"PATH": f"{venv / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-c", command], cwd=home, env=env, capture_output=True, text=True)
    worked = done.returncode == 0 or (done.returncode == 3 and "--fail-under" in command)
    print(f"$ {command}" + ("" if worked else f"\nFAILED: {done.stderr[-1000:]}"), flush=True)
    return worked


def main(data, home):
    write_stand_ins(data, home)
    venv = home / "venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    installs = [
        f"pip install git+{ROOT.as_uri()} && imgsweep run photos --store from-git",
        f"pip wheel --no-deps {ROOT} && pip install --force-reinstall --no-deps imgsweep-*.whl",
    ]
    failures = [command for command in (*installs, *commands()) if not typed(command, venv, home)]
    sys.exit(f"{len(failures)} commands failed" if failures else 0)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(options(__doc__).parse_args().data.resolve(), Path(scratch))
