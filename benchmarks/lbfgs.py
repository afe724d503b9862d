"""Why `logistic` has an L-BFGS of its own: SciPy's on the same problem. `python -m benchmarks.lbfgs`."""

import time
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from benchmarks.__main__ import inputs_from, options
from imgsweep.classifiers import logistic
from imgsweep.classifiers.base import Outline
from imgsweep.classifiers.direct import problem_of
from imgsweep.matrix import Matrix
from imgsweep.reading.sources import open_dataset


def scipys(design, y, weight, penalty, coef):
    """Each column is scaled by its curvature, and it stops by the same rule as ours."""
    scale = np.float32((weight @ design**2 / len(coef) / 2 + penalty) ** -0.5)
    rows, tolerance, last = np.arange(len(y)), logistic.TOLERANCE * np.clip(len(y) / 2000, 1, 25), {}

    def objective(flat):
        own = np.float32(flat.reshape(coef.shape)) * scale
        logs = log_softmax(design @ own.T, axis=1)
        errors = np.exp(logs)
        errors[rows, y] -= 1
        gradient = (errors * weight[:, None]).T @ design + penalty * own
        last["done"] = np.linalg.norm(gradient) <= tolerance * np.linalg.norm(penalty * own)
        return -np.float64(logs[rows, y]) @ weight + np.sum(np.float64(penalty * own**2)) / 2, (
            gradient * scale
        ).ravel()

    def stop(_):
        if last["done"]:
            raise StopIteration

    limits = {"maxiter": logistic.MAX_STEPS, "ftol": 0, "gtol": 0}
    found = minimize(objective, (coef / scale).ravel(), jac=True, method="L-BFGS-B", callback=stop, options=limits)
    coef[:] = found.x.reshape(coef.shape) * scale
    return True


if __name__ == "__main__":
    dataset = open_dataset(inputs_from(options(__doc__).parse_args()).path("fashion"))
    for count in (2000, 10_000):
        x = Matrix.of(dataset.images[:count].reshape(count, -1))
        problem = problem_of(x, dataset.labels[:count], np.arange(count) % 5)
        path = logistic.default_path(Outline.of(problem.y, problem.fold, problem.spread))
        for name, solver in (("ours", logistic._minimise), ("SciPy's", scipys)):
            with patch.object(logistic, "_minimise", solver):
                started = time.process_time()
                block = logistic.prepare(problem, "path", {"fold": 0, "path": path, "class_weight": "none"}, [])
            accuracy = (block["scores"].argmax(axis=2) == problem.y[problem.queries(0)]).mean(axis=1).max()
            print(f"{count:,} images, {name}: {time.process_time() - started:.2f} s of CPU, accuracy {accuracy:.2%}")
