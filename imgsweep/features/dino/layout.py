"""What a row is made of."""

from dataclasses import dataclass
from typing import Literal

PATCH = 14  # pixels along a side


@dataclass(frozen=True, kw_only=True)
class Part:
    """One vector from the normalised tokens after some share of the layers."""

    depth: float
    pool: Literal["class", "mean", "max"]  # the class token, or the mean or maximum of the patches
    length: float  # its weight in distances between rows


# The last layer says what a picture shows, and earlier ones say more of its textures and outlines. A small defect
# vanishes in a mean, but not in a maximum. The class token varies most between images, so the others are lengthened.
PARTS = (
    Part(depth=1, pool="class", length=1.0),
    Part(depth=1, pool="max", length=1.5),
    Part(depth=3 / 4, pool="mean", length=1.5),
    Part(depth=1 / 2, pool="mean", length=2.5),
    Part(depth=1 / 2, pool="max", length=2.0),
)
