"""The benchmarks' images: real sets, and other shapes made from them once, by a fixed seed."""

import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from imgsweep.reading.files import File, read_files
from imgsweep.reading.sources import open_dataset


@dataclass(frozen=True)
class Inputs:
    real: Path  # holds mnist/, corel1k/ and so on
    fashion: Path
    made: Path

    def path(self, name):
        if name == "fashion":
            return self.fashion
        if name not in MAKERS:
            return self.real / name
        maker, target = MAKERS[name], self.made / name
        if not target.exists():
            self.made.mkdir(parents=True, exist_ok=True)
            maker(self, draft := target.with_name(f"draft-{name}"), np.random.default_rng(0))
            draft.rename(target)
        return target

    def warm(self, name):
        """Brings the files into memory, or whichever side ran first would wait for the disk."""
        path = self.path(name)
        for _ in read_files([File(str(file)) for file in (path, *path.rglob("*.*"))]):
            pass

    def arrays(self, name):
        dataset = open_dataset(self.path(name))
        return dataset.images.reshape(-1, 28, 28), dataset.labels


def shifted(images, labels, count):
    """Copies moved by up to two pixels, to make up `count` images."""
    moves = sorted(np.ndindex(5, 5), key=lambda move: np.hypot(move[0] - 2, move[1] - 2))[: -(-count // len(images))]
    copies = [np.roll(images, (down - 2, right - 2), axis=(1, 2)) for down, right in moves]
    return np.concatenate(copies)[:count], np.tile(labels, len(moves))[:count]


def mnist_times(factor):
    def make(inputs, target, rng):
        images, labels = inputs.arrays("mnist")
        images, labels = shifted(images[:60000], labels[:60000], 60000 * factor)
        np.savez(target, images=images, labels=labels)

    return make


def two_classes(inputs, target, rng):
    """Odd against even digits: 50,000 of each are left to train on."""
    images, labels = shifted(*inputs.arrays("mnist"), 140000)
    rows = np.sort(np.concatenate([np.flatnonzero(labels % 2 == side)[:62500] for side in (0, 1)]))
    np.savez(target, images=images[rows], labels=labels[rows] % 2)


def many_classes(inputs, target, rng):
    """500 three-digit numbers, 20 images of each."""
    images, labels = inputs.arrays("mnist")
    pools, numbers = [images[labels == digit][:, ::2, ::2] for digit in range(10)], np.repeat(np.arange(500), 20)
    written = [np.hstack([pools[int(d)][rng.integers(6000)] for d in f"{number:03}"]) for number in numbers]
    np.savez(target, images=np.stack(written), labels=numbers)


def noisy_labels(inputs, target, rng):
    """20,000 of Fashion-MNIST, a fifth of them labelled at random."""
    images, labels = (array[:20000] for array in inputs.arrays("fashion"))
    np.savez(target, images=images, labels=np.where(rng.random(20000) < 0.2, rng.integers(0, 10, 20000), labels))


def small_files(inputs, target, rng):
    for number, (image, label) in enumerate(zip(*shifted(*inputs.arrays("fashion"), 100000), strict=True)):
        (target / str(label)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(target / str(label) / f"{number}.png", compress_level=1)


def large_photos(inputs, target, rng):
    """200 Corel photos enlarged to 12 megapixels, with a sensor's noise so that they are as hard to decode."""
    dataset, noise = open_dataset(inputs.path("corel1k")), rng.integers(0, 12, (3000, 4000, 1), np.uint8)
    for name, file in list(zip(dataset.names, dataset.images, strict=True))[::5]:
        pixels = np.asarray(Image.open(io.BytesIO(file.read())).convert("RGB").resize((4000, 3000)))
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.minimum(pixels, 243) + noise).save(target / name, quality=90)


MAKERS = {
    "mnist-x1.npz": mnist_times(1),
    "mnist-x10.npz": mnist_times(10),
    "two-classes.npz": two_classes,
    "many-classes.npz": many_classes,
    "noisy-labels.npz": noisy_labels,
    "small-files": small_files,
    "large-photos": large_photos,
}
