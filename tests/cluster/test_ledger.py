"""The ledger's rules, against a real Redis."""

import pytest

from imgsweep_tasks.ledger import Ledger, Standing, without_password
from imgsweep_tasks.unit import Outcome

FIRST, SECOND = Outcome("ok", {"score": 1}), Outcome("ok", {"score": 2})


@pytest.fixture
def ledger(cluster):
    ledger = Ledger(cluster.redis, "run")
    assert ledger.keep_alive({})
    return ledger


def test_one_holder_at_a_time_and_the_first_result_counts(ledger):
    assert ledger.claim("unit", "a") and not ledger.claim("unit", "a") and not ledger.claim("unit", "b")
    ledger.commit("unit", "b", FIRST)
    ledger.commit("unit", "a", SECOND)
    assert ledger.wait(1) == [("unit", "b", FIRST)] and ledger.wait(0.01) == []
    ledger.renew("unit", "a")
    assert not ledger.claim("unit", "c")
    assert ledger.standings(["unit"]) == [Standing(FIRST, False, 1)]
    assert ledger.aggregate({"unit": SECOND, "cached": SECOND}) == {"unit": FIRST, "cached": SECOND}


def test_a_failed_unit_can_be_claimed_again(ledger):
    ledger.claim("unit", "a")
    ledger.commit("unit", "a", Outcome("crashed"))
    assert ledger.claim("unit", "b")
    assert ledger.standings(["unit"]) == [Standing(None, True, 2)]


def test_a_forgotten_lease_is_taken_back_but_not_from_another(ledger):
    ledger.renew("unit", "a")
    ledger.renew("unit", "b")
    ledger.commit("unit", "b", Outcome("crashed"))
    assert not ledger.claim("unit", "c")


def test_nothing_is_written_for_a_run_that_is_over(ledger):
    ledger.cancel()
    assert not ledger.keep_alive({}) and not ledger.claim("unit", "a")
    ledger.end()
    ledger.cancel()
    ledger.renew("unit", "a")
    ledger.commit("unit", "a", FIRST)
    assert not ledger.claim("unit", "a") and ledger.redis.keys() == []


@pytest.mark.parametrize(
    "url", ["redis://:secret@h", "redis://me:a@/secret@h", ":secret@h", "redis://h?password=secret"]
)
def test_no_form_of_url_shows_its_password(url):
    assert "secret" not in without_password(url) and without_password(url).endswith("h")
