"""Fills Numba's cache while the image is built, by running each command on a few pictures."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

FEATURES = ("pixels", "pixels pca=8", "histogram", "color+lbp+hog")
COMMANDS = (
    ["run", "digits"],
    ["run", "photos", *(f"--feature={feature}" for feature in FEATURES)],
    ["quantize", "photos/0/0.png"],
    ["segment", "photos/0/0.png"],
)


def main() -> None:
    rng = np.random.default_rng(0)
    with TemporaryDirectory() as folder:
        for number in range(36):
            path = Path(folder, "photos", str(number % 3), f"{number}.png")
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(rng.integers(0, 150 + 50 * (number % 3), (48, 48, 3), np.uint8)).save(path)
        for command in COMMANDS:
            subprocess.run(["imgsweep", *command], cwd=folder, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    main()
