"""Features and models in words that need no training to read. One that is not listed goes by its own name."""

import re
from collections.abc import Sequence

from imgsweep_orchestrator.output.results import Trial

FEATURES = {
    "pixels": "raw pixels",
    "histogram": "colour counts",
    "color": "colours",
    "lbp": "textures",
    "hog": "edge directions",
    "values": "the ready features",
    "dino": "a pretrained network's features",
    "embedding": "a pretrained network's features",
}
MODELS = {  # the name, and how it decides
    "bernoulli": ("naive Bayes", "It adds up the evidence of each value being high or low."),
    "gaussian": ("a Gaussian model", "It learns each class's average and spread, and picks the class that fits best."),
    "knn": ("nearest neighbours", "It gives an image the label of the training images that are most like it."),
    "logistic": ("logistic regression", "It scores each class by a weighted sum of the measurements."),
    "ridge": ("kernel ridge regression", "It scores each class by an image's likeness to all the training images."),
    "svm": ("a support vector machine", "It draws the widest boundary that it can between the classes."),
}
METRICS = {  # the name, and what it means
    "balanced_accuracy": (
        "balanced accuracy",
        "the share of each class's images that it gets right, averaged over the classes, so that a small class counts "
        "as much as a large one",
    ),
    "accuracy": ("accuracy", "the share of all images that it gets right, so large classes count most"),
    "macro_f1": (
        "macro F1",
        "a score for each class that falls both with the images missed and with those wrongly claimed, averaged over "
        "the classes",
    ),
    "mcc": ("MCC", "the correlation between labels and answers: 1 is perfect, and 0 is guessing"),
}


def in_plain_words(trial: Trial) -> str:
    """As in "a support vector machine on colours and textures"."""
    model = trial.model["name"]
    features = listed([FEATURES.get(name, name) for name in trial.feature["name"].split("+")])
    return f"{MODELS[model][0] if model in MODELS else _spaced(model)} on {features}"


def how_it_decides(trial: Trial) -> str:
    return MODELS[trial.model["name"]][1] if trial.model["name"] in MODELS else ""


def metric_name(metric: str) -> str:
    return METRICS[metric][0]


def metric_meaning(metric: str) -> str:
    name, meaning = METRICS[metric]
    return f"{capital(name)} is {meaning}."


def listed(items: Sequence[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _spaced(name: str) -> str:
    """sklearn.RandomForestClassifier becomes Random Forest Classifier."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.removeprefix("sklearn."))
