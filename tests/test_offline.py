from imgsweep.offline import is_offline, kept_offline


def test_it_lasts_as_long_as_the_outermost_run_that_wants_it():
    with kept_offline(False):
        assert not is_offline()
    with kept_offline(True):
        for wanted in (False, True):
            with kept_offline(wanted):
                assert is_offline()
        assert is_offline()
    assert not is_offline()
