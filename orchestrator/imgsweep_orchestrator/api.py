"""`imgsweep.sweep`: a run whose data, features and models may be Python objects."""

import os
from functools import partial
from typing import Any

from imgsweep.classifiers import FAMILIES
from imgsweep.errors import InputError
from imgsweep.features import FEATURES
from imgsweep.own import hosting, named
from imgsweep.params import Params
from imgsweep.reading.columns import Columns, key
from imgsweep.reading.dataset import Dataset
from imgsweep.reading.frames import from_table, from_tuple, is_table
from imgsweep.reading.listing import selection
from imgsweep.reading.patients import group_by_patient
from imgsweep.reading.patterns import group_by
from imgsweep.reading.readable import keep_wanted
from imgsweep_orchestrator.cli.run import Request, run_sweep
from imgsweep_orchestrator.output.notebook import Sweep
from imgsweep_orchestrator.settings import Source

__all__ = ["Sweep", "sweep"]


def sweep(flags: Params) -> Sweep:
    data, config = flags["data"], flags["config"]
    functions, estimators = named(FEATURES, flags["features"]), named(FAMILIES, flags["models"])
    flags = flags | {"config": None, "features": functions.specs, "models": estimators.specs}
    with hosting(FEATURES, functions.objects), hosting(FAMILIES, estimators.objects):
        if data is None or isinstance(data, str | os.PathLike):
            request = Request.of(flags, config)
        else:
            request = Request.of(flags | {"data": "arrays"}, config, partial(_open, data))
        if request.resources.broker and (own := [*functions.objects, *estimators.objects]):
            raise InputError(
                f"{own[0]!r} is your own code, which workers never run: give jobs= in place of a broker, "
                "or make it a plug-in"
            )
        finished = run_sweep(request)
        as_they_were = {name: FEATURES.own[name].load() for name in functions.objects}
    if finished.interrupted:
        raise KeyboardInterrupt(f"the best so far is in {finished.folder}")
    return Sweep(finished.written, finished.folder, as_they_were)


def _open(data: Any, source: Source) -> Dataset:
    if source.label is not None:
        raise InputError("label= takes the labels from the paths in a folder, and this data brings its own.")
    group = source.group
    if is_table(data):
        dataset = from_table(data, Columns(image=source.image_column, label=source.label_column, group=group))
        group = None if group and key(group) in {key(str(heading)) for heading in data.columns} else group
    elif isinstance(data, tuple):
        dataset = from_tuple(data)
    else:
        raise InputError(
            f"The data is a {type(data).__name__}. Give a path, a table, or a tuple: (images, labels) or "
            "(images, labels, groups)."
        )
    if source.include or source.exclude:
        dataset = keep_wanted(dataset, selection(source.include, source.exclude))
    if dataset.groups is None and group is not None and dataset.columns:
        raise InputError(f"There is no column {group!r} to take the groups from.")
    if dataset.groups is None:
        return group_by_patient(dataset) if group is None else group_by(dataset, group)
    if group is not None:
        raise InputError("The data brings its groups, so leave group= out.")
    return dataset
