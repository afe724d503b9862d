"""The report of `eigen`."""

from pathlib import Path

import numpy as np

from imgsweep.explore.eigen import Eigen
from imgsweep.matrix import Matrix
from imgsweep.params import Params
from imgsweep.previews import preview, thumbnail
from imgsweep_orchestrator.output.report.page import write_page
from imgsweep_orchestrator.output.report.thumbnails import data_uri, spread
from imgsweep_orchestrator.plan.images import Images

SIDE = 128
MOST_SAMPLES = 12
MOST_COMPONENTS = 24
MOST_REBUILT = 5
MOST_TERMS = 6
MOST_POINTS = 4000


def write_eigen_report(
    path: Path, results: Params, images: Images, eigen: Eigen, pixels: Matrix, weights: np.ndarray
) -> None:
    dataset, count = images.dataset, weights.shape[1]

    def draw(image: np.ndarray, peak: float = images.look.peak) -> str:
        return data_uri(preview(thumbnail(image.astype(np.float32), SIDE, peak), SIDE))

    def draw_signed(image: np.ndarray) -> str:
        """Zero is mid-grey."""
        return draw(0.5 + 0.5 * image / (np.abs(image).max() or 1), peak=1)

    rows = _samples(dataset.labels)
    originals = [draw(image) for image in pixels[np.array(rows)].dense().reshape(len(rows), *eigen.mean.shape)]
    steps = [step for step in (1, 2, 4, 8, 16, 32, 64, 256, 1024) if step < count] + [count]
    rebuilt = [
        (originals[place], [draw(eigen.reconstruct(weights[[rows[place]], :step])[0]) for step in steps])
        for place in spread(range(len(rows)), MOST_REBUILT)
    ]
    points = _points(len(dataset))
    plane = np.c_[weights[points, :2], np.zeros(len(points))][:, :2]  # a lone component is drawn along a line
    data = {
        "ratios": results["explained_variance_ratio"],
        "classes": dataset.classes,
        "points": [
            [*(float(f"{value:.4g}") for value in place), int(dataset.labels[row]), dataset.names[row][-80:]]
            for place, row in zip(plane.tolist(), points, strict=True)
        ],
    }
    write_page(
        path,
        "eigen.html",
        results,
        scripts=["eigen"],
        data=data,
        name=Path(results["data"]["source"]).name or "images",
        samples=[(dataset.names[row], picture) for row, picture in zip(rows, originals, strict=True)],
        mean=draw(eigen.mean),
        deviation=draw(eigen.deviation, float(eigen.deviation.max())),
        components=[draw_signed(component) for component in eigen.components[:MOST_COMPONENTS]],
        steps=steps,
        rebuilt=rebuilt,
        terms=weights[rows[0], :MOST_TERMS].tolist(),
    )


def _samples(labels: np.ndarray) -> list[int]:
    """From as many classes as there is room for."""
    firsts = spread(np.unique(labels, return_index=True)[1], MOST_SAMPLES)
    return list(dict.fromkeys([*firsts, *spread(range(len(labels)), MOST_SAMPLES)]))[:MOST_SAMPLES]


def _points(count: int) -> list[int]:
    """At random, as every n-th image could keep to a few classes."""
    return sorted(np.random.default_rng(0).choice(count, min(count, MOST_POINTS), replace=False).tolist())
