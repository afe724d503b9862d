"""Small pictures and data sets for the tests of imgsweep.reading."""

import csv
import io
import json
import struct
import zlib

import numpy as np
import pydicom
import tifffile
from PIL import Image
from scipy.cluster.vq import kmeans, vq

from imgsweep.dataset.survey import Survey
from imgsweep.errors import UnreadableImage
from imgsweep.explore.originals import stretched
from imgsweep.pipeline.levels import to_levels
from imgsweep.reading.dataset import Dataset
from imgsweep.reading.decode import read_shard
from imgsweep.reading.readable import drop_unreadable

LOSSY_SETTINGS = {  # stated, as the encoders' defaults change between releases
    "JPEG": {"quality": 75, "subsampling": "4:2:0"},
    "WEBP": {"quality": 80},
    "AVIF": {"quality": 75},
}


def photo(seed, size=(96, 64)):
    """Smooth colour at two scales, different for each seed."""
    random = np.random.default_rng(seed)
    grids = (Image.fromarray(random.integers(0, 230, (n, n, 3), np.uint8)) for n in (4, 20))
    coarse, fine = (np.asarray(grid.resize(size, Image.Resampling.BICUBIC)) for grid in grids)
    return Image.fromarray((0.6 * coarse + 0.4 * fine).astype(np.uint8))


def in_256_colours(image):
    """By a few rounds of k-means: Pillow's own choice of a palette changes between releases."""
    colours = np.asarray(image, float).reshape(-1, 3)
    palette, _ = kmeans(colours, colours[:: len(colours) // 256][:256], thresh=0.1)
    nearest, _ = vq(colours, palette)
    return Image.fromarray(palette[nearest].astype(np.uint8).reshape(image.height, image.width, 3))


def encode(image, kind="PNG", **options):
    options = LOSSY_SETTINGS.get(kind, {}) | options
    stream = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(stream, kind, **options)
    return stream.getvalue()


def write(root, *names, content=None):
    """A file for each name: a small picture of its own, unless `content` is given."""
    for name in names:
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode(photo(zlib.crc32(name.encode()), (12, 8))) if content is None else content)
    return root


def idx(array, code=0x08):
    values = array.astype(array.dtype.newbyteorder(">")).tobytes()
    return struct.pack(f">2xBB{array.ndim}I", code, array.ndim, *array.shape) + values


def labelled(dataset):
    return [(name, dataset.classes[label]) for name, label in zip(dataset.names, dataset.labels, strict=True)]


def survey_of(shard, errors=None):
    pieces = [vars(Survey.of(batch)) for batch in read_shard(shard, {} if errors is None else errors)]
    return Survey.joined(pieces) if pieces else None


def surveyed(dataset):
    shard = dataset.images if isinstance(dataset.images, np.ndarray) else [file.read() for file in dataset.images]
    survey = survey_of(shard, errors := {})
    return drop_unreadable(dataset, errors), survey, survey.look()


def of_labels(labels, *, parts=None, groups=None):
    labels = np.asarray(labels)
    return Dataset(
        names=[str(row) for row in range(len(labels))],
        images=np.zeros((len(labels), 1, 1), np.uint8),
        labels=labels,
        classes=[f"c{label}" for label in range(labels.max() + 1)],
        parts=None if parts is None else np.asarray(parts),
        groups=None if groups is None else np.asarray(groups),
    )


def decode(data, scale=None):
    """One file's pixels as a sweep's features get them."""
    errors = {}
    batches = list(read_shard([data], errors))
    if errors:
        raise UnreadableImage(errors[0])
    pixels = batches[0].pixels
    return (to_levels(pixels, [scale]) if scale and pixels.dtype != np.uint8 else stretched(pixels))[0]


def tiff(pixels, **options):
    stream = io.BytesIO()
    tifffile.imwrite(stream, pixels, **options)
    return stream.getvalue()


def scan(pixels, mode="MONOCHROME2", bits=None, **elements):
    """A pydicom data set, which `dicom` turns into a file."""
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    dataset.set_pixel_data(pixels, mode, bits or 8 * pixels.itemsize)
    dataset.update(elements)
    return dataset


def dicom(dataset):
    stream = io.BytesIO()
    dataset.save_as(stream, enforce_file_format=True)
    return stream.getvalue()


def write_table(path, rows, **dialect):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, **dialect).writerows(rows)
    return path


def write_parquet(path, images, labels, names=None, **others):
    """As Hugging Face's `datasets` writes it."""
    import pyarrow as pa
    from pyarrow import parquet

    features = {"image": {"_type": "Image"}, "fine": {"names": names, "_type": "ClassLabel"}}
    cells = [{"bytes": image, "path": f"{row}.png"} for row, image in enumerate(images)]
    table = pa.table({"image": cells, "fine": labels, **others})
    if names:
        table = table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(table, path)
    return path
