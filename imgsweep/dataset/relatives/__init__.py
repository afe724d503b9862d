"""Finds the images that show one specimen. No label is used."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Kinship:
    """For each image, the row of the first image of its set; its own row if it stands alone."""

    copy_of: np.ndarray  # the same picture, perhaps saved, resized or brightened otherwise
    relative_of: np.ndarray  # the same specimen; these sets hold the sets of copies whole

    @classmethod
    def of_strangers(cls, count: int) -> "Kinship":
        return cls(np.arange(count), np.arange(count))
