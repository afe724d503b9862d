"""`imgsweep eigen`."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from imgsweep import __version__
from imgsweep.errors import InputError
from imgsweep.explore.eigen import MOST_SIDE, checked_count, pixel_extractor
from imgsweep.matrix import Matrix, Part, runs
from imgsweep.params import Params
from imgsweep.reading.dataset import Dataset
from imgsweep_orchestrator.cli.per_image import COMMON_FILES, heading
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_orchestrator.engine.session import run_plan
from imgsweep_orchestrator.output.folder import check_folder, run_folder
from imgsweep_orchestrator.output.merge import work_done
from imgsweep_orchestrator.output.report.eigen import write_eigen_report
from imgsweep_orchestrator.output.tables import write_skipped
from imgsweep_orchestrator.plan.features import matrix_of
from imgsweep_orchestrator.plan.images import open_source, survey_images
from imgsweep_orchestrator.settings import Resources, Source, arguments
from imgsweep_orchestrator.text import write_table
from imgsweep_tasks.steps.explore import read_eigen
from imgsweep_tasks.store.given import put_given
from imgsweep_tasks.unit import Unit, key_of
from imgsweep_tasks.workspace import Workspace

FILES = (*COMMON_FILES, "components.npy", "projections.npy", "mean.npy", "std.npy", "images.csv")
BLOCK_ROWS = 8192  # projected in one unit


def eigen(
    source: Source,
    *,
    components: int | None,
    standardize: bool,
    size: int | None,
    out: Path | None,
    resources: Resources,
) -> Params:
    if size is not None and not 1 <= size <= MOST_SIDE:
        raise InputError(f"--size cannot be {size}: give 1 to {MOST_SIDE}")
    if out:
        check_folder(out, FILES)
    dataset = open_source(source)

    def plan(scheduler: Scheduler) -> Params:
        store = scheduler.store
        images = survey_images(scheduler, dataset, lambda look: [pixel_extractor(look, size)[0]])
        readable = images.dataset
        extractor, shape = pixel_extractor(images.look, size)
        count = checked_count(components, len(readable), extractor.width)
        settings = {"shape": list(shape), "components": count, "standardize": standardize}
        extracting = images.extract_units([extractor])
        matrix = put_given(store, matrix_of([images.part(extractor)]), {"rows": np.arange(len(readable))})
        fit = Unit("eigen", {"matrix": matrix, **settings, "version": __version__}, f"{count} components", extracting)
        blocks = [
            Unit(
                "weigh",
                {"matrix": matrix, "eigen": fit.key, "start": rows.start, "stop": rows.stop},
                f"images {rows.start + 1}-{rows.stop}",
                [fit, *extracting],
            )
            for rows in runs(len(readable), BLOCK_ROWS)
        ]
        scheduler.require([*extracting, fit, *blocks])

        found = read_eigen(store.arrays(fit.key))
        shards = [{"values": store.arrays(block.key)["weights"]} for block in blocks]
        weights = Matrix([Part(shards, count)], np.arange(len(readable)))
        words = [*arguments(source), "--components", count, *["--no-standardize"] * (not standardize)]
        results = {
            **heading("eigen", key_of(images.digest, fit.key), [*words, *["--size", size] * bool(size)], settings),
            "data": {
                "source": source.data,
                "count": len(readable),
                "bands": images.look.bands,
                "notes": readable.notes,
            },
            "classes": readable.classes,
            "explained_variance_ratio": found.explained_variance_ratio.tolist(),
            "skipped": [file.to_json() for file in readable.skipped],
            **work_done(scheduler),
        }
        folder = out or Path("runs") / f"eigen-{results['id'][:6]}"
        with run_folder(folder, results) as draft:
            for name, array in {"components": found.components, "mean": found.mean, "std": found.deviation}.items():
                np.save(draft / f"{name}.npy", array)
            _save_rows(draft / "projections.npy", weights)
            write_table(draft / "images.csv", ["image", "label"], _labelled(readable))
            write_skipped(draft, results["skipped"])
            write_eigen_report(draft / "report.html", results, images, found, Workspace(store).matrix(matrix), weights)
        return {**results, "folder": str(folder)}

    return run_plan(plan, resources, title="eigen")


def _save_rows(path: Path, rows: Matrix) -> None:
    """A .npy file that is never whole in memory."""
    shape = (len(rows), rows.width)
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
        for _, block in rows.chunks():
            file.write(block.astype("<f4").tobytes())


def _labelled(dataset: Dataset) -> Iterable[tuple[str, str]]:
    classes = [*dataset.classes, ""]
    return zip(dataset.names, (classes[label] for label in dataset.labels.tolist()), strict=True)
