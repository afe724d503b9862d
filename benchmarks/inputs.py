"""The benchmarks' images: real sets, and other shapes made from them once, by a fixed seed."""

import io
import shutil
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from imgsweep.reading.files import File, read_files
from imgsweep.reading.sources import open_dataset
from tests.making import dicom, encode, scan, tiff, write, write_parquet, write_table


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

    def photos(self, name):
        """Each one's name and picture."""
        dataset = open_dataset(self.path(name))
        for path, file in zip(dataset.names, dataset.images, strict=True):
            yield path, Image.open(io.BytesIO(file.read())).convert("RGB")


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
    noise = rng.integers(0, 12, (3000, 4000, 1), np.uint8)
    for name, photo in islice(inputs.photos("corel1k"), 0, None, 5):
        pixels = np.asarray(photo.resize((4000, 3000)))
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.minimum(pixels, 243) + noise).save(target / name, quality=90)


def many_bands(inputs, target, rng):
    """Quarters of TrashNet's photos, as 10,000 TIFFs of 64x64 with 13 bands of 16 bits."""
    mixes = rng.dirichlet(np.ones(3), 13).T * 40
    for name, photo in inputs.photos("trashnet"):
        bands = (np.asarray(photo) @ mixes).astype(np.uint16)
        for down, right in np.ndindex(2, 2):
            quarter = bands[75 * down :, 75 * right :][:64, :64]
            content = tiff(quarter, photometric="minisblack", planarconfig="contig")
            write(target, f"{name}-{down}{right}.tif", content=content)


def scans(inputs, target, rng):
    """TrashNet's photos as DICOM files of 512x512, each of another patient."""
    for number, (name, photo) in enumerate(inputs.photos("trashnet")):
        stored = np.asarray(photo.convert("F").resize((512, 512))).clip(0) * 12
        dataset = scan(stored.astype(np.uint16), PatientID=str(number), RescaleSlope=1, RescaleIntercept=-1024)
        write(target, f"{name}.dcm", content=dicom(dataset))


def archive(kind):
    def make(inputs, target, rng):
        Path(shutil.make_archive(target, kind, inputs.path("small-files"))).rename(target)

    return make


def parquet(inputs, target, rng):
    images, labels = inputs.arrays("fashion")
    write_parquet(target, list(map(encode, images)), labels.tolist(), list("abcdefghij"))


def pixel_table(inputs, target, rng):
    images, labels = inputs.arrays("fashion")
    rows = np.column_stack([labels, images.reshape(len(images), -1)]).tolist()
    write_table(target, [["label", *(f"pixel{at}" for at in range(784))], *rows])


def label_table(inputs, target, rng):
    files = sorted(inputs.path("small-files").glob("*/*"))
    write_table(target, [("image", "label"), *((file.relative_to(inputs.made), file.parent.name) for file in files)])


def mosaics(inputs, target, rng):
    """100,000 photos of 192x192, each of 16 squares cut from Corel's at random. Its class has the most of them."""
    photos = [np.asarray(photo) for _, photo in inputs.photos("corel1k")]  # a hundred of each class, in turn

    def square(label):
        photo, side = photos[100 * label + rng.integers(100)], rng.integers(96, 256)
        top, left = rng.integers(np.subtract(photo.shape[:2], side))
        return np.rot90(cv2.resize(photo[top : top + side, left : left + side], (48, 48)), rng.integers(4))

    for number in range(100_000):
        labels = rng.permutation([*[number % 10] * 6, *rng.integers(10, size=10)]).reshape(4, 4)
        mosaic = np.vstack([np.hstack([square(label) for label in row]) for row in labels])
        write(target, f"{number % 10}/{number}.jpg", content=cv2.imencode(".jpg", mosaic[..., ::-1])[1].tobytes())


MAKERS = {
    "mnist-x1.npz": mnist_times(1),
    "mnist-x10.npz": mnist_times(10),
    "two-classes.npz": two_classes,
    "many-classes.npz": many_classes,
    "noisy-labels.npz": noisy_labels,
    "small-files": small_files,
    "large-photos": large_photos,
    "many-bands": many_bands,
    "scans": scans,
    "small-files.zip": archive("zip"),
    "small-files.tar.gz": archive("gztar"),
    "fashion.parquet": parquet,
    "pixels.csv": pixel_table,
    "labels.csv": label_table,
    "mosaics": mosaics,
}
