"""Steps that learn from images without labels. An `image` is a shard of one, and files are saved as arrays of bytes."""

import io
import math

import cv2
import numpy as np
from PIL import Image

from imgsweep import explore
from imgsweep.errors import InputError
from imgsweep.explore.eigen import fit_eigen
from imgsweep.explore.originals import read_picture, stretched
from imgsweep.features.imaging import as_bytes
from imgsweep.matrix import Arrays, runs
from imgsweep.params import Params
from imgsweep.pca import Projection
from imgsweep.previews import preview, shrunk
from imgsweep.reading.decode import read_raw
from imgsweep_tasks.steps import Saved
from imgsweep_tasks.workspace import Workspace

PALETTES_AT_ONCE = 4  # each holds two maps of the picture's size
SHOWN_MASKS = 8  # of one image


def quantize(workspace: Workspace, *, image: str, ks: list[int], seed: int, side: int, version: str) -> Saved:
    """`side` is that of the report's previews, or 0 for none."""
    picture = _picture(workspace, image)
    files = {"preview": preview(as_bytes(shrunk(picture, side)), side)} if side else {}
    palettes = []
    for run in runs(len(ks), PALETTES_AT_ONCE):
        found = explore.quantize(picture, ks[run], seed=seed)
        for k in ks[run]:
            fitted, drawn = found.kmeans[k], found.random[k]
            files[f"k{k}"] = explore.palette_png(fitted)
            palettes.append({"k": k, **_described(fitted), "bytes": len(files[f"k{k}"]), "random": _described(drawn)})
            if side:
                files[f"preview-k{k}"] = _preview(fitted, side)
                files[f"preview-random-k{k}"] = _preview(drawn, side)
    return {**_size(picture), "colours": found.colours, "results": palettes}, _as_arrays(files)


def segment(
    workspace: Workspace,
    *,
    image: str,
    masks: list[str],
    methods: list[str],
    ks: list[int],
    seed: int,
    side: int,
    version: str,
) -> Saved:
    picture = _picture(workspace, image)
    truth, faults = _masks(workspace, masks, picture.shape[:2])
    small = as_bytes(shrunk(picture, side or 1))
    files = {}
    if side:
        files["preview"] = preview(small, side)
        for number, mask in enumerate(truth[:SHOWN_MASKS]):
            files[f"preview-mask-{number}"] = preview(explore.draw_regions(small, mask), side)
    maps = []
    for method in methods:
        for k, labels in explore.segment(picture, ks, method=method, seed=seed).items():
            files[f"{method}-k{k}"] = _png(labels)
            score = explore.adjusted_rand(labels, truth) if truth else None
            maps.append({"method": method, "k": k, "regions": int(labels.max()) + 1, "adjusted_rand": score})
            if side:
                files[f"preview-{method}-k{k}"] = preview(explore.draw_regions(small, labels), side)
    return {**_size(picture), "masks": len(truth), "faults": faults, "results": maps}, _as_arrays(files)


def eigen(
    workspace: Workspace, *, matrix: str, shape: list[int], components: int, standardize: bool, version: str
) -> Saved:
    found = fit_eigen(workspace.matrix(matrix), tuple(shape), components, standardize=standardize)
    return {}, {**found.projection.arrays(), "deviation": found.deviation}


def weigh(workspace: Workspace, *, matrix: str, eigen: str, start: int, stop: int) -> Saved:
    """Some images' weights on the components."""
    projection = read_eigen(workspace.store.arrays(eigen)).projection
    return {}, {"weights": projection.apply(workspace.matrix(matrix)[start:stop])}


def read_eigen(arrays: Arrays) -> explore.Eigen:
    return explore.Eigen(Projection(**{k: v for k, v in arrays.items() if k != "deviation"}), arrays["deviation"])


def _picture(workspace: Workspace, key: str) -> np.ndarray:
    images = workspace.images(key)
    if isinstance(images, np.ndarray):
        return np.atleast_3d(stretched(images)[0])
    return read_picture(images[0])


def _masks(workspace: Workspace, keys: list[str], shape: tuple[int, ...]) -> tuple[list[np.ndarray], list[list]]:
    """One number a region, from grey values or colours; and for each mask that cannot be used, its place and why."""
    masks = []
    faults: list[list] = []
    for place, key in enumerate(keys):
        data = workspace.images(key)[0]
        try:
            values, (width, height) = read_raw(data, side=None)
            if (height, width) != shape:
                raise InputError(f"a mask of {width}x{height} for an image of {shape[1]}x{shape[0]}")
        except InputError as error:
            faults.append([place, str(error)])
            continue
        mask = values[..., 0]
        for channel in range(1, 3 if values.shape[2] >= 3 else 1):
            mask = mask.astype(np.int32) * 256 + values[..., channel]
        masks.append(mask)
    return masks, faults


def _described(picture: explore.Quantized) -> Params:
    palette = [f"#{bytes(colour).hex()}" for colour in picture.palette.tolist()]
    return {"psnr": picture.psnr if math.isfinite(picture.psnr) else None, "palette": palette}


def _preview(picture: explore.Quantized, side: int) -> bytes:
    """Reduced by averaging, as the original is: picking pixels would show a grain that the file does not have."""
    table = np.zeros((256, 1, 3), np.uint8)
    table[: len(picture.palette), 0] = picture.palette
    pixels = cv2.applyColorMap(picture.indices, table)  # indexing would first widen every index to 8 bytes
    return preview(pixels if picture.alpha is None else np.dstack([pixels, picture.alpha]), side)


def _png(labels: np.ndarray) -> bytes:
    Image.fromarray(labels).save(file := io.BytesIO(), "PNG", compress_level=3)
    return file.getvalue()


def _size(picture: np.ndarray) -> Params:
    return {"width": picture.shape[1], "height": picture.shape[0]}


def _as_arrays(files: dict[str, bytes]) -> Arrays:
    return {name: np.frombuffer(data, np.uint8) for name, data in files.items()}
