import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression

from imgsweep.stats.calibration import calibration_curve, isotonic


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 9)), min_size=1, max_size=60))
def test_the_isotonic_fit_is_scipys(points):
    sums, weights = np.array(points, float).T
    starts, fit = isotonic(sums, weights)
    np.testing.assert_allclose(fit, isotonic_regression(sums / weights, weights=weights).x)
    np.testing.assert_array_equal(fit[starts], np.unique(fit))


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
