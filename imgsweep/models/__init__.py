"""The model families. A new one is a module that follows `Family`, and a line here."""

from importlib import import_module
from typing import cast

from imgsweep.models.base import Family

FAMILIES = {
    "bernoulli": "imgsweep.models.bernoulli",
    "knn": "imgsweep.models.knn",
    "gaussian": "imgsweep.models.gaussian",
    "logistic": "imgsweep.models.logistic",
    "svm": "imgsweep.models.svm",
}


def family(name: str) -> Family:
    return cast(Family, import_module(FAMILIES[name]))
