"""Plans runs, schedules their units and writes their results. `sweep` is the Python form of `imgsweep run`."""

import os
from collections.abc import Sequence
from typing import Any

__all__ = ["sweep"]


def sweep(
    data: str | os.PathLike[str] | tuple[Any, Any] | None = None,
    features: str | Sequence[str] = (),
    models: str | Sequence[str] = (),
    *,
    config: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    test_size: float | None = None,
    folds: int | None = None,
    seed: int | None = None,
    stratify: bool | None = None,
    metric: str | None = None,
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    group: str | None = None,
    label_column: str | None = None,
    image_column: str | None = None,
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
    from orchestrator.commands.run import run_sweep  # importing the package must stay quick for `imgsweep --help`

    return run_sweep(flags, flags.pop("config"))
