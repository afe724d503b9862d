"""The report of `eigen`."""

import math
from pathlib import Path

import numpy as np

from imgsweep.explore.eigen import Eigen
from imgsweep.matrix import Matrix
from imgsweep.params import Params
from imgsweep.pipeline.levels import Levels
from imgsweep.previews import preview, thumbnail
from imgsweep.reading.dataset import Dataset
from imgsweep_orchestrator.output.report.page import write_page
from imgsweep_orchestrator.output.report.thumbnails import data_uri, evenly
from imgsweep_orchestrator.plan.images import Images

SIDE = 128
MOST_SAMPLES = 12
MOST_COMPONENTS = 24
MOST_REBUILT = 5
MOST_TERMS = 6
MOST_POINTS = 4000
TILE_SIDE = 64  # of a point's picture,
SHEET_BYTES = 2_200_000  # unless all of them together would take more than this


def write_eigen_report(
    path: Path, results: Params, images: Images, eigen: Eigen, pixels: Matrix, weights: Matrix
) -> None:
    dataset = images.dataset
    count = weights.width

    def small(values: np.ndarray, side: int, peak: float = images.levels.peak) -> np.ndarray:
        image = values.astype(np.float32).reshape(eigen.mean.shape)
        if not images.look.bands:
            return thumbnail(image, side, peak)
        batch = np.moveaxis(image, 0, -1)[np.newaxis] * (255 / (peak or 255))
        return thumbnail(Levels.of_bytes().picture(batch)[0], side)

    def draw(values: np.ndarray, peak: float = images.levels.peak) -> str:
        return data_uri(preview(small(values, SIDE, peak), SIDE))

    def draw_signed(image: np.ndarray) -> str:
        """Zero is mid-grey."""
        return draw(0.5 + 0.5 * image / (np.abs(image).max() or 1), peak=1)

    rows = _samples(dataset.labels)
    sampled = weights[np.array(rows)].dense()
    originals = [draw(image) for image in pixels[np.array(rows)].dense()]
    steps = [step for step in (1, 2, 4, 8, 16, 32, 64, 256, 1024) if step < count] + [count]
    rebuilt = [
        (originals[place], [draw(eigen.reconstruct(sampled[[place], :step])[0]) for step in steps])
        for place in evenly(range(len(rows)), MOST_REBUILT)
    ]
    points = _points(len(dataset))
    plane = np.zeros((len(points), 2))  # a lone component is drawn along a line
    plane[:, :count] = weights[points].dense()[:, :2]
    data = {
        "ratios": results["explained_variance_ratio"],
        "classes": dataset.classes,
        "points": [
            [*(float(f"{value:.4g}") for value in place), int(dataset.labels[row]), _name(dataset, row)[-80:]]
            for place, row in zip(plane.tolist(), points, strict=True)
        ],
        "sheet": _sheet([small(row, TILE_SIDE) for _, rows in pixels[points].chunks() for row in rows]),
    }
    write_page(
        path,
        "eigen.html",
        results,
        scripts=["eigen"],
        data=data,
        name=Path(results["data"]["source"]).name or "images",
        samples=[(_caption(dataset, row), picture) for row, picture in zip(rows, originals, strict=True)],
        mean=draw(eigen.mean),
        deviation=draw(eigen.deviation, float(eigen.deviation.max())),
        components=[draw_signed(component) for component in eigen.components[:MOST_COMPONENTS]],
        steps=steps,
        rebuilt=rebuilt,
        terms=sampled[0, :MOST_TERMS].tolist(),
    )


def _name(dataset: Dataset, row: int) -> str:
    """An array's images are named by bare numbers, which could be taken for classes."""
    return f"image {dataset.names[row]}" if isinstance(dataset.images, np.ndarray) else dataset.names[row]


def _caption(dataset: Dataset, row: int) -> str:
    """The class, as in the legend, if there is one."""
    if dataset.labels[row] < 0:
        return _name(dataset, row)
    name = dataset.classes[dataset.labels[row]]
    return f"class {name}" if name.isdecimal() else name


def _sheet(tiles: list[np.ndarray]) -> Params:
    """All the images as tiles of one picture, row by row: a file for each would be mostly header."""
    columns = math.ceil(math.sqrt(len(tiles)))
    tiles = tiles + [tiles[0]] * (-len(tiles) % columns)
    sheet = np.vstack([np.hstack(tiles[start : start + columns]) for start in range(0, len(tiles), columns)])
    side = max(sheet.shape[:2])
    while len(file := preview(sheet, side)) > SHEET_BYTES:
        side = side * 3 // 4
    height, width, _ = tiles[0].shape
    return {"src": data_uri(file), "columns": columns, "rows": len(tiles) // columns, "width": width, "height": height}


def _samples(labels: np.ndarray) -> list[int]:
    """From as many classes as there is room for."""
    firsts = evenly(np.unique(labels, return_index=True)[1], MOST_SAMPLES)
    return list(dict.fromkeys([*firsts, *evenly(range(len(labels)), MOST_SAMPLES)]))[:MOST_SAMPLES]


def _points(count: int) -> np.ndarray:
    """At random, as every n-th image could keep to a few classes."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, MOST_POINTS), replace=False))
