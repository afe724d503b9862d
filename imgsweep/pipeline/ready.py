"""The levels of ready features: their values stay as they are."""

import math
from typing import Self

import numpy as np

from imgsweep.names import counted
from imgsweep.pipeline.levels import Levels


class Unmapped(Levels):
    """Each row of so many `columns` travels as a grey image one pixel high."""

    @classmethod
    def of(cls, columns: int) -> Self:
        return cls("unmapped", 1, {"ranges": None, "bands": None, "seen": None, "columns": columns})

    def refusal(self, pixels: np.ndarray) -> str | None:
        if pixels.shape[1:] == (1, self.params["columns"], 1):
            return None
        return f"it is an image, and the model takes rows of {counted(self.params['columns'], 'number')}, from Python"

    def apply(self, pixels: np.ndarray) -> tuple[np.ndarray, dict[int, str]]:
        return pixels.astype(np.float32, copy=False), {}

    def picture(self, pixels: np.ndarray) -> np.ndarray:
        """Each row folded into a square, from its lowest value in black to its highest in white."""
        rows = pixels.reshape(len(pixels), -1).astype(np.float64)
        rows -= rows.min(axis=1, keepdims=True)
        rows *= 255 / rows.max(axis=1, keepdims=True).clip(1e-300)
        side = math.isqrt(rows.shape[1] - 1) + 1
        return np.pad(rows, [(0, 0), (0, side**2 - rows.shape[1])]).reshape(-1, side, side, 1).astype(np.uint8)
