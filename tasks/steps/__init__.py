"""The code of each kind of unit: load, call the library, and return what is to be saved."""

from imgsweep.matrix import Arrays
from imgsweep.params import Params

Saved = tuple[Params, Arrays | None]
