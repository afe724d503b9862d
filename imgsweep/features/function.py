"""A feature made of a plain function from one image to some numbers."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from imgsweep.dataset.look import Look
from imgsweep.errors import GuestError
from imgsweep.features import imaging
from imgsweep.params import AnyValue, Param, Params, python_value
from imgsweep.reading.decode import REDUCED_SIDE

RESERVED = ("name", "pca", "scale")  # keys that every feature's SPEC has
MARKS = 8  # numbers by which a function is known again


class FunctionFeature:
    """The function's keyword arguments are its keys. It is known by what it makes of a made-up picture, the probe."""

    SPARSE = False

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.name = name
        self.function = function
        self.PARAMS: dict[str, Param] = {key: AnyValue() for key in _keywords(function) if key not in RESERVED}
        self._checked: list[Params] = []

    def settle(self, params: Params, look: Look) -> Params:
        shrink = max(min(look.width, look.height) // REDUCED_SIDE, 1)
        shape = [look.height // shrink, look.width // shrink, *([3] if look.colour and not look.bands else [])]
        keys = {key: value for key, value in params.items() if value is not None}
        row = self._probe_row(shape, keys)
        if not len(row):
            raise GuestError(f"{self.name!r} gave no numbers for a made-up test image of shape {tuple(shape)}")
        settled = {"keys": keys, "probe": shape, "width": len(row), "marks": _marks(row)}
        if not self._agrees(settled):
            raise GuestError(f"{self.name!r} gives other numbers each time for the same image; seed what is random")
        return settled

    def width(self, settled: Params) -> int:
        return settled["width"]

    def check(self, settled: Params) -> None:
        """Refuses a function that is not the one that was settled."""
        if settled not in self._checked:
            if not self._agrees(settled):
                raise GuestError(
                    f"{self.name!r} has changed: it no longer gives the numbers that it gave at first. Restore it, or "
                    "sweep again; if you have edited its module, reload that"
                )
            self._checked.append(settled)

    def extract(self, images: np.ndarray, settled: Params) -> np.ndarray:
        self.check(settled)
        images = imaging.rgb(images) if len(settled["probe"]) == 3 else imaging.grey(images)[..., 0]
        rows = np.empty((len(images), settled["width"]), np.float32)
        for place, image in enumerate(images):
            row = self._row(image, settled["keys"], "an image")
            if len(row) != settled["width"]:
                raise GuestError(
                    f"{self.name!r} gave {len(row):,} numbers for an image of shape {image.shape}, and "
                    f"{settled['width']:,} for another; it must give as many for every image"
                )
            rows[place] = row
        if not np.isfinite(rows).all():
            raise GuestError(f"{self.name!r} gave NaN or infinity for an image; it must give finite numbers")
        return rows

    def _agrees(self, settled: Params) -> bool:
        row = self._probe_row(settled["probe"], settled["keys"])
        rounding = 1e-3 * len(row) ** 0.5  # machines differ in the last digits
        return len(row) == settled["width"] and np.allclose(_marks(row), settled["marks"], rtol=0, atol=rounding)

    def _probe_row(self, shape: list[int], keys: Params) -> np.ndarray:
        return self._row(_probe(shape), keys, "a made-up test image")

    def _row(self, image: np.ndarray, keys: Params, what: str) -> np.ndarray:
        arguments = {key: python_value(value) for key, value in keys.items()}
        try:
            return np.asarray(self.function(image.copy(), **arguments), np.float32).ravel()
        except Exception as error:  # other people's code can raise anything
            raise GuestError(f"{self.name!r} failed on {what} of shape {image.shape}: {error!r}") from error


def adapted(name: str, source: Any) -> FunctionFeature:
    if not callable(source):
        raise GuestError(f"a feature is a SPEC or a function of an image, and this is a {type(source).__name__}")
    return FunctionFeature(name, source)


def _keywords(function: Callable[..., Any]) -> list[str]:
    with suppress(ValueError):  # a compiled function may have no signature
        after_image = list(inspect.signature(function).parameters.values())[1:]
        return [one.name for one in after_image if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)]
    return []


def _probe(shape: list[int]) -> np.ndarray:
    """A bright, grainy oval on a dark ground. Saved models depend on its every pixel."""
    down, across = np.meshgrid(np.linspace(-1, 1, shape[0]), np.linspace(-1, 1, shape[1]), indexing="ij")
    oval = (down - 0.1) ** 2 + 2 * (across + down / 4) ** 2 < 0.6
    grain = np.random.RandomState(0).randint(0, 116, shape)  # the one generator whose stream is frozen
    return (grain + 140 * (oval if len(shape) == 2 else oval[..., np.newaxis])).astype(np.uint8)


def _marks(row: np.ndarray) -> list[float]:
    """Sums with random signs. Large values are damped, so that they hide no change in the small ones."""
    damped = np.arcsinh(100 * np.nan_to_num(row).astype(np.float64))
    return (np.random.RandomState(0).choice([-1, 1], (MARKS, len(row))) @ damped).round(6).tolist()
