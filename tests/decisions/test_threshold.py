import numpy as np
import pytest
from scipy.stats import binom, norm

from imgsweep.classifiers.base import Verdict
from imgsweep.decisions.threshold import OTHER, Support, Threshold, decided_at, lean_of


def simulated_miss_rate(rng, specimens, max_miss, *, alike, rivals=20):
    """Of the best of many combinations, if its threshold claims the target. A specimen has 1 to 8 images."""
    groups = np.repeat(np.arange(2 * specimens), rng.integers(1, 9, 2 * specimens))
    labels = (groups >= specimens).astype(int)

    def draw(*shape):
        own = rng.normal(size=(*shape, 2 * specimens))[..., groups]
        return alike**0.5 * own + (1 - alike) ** 0.5 * rng.normal(size=(*shape, len(groups)))

    leans = 3 * labels + 0.8**0.5 * draw() + 0.2**0.5 * draw(rivals)
    support = Support.of(groups[labels == OTHER], max_miss)
    false_alarms = [(lean[labels != OTHER] >= support.ranking_cut(lean, labels)).mean() for lean in leans]
    cut = support.cut(leans[np.argmin(false_alarms)], labels)
    return norm.cdf(cut - 3) if support.vouched_miss_rate <= max_miss else None


@pytest.mark.parametrize(("specimens", "max_miss"), [(45, 0.1), (200, 0.02), (200, 0.1), (500, 0.02)])
@pytest.mark.parametrize("alike", [0.5, 0.95])
def test_the_target_is_met_in_nine_runs_of_ten_that_claim_it(specimens, max_miss, alike):
    rng = np.random.default_rng(0)
    rates = [simulated_miss_rate(rng, specimens, max_miss, alike=alike) for _ in range(200)]
    claimed = np.array([rate for rate in rates if rate is not None])
    assert len(claimed) > 150 and (claimed <= max_miss).mean() >= 0.9
    assert alike < 0.9 or np.median(claimed) > max_miss / 10  # and not by rejecting everything


def test_support_is_the_binomial_bound_on_specimens():
    support, repeated = Support.of(np.arange(1000), 0.02), Support.of(np.arange(1000).repeat(6), 0.02)
    misses = round(1000 * support.missed_share)
    assert binom.cdf(misses, 1000, 0.02) <= 0.05 < binom.cdf(misses + 1, 1000, 0.02)
    assert repeated.specimens == 1000 and misses <= 1000 * repeated.missed_share < misses + 1
    needed = support.specimens_needed
    assert Support.of(np.arange(needed), 0.02).vouched_miss_rate <= 0.02
    assert Support.of(np.arange(needed - 1).repeat(50), 0.02).vouched_miss_rate > 0.02


@pytest.mark.parametrize("lean", [[-1, -1, -1, 1], [0, 0, 0, 0], [1, 1, -1, -1], [-9, -8, 8, 9]])
def test_ties_and_hopeless_scores_miss_nothing(lean):
    lean, labels = np.array(lean, float), np.array([0, 0, 1, 1])
    threshold = Threshold.fit(lean, labels, Support.of(np.arange(2), 0.02))
    assert (threshold.apply(lean[2:] - 1e-6) == OTHER).all()
    assert (np.diff(threshold.probabilities(np.linspace(-20, 20, 50))[:, OTHER]) >= 0).all()


def test_a_verdict_at_a_cut_keeps_its_lean():
    verdict = Verdict.of_scores(np.random.default_rng(0).normal(size=(50, 2)))
    decided = decided_at(-0.5, verdict)
    np.testing.assert_array_equal(lean_of(decided), lean_of(verdict))
    np.testing.assert_array_equal(decided.predicted, lean_of(verdict) >= -0.5)
