"""Scaling and PCA, fitted on the rows that a fold fits on."""

from dataclasses import asdict

import numpy as np

from imgsweep.matrix import Spread
from imgsweep.pca import check_components, fit_projection
from imgsweep.pipeline.rows import Project
from imgsweep_tasks.steps import Saved
from imgsweep_tasks.workspace import Workspace


def decompose(workspace: Workspace, *, problem: str, fold: int | None, standardize: bool, depth: int | None) -> Saved:
    """`depth` components serve every smaller number."""
    data = workspace.problem(problem)
    return {}, fit_projection(data.x[data.fold != fold], standardize=standardize, components=depth).arrays()


def project(workspace: Workspace, *, problem: str, fold: int | None, projection: str, components: int | None) -> Saved:
    """A new problem with the transformed matrix, and that fold as its only one."""
    data = workspace.problem(problem)
    fitted = data.fold != fold
    check_components(components or 1, rows=int(fitted.sum()), width=data.x.width)
    x = Project.of(workspace.store.arrays(projection), components).apply(data.x)
    spread = Spread.of(x[fitted])
    return {"spread": asdict(spread)}, {"values": x.dense(), "y": data.y, "fold": np.where(fitted, -1, 0)}
