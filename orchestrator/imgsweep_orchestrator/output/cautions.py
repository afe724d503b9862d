"""Reasons to trust a winner less than its score suggests."""

import math

import numpy as np

from imgsweep.dataset.shortcuts import file_properties, predict_by
from imgsweep.stats.intervals import interval
from imgsweep.stats.metrics import baseline, scores
from imgsweep_orchestrator.output.results import Scores, Shortcut, Trial
from imgsweep_orchestrator.output.words import figure
from imgsweep_orchestrator.plan.experiment import Experiment

NEARLY = 0.8  # of the winner's lead over guessing


def shortcuts(experiment: Experiment, winner: Trial) -> list[Shortcut]:
    """The properties of the files that tell the labels nearly as well as the winner, on the same folds."""
    split, images, metric = experiment.split, experiment.images, experiment.settings.metric
    if winner.cv:
        rows, fold, to_match = split.train, split.fold, winner.cv[metric]
    elif winner.test:
        rows = np.concatenate([split.train, split.test[~split.repeated]])
        fold, to_match = np.where(np.isin(rows, split.test), 0, -1), winner.test.score(metric)
    else:
        return []
    labels, classes = images.dataset.labels[rows], len(images.dataset.classes)
    truth, specimens = labels[fold >= 0], split.specimens[rows][fold >= 0]
    guess = baseline(labels, truth, classes)[metric]
    found = []
    for name, values in file_properties(images.survey[rows]).items():
        predicted = predict_by(values, labels, fold, balanced=metric != "accuracy")[fold >= 0]
        score = scores(truth, predicted, classes)[metric]
        lowest, _ = interval(truth, predicted, specimens, classes, metric)
        beyond_luck = lowest - guess > (score - lowest) / 2
        if beyond_luck and score - guess >= NEARLY * (to_match - guess):
            found.append(Shortcut(property=name, score=score))
    return sorted(found, key=lambda shortcut: -shortcut.score)


def cautions(
    experiment: Experiment,
    winner: Trial,
    held_out: np.ndarray,
    corrected: float | None,
    guesses: dict[str, Scores | None],
) -> list[str]:
    """`held_out` are the winner's out-of-fold predictions for the training rows, and `guesses` the baselines."""
    split, dataset, metric = experiment.split, experiment.images.dataset, experiment.settings.metric
    estimates = {}  # the score, and the two ends of its interval
    if winner.cv and corrected is not None:
        rows = split.train[split.fold >= 0]
        ends = interval(
            dataset.labels[rows], held_out[split.fold >= 0], split.specimens[rows], len(dataset.classes), metric
        )
        estimates["cv"] = corrected + np.array([winner.cv[metric], *ends]) - winner.cv[metric]
    if winner.test:
        estimates["test"] = np.array([winner.test.score(metric), *winner.test.interval])
    lines = []
    headline = "test" if winner.test else "cv"
    if headline in estimates and (guess := guesses[headline]) and estimates[headline][1] <= guess[metric]:
        lines.append("The winner may be no better than guessing: the score of guessing is not below its interval.")
    if len(estimates) == 2 and experiment.settings.normal is None:  # which ranks and tests at different thresholds
        lower, higher = sorted(estimates.values(), key=lambda estimate: estimate[0])
        if higher[0] - lower[0] > 1.25 * math.hypot(lower[2] - lower[0], higher[0] - higher[1]):
            cv, test = (figure(estimates[part][0], metric) for part in ("cv", "test"))
            lines.append(
                f"Cross-validation ({cv}) and the test ({test}) disagree by more than chance: the test images seem to "
                "differ from the training images. Go by the lower score."
            )
    return lines
