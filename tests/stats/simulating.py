import numpy as np


def guesses(random, truth, rate, classes, models=None):
    """Predictions that are right at this rate, each independently, and otherwise any other class."""
    shape = truth.shape if models is None else (models, len(truth))
    return np.where(random.random(shape) < rate, truth, (truth + random.integers(1, classes, shape)) % classes)
