import numpy as np

from imgsweep.stats.calibration import calibration_curve


def test_recovers_the_chance_of_being_right_from_skewed_margins():
    rng = np.random.default_rng(0)
    chance = rng.uniform(0.3, 1, 5000)
    margins = np.exp(20 * chance)
    curve = calibration_curve(margins, rng.random(5000) < chance)
    assert np.abs(np.interp(margins, *curve) - chance).mean() < 0.02
    assert (np.diff(curve) >= 0).all()


def test_a_few_right_answers_are_not_certainty():
    assert 0.8 < calibration_curve(np.arange(5.0), np.ones(5, bool))[1].max() < 0.99


def test_equal_margins_give_the_accuracy():
    assert abs(np.interp(1, *calibration_curve(np.ones(1000), np.arange(1000) < 700)) - 0.7) < 1e-3
