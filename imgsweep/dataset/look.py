"""What a data set's images look like: all that features and default grids may be chosen from."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Look:
    """Label-free facts about the readable images."""

    count: int
    width: int  # the median, upright
    height: int
    same_size: bool
    colour: bool  # false when every image is grey, even if saved as RGB
    scale: tuple[float, float]  # the values of a 16-bit or float image that become 0 and 255
    peak: float  # the brightest value once scaled, at most 255; pictures for people are stretched to it
