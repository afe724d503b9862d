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


PARTS = (
    Part(depth=1, pool="class", length=1.0),
    Part(depth=1, pool="max", length=1.0),
    Part(depth=3 / 4, pool="mean", length=1.0),
    Part(depth=1 / 2, pool="mean", length=1.5),
)
