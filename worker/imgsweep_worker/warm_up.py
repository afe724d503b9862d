"""Fills Numba's cache while the image is built, by running each command on a few pictures."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

FEATURES = ("pixels", "pixels pca=8", "histogram", "color+lbp+hog")
COMMANDS = (
    ["run", "digits", "--offline"],
    ["run", "photos", "--offline"],
    ["run", "photos", *(f"--feature={feature}" for feature in FEATURES)],
    ["quantize", "photos/0/0.png"],
    ["segment", "photos/0/0.png"],
)


def main() -> None:
    rng = np.random.default_rng(0)
    with TemporaryDirectory() as folder:
        for number in range(36):
            label = number % 3
            scene = Image.fromarray(rng.integers(0, 150 + 50 * label, (24, 24, 3), np.uint8)).resize((144, 144))
            path = Path(folder, "photos", str(label), f"{number}.png")
            path.parent.mkdir(parents=True, exist_ok=True)
            scene.crop((0, 0, 128, 128)).save(path)
            scene.crop((16, 16, 144, 144)).save(path.with_stem(f"shifted-{number}"))  # a relative to be found
        for command in COMMANDS:
            subprocess.run(["imgsweep", *command], cwd=folder, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    main()
