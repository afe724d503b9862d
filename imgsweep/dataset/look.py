"""What a data set's images look like: all that features and default grids may be chosen from."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Look:
    """Label-free facts about some images."""

    count: int
    width: int  # the median, upright
    height: int
    same_size: bool
    colour: bool  # false when every image is grey, even if saved as RGB
    bands: int | None = None  # how many, if the images are neither grey nor RGB
    ready: bool = False  # they are rows of ready features, each standing as a grey image one pixel high
