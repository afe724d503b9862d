"""The code of each kind of unit: load, call the library, and return what is to be saved."""

from imgsweep.matrix import Arrays
from imgsweep.params import Params

Saved = tuple[Params, Arrays | None]


def unreadable(errors: dict[int, str]) -> Params:
    """A step's result: why each of these positions in its shard could not be read."""
    return {"errors": sorted(map(list, errors.items()))}
