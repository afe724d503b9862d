"""The library: images in, arrays out."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from imgsweep.model import Model

__version__ = "0.1.0"


def load(path: str | os.PathLike[str]) -> "Model":
    """Open a saved model: `load("model.imgsweep").predict(paths_or_arrays)`."""
    from imgsweep import model_file  # importing the package must not load NumPy: its threads are limited first

    return model_file.load(path)
