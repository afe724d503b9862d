"""The library: images in, arrays out. `sweep` and `load` are its two doors."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from imgsweep.pipeline.model import Model

__version__ = "0.1.0"


def load(path: str | os.PathLike[str]) -> "Model":
    """Open a saved model: `load("model.imgsweep").predict(paths_or_arrays)`."""
    from imgsweep.pipeline import model_file  # importing the package must not load NumPy: its threads are limited first

    return model_file.load(path)


def sweep(
    data: str | os.PathLike[str] | tuple[Any, Any] | None = None,
    features: str | Sequence[str] = (),
    models: str | Sequence[str] = (),
    *,
    config: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    split: str | None = None,
    resplit: bool | None = None,
    test_size: float | None = None,
    folds: int | None = None,
    seed: int | None = None,
    stratify: bool | None = None,
    metric: str | None = None,
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    group: str | None = None,
    label: str | None = None,
    label_column: str | None = None,
    image_column: str | None = None,
    channels: str | Sequence[int] = (),
    budget: str | float | None = None,
    offline: bool | None = None,
    jobs: int | None = None,
    broker: str | None = None,
    store: str | os.PathLike[str] | None = None,
    time_limit: float | None = None,
    quiet: bool | None = None,
) -> dict[str, Any]:
    """Run a sweep, write its folder, and return what results.json holds, with the folder's path under "folder".

    `data` is what `imgsweep run` takes, or a pair (images, labels) of arrays. The other arguments are its flags;
    None stands for a flag left out. Bad input raises `imgsweep.errors.InputError`.
    """
    flags = dict(locals())
    from imgsweep_orchestrator.cli.run import Request, run_sweep  # late, so that `imgsweep --help` is quick

    finished = run_sweep(Request.of(flags, flags.pop("config")))
    if finished.interrupted:
        raise KeyboardInterrupt(f"the best so far is in {finished.folder}")
    return {**finished.written, "folder": str(finished.folder)}
