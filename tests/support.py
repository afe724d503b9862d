"""What tests of whole commands share."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

IMGSWEEP = str(Path(sys.executable).with_name("imgsweep"))
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("IMGSWEEP_")}


def imgsweep(*args, cwd, status=0, env=None, **options):
    """Run the installed command as a user would, and check its exit status."""
    command = [IMGSWEEP, *map(str, args)]
    done = subprocess.run(
        command, cwd=cwd, env=ENVIRONMENT | (env or {}), capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def read_results(folder):
    return json.loads((Path(folder) / "results.json").read_text(encoding="utf-8"))


def read_csv(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def findings(folder):
    """All of a run that must not depend on where, when or how often it ran."""
    results = read_results(folder)
    trials = [{k: v for k, v in trial.items() if k not in ("seconds", "refit")} for trial in results["trials"]]
    return trials, results["best"], results["corrected"], read_csv(Path(folder) / "predictions.csv")


def striped_image(rng, kind, side=24):
    """Noisy stripes whose direction and tint depend on the kind: learnable, but not perfectly."""
    y, x = np.mgrid[:side, :side]
    angle = 0.9 * kind + rng.normal(0, 0.3)
    wave = np.sin((x * np.cos(angle) + y * np.sin(angle)) * 0.6 + rng.normal(0, 0.7))
    tint = np.roll([12, 0, -12], kind) + rng.normal(0, 10, 3)
    return (128 + 50 * wave[..., None] + tint + rng.normal(0, 25, (side, side, 3))).clip(0, 255).astype(np.uint8)


def write_class_folders(folder, classes=("cat", "dog", "owl"), each=20, side=24, seed=0):
    rng = np.random.default_rng(seed)
    for kind, name in enumerate(classes):
        (folder / name).mkdir(parents=True)
        for number in range(each):
            Image.fromarray(striped_image(rng, kind, side)).save(folder / name / f"{number}.png", compress_level=0)
    return folder
