"""The model families. A new one is a module that follows `Family`, and a line here."""

from importlib import import_module
from typing import cast

from imgsweep.classifiers.base import Family

FAMILIES = {
    "bernoulli": "imgsweep.classifiers.bernoulli",
    "knn": "imgsweep.classifiers.knn",
    "gaussian": "imgsweep.classifiers.gaussian",
    "logistic": "imgsweep.classifiers.logistic",
    "svm": "imgsweep.classifiers.svm",
}


def family(name: str) -> Family:
    return cast(Family, import_module(FAMILIES[name]))
