from dataclasses import replace

import pytest

from imgsweep.features import feature
from imgsweep.features.defaults import default_features
from tests.features.helpers import PHOTOS, settle


@pytest.mark.parametrize("side", [1, 8, 28, 64, 65, 4000])
@pytest.mark.parametrize("colour", [True, False])
@pytest.mark.parametrize(("count", "expected"), [(300, range(4, 8)), (70000, range(2, 4))])
def test_defaults_are_valid_distinct_and_affordable(side, colour, count, expected):
    look = replace(PHOTOS, count=count, width=side, height=side, same_size=True, colour=colour)
    specs = default_features(look)
    assert len(set(specs)) == len(specs)
    assert len(specs) in expected
    for spec in specs:
        joined, *settings = spec.split()
        keys = {name: {} for name in joined.split("+")}
        for setting in settings:
            qualified, text = setting.split("=")
            part, _, key = qualified.rpartition(".")
            keys[part or joined][key] = feature(part or joined).PARAMS[key].parse(key, text)
        assert sum(feature(name).width(settle(name, look, **given)) for name, given in keys.items()) <= 4096
