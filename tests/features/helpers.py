from dataclasses import replace

import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.features import feature
from imgsweep.params import with_defaults

PHOTOS = Look(count=1000, width=384, height=256, same_size=False, colour=True)
DIGITS = replace(PHOTOS, count=70000, width=28, height=28, same_size=True, colour=False)


def settle(name, look, **given):
    return feature(name).settle(with_defaults(feature(name).PARAMS, given), look)


def extract(name, images, **given):
    """The feature of a set made of these images alone."""
    _, height, width, channels = images.shape
    look = replace(DIGITS, width=width, height=height, colour=channels == 3)
    return feature(name).extract(images, settle(name, look, **given))


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)
