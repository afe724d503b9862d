"""The model families. A new one is a module that follows `Family`, and a line here."""

from imgsweep.classifiers.base import Family
from imgsweep.classifiers.scikit import listed
from imgsweep.registry import Registry

FAMILIES = Registry[Family](
    "model",
    {
        "bernoulli": {1: "imgsweep.classifiers.bernoulli"},
        "knn": {1: "imgsweep.classifiers.knn"},
        "gaussian": {1: "imgsweep.classifiers.gaussian"},
        "logistic": {1: "imgsweep.classifiers.logistic"},
        "svm": {1: "imgsweep.classifiers.svm"},
        "ridge": {1: "imgsweep.classifiers.ridge"},
    },
    adapter="imgsweep.classifiers.scikit.family",
    libraries={"sklearn": listed},
)
family = FAMILIES.code

OPENERS = ("ridge", "svm")  # seldom far from the best family, so a search judges features by one of these
