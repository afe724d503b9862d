"""Finds copies."""

import numpy as np

from imgsweep.data.components import first_alike

VERSION = 0


def find_duplicates(arrays: dict[str, np.ndarray]) -> np.ndarray:
    """For each image, the row of the first image with the same pixels."""
    return first_alike(arrays["hash"])
