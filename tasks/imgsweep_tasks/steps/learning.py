"""One point of a learning curve."""

from imgsweep.classifiers import family
from imgsweep.classifiers.direct import predicted_after_fit, problem_of
from imgsweep.errors import FitError
from imgsweep.params import Params
from imgsweep.pca import check_components, fit_projection
from imgsweep.pipeline.rows import Project
from imgsweep_tasks.steps import Saved
from imgsweep_tasks.workspace import Workspace


def learn(
    workspace: Workspace, *, model: Params, params: Params, matrix: str, standardize: bool, components: int | None
) -> Saved:
    """Fit on the first rows of the matrix, for which its entry holds labels, and predict the others.

    A sample can be too small for the combination's own keys, such as `k` or `pca`. It then gives no predictions.
    """
    code = family(model["name"])
    x = workspace.matrix(matrix)
    y = workspace.store.arrays(matrix)["y"]
    fitted = slice(len(y))
    try:
        if standardize or components:
            check_components(components or 1, rows=len(y), width=x.width)
            projection = fit_projection(x[fitted], standardize=standardize, components=components)
            x = Project.of(projection.arrays(), components).apply(x)
        return {}, {"predicted": predicted_after_fit(code, problem_of(x[fitted], y), params, x[len(y) :])}
    except FitError:
        return {}, {}
