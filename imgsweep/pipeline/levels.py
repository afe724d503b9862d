"""The stage that maps images' own values to the 0..255 that features expect."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from imgsweep.dataset import ranges
from imgsweep.dataset.survey import Survey
from imgsweep.names import counted
from imgsweep.pipeline.stage import Stage

_WHITE = {"uint8": 255, "uint16": 65535}


class Levels(Stage):
    """Maps each band's range to 0..255, and clips.

    Its params are `ranges`, a [low, high] for each band, or None for values that are bytes already; `bands`, as in
    `Look`; and `seen`, which later images are held against.
    """

    @classmethod
    def of_bytes(cls, bands: int | None = None) -> Self:
        """It gives 8-bit images what any levels fitted on 8-bit images give them, and needs no fit."""
        return cls("levels", 2, {"ranges": None, "bands": bands, "seen": None})

    @classmethod
    def fit(cls, training: Survey) -> Self:
        deep = training[training.dtype != b"uint8"]
        fitted = [ranges.common_range(deep.extremes[:, b], deep.bulk[:, b]) for b in range(deep.bulk.shape[1])]
        are_bytes = not len(deep) or (np.min(fitted) >= 0 and np.max(fitted) <= 255 and deep.whole.mean() > 0.5)
        seen = (
            Seen.of_bytes(training) if are_bytes else Seen.of_deep(deep, fitted, with_bytes=len(deep) < len(training))
        )
        limits = None if are_bytes else [list(band) for band in fitted]
        return cls("levels", 2, {"ranges": limits, "bands": training.look().bands, "seen": asdict(seen)})

    @property
    def peak(self) -> float:
        """The brightest value that the training images were mapped to."""
        return 255.0 if self.params["ranges"] or not self.params["seen"] else self.params["seen"]["high"] or 255.0

    def picture(self, pixels: np.ndarray) -> np.ndarray:
        """The mapped images as grey or RGB, for people: blue, green and red each stand for a third of the bands."""
        mapped, _ = self.apply(pixels)
        if mapped.shape[3] in (1, 3):
            return mapped
        thirds = (
            np.array_split(mapped, 3, axis=3)
            if mapped.shape[3] > 3
            else [mapped[..., :1], mapped[..., 1:], mapped[..., :1]]
        )
        return np.stack([third.mean(axis=3) for third in reversed(thirds)], axis=3)

    def refusal(self, pixels: np.ndarray) -> str | None:
        """Why images of this shape cannot be used at all, if they cannot."""
        bands, expected = pixels.shape[3], self.params.get("bands")
        if bands == expected or (expected is None and bands in (1, 3)):
            return None
        wanted = counted(expected, "band") if expected else "grey or RGB images"
        return f"it has {counted(bands, 'band')}, and the model takes {wanted}"

    def apply(self, pixels: np.ndarray) -> tuple[np.ndarray, dict[int, str]]:
        """The mapped images; and by place, why some cannot be trusted to mean what the training images did."""
        limits, seen = self.params["ranges"], self.params["seen"] and Seen(**self.params["seen"])
        if not seen or (pixels.dtype == np.uint8 and seen.takes_any_byte):
            return (pixels if pixels.dtype == np.uint8 else to_levels(pixels, [(0, 255)])), {}
        factors, misfits = seen.conversions(pixels)
        if (factors != 1).any():
            pixels = pixels * factors.reshape(-1, 1, 1, 1)
        if pixels.dtype == np.uint8 and not limits:
            return pixels, misfits
        return to_levels(pixels, limits or [(0, 255)]), misfits


@dataclass(frozen=True, kw_only=True)
class Seen:
    """The values of the training images, over all bands."""

    dtype: str
    white: float | None  # where their type or range says what full brightness is
    low: float
    high: float
    faintest: float  # hardly any image's highest value was lower
    takes_any_byte: bool  # 8-bit images are always taken as they are

    @classmethod
    def of_bytes(cls, training: Survey) -> Self:
        high = float(np.nanmax(training.extremes, where=training.extremes <= 255, initial=0))
        return cls(**_common(training), white=255, low=0, high=high, takes_any_byte=high >= 128)

    @classmethod
    def of_deep(cls, deep: Survey, fitted: Sequence[tuple[float, float]], *, with_bytes: bool) -> Self:
        common, low, high = _common(deep), float(np.min(fitted)), float(np.max(fitted))
        white = _white(common["dtype"], high) if low >= 0 else None
        return cls(**common, white=white, low=low, high=high, takes_any_byte=with_bytes)

    def conversions(self, pixels: np.ndarray) -> tuple[np.ndarray, dict[int, str]]:
        """For each image, the factor that brings it to these values; and why there is none for some."""
        if pixels.dtype.name == self.dtype and "int" in self.dtype and self._spans(pixels.min(), pixels.max()):
            return np.ones(len(pixels)), {}  # no need to find each image's bulk, which takes far longer
        bulk = ranges.bulk(pixels)
        lows, highs = np.fmin.reduce(bulk[..., 0], axis=1), np.fmax.reduce(bulk[..., 1], axis=1)
        factors, misfits = np.ones(len(pixels)), {}
        for place, (low, high) in enumerate(zip(lows.tolist(), highs.tolist(), strict=True)):
            if factor := self._factor(pixels.dtype.name, low, high):
                factors[place] = factor
            else:
                own = ranges.extremes(pixels[place : place + 1])
                misfits[place] = (
                    f"its values run from {np.nanmin(own):g} to {np.nanmax(own):g}, and the model learnt from values "
                    f"of {self.low:g} to {self.high:g}"
                )
        return factors, misfits

    def _factor(self, dtype: str, low: float, high: float) -> float | None:
        """The first that fits of two readings: the values as they are, and as shares of their own full brightness."""
        same_type = dtype == self.dtype
        own_white = _white(dtype, high)
        converted = [self.white / own_white] if self.white and own_white else []
        # Whole numbers of the training images' own type have no other reading, however dark they are.
        faintest = -np.inf if same_type and "int" in dtype else self.low + (self.faintest - self.low) / 4
        for factor in [1.0, *converted] if same_type else [*converted, 1.0]:
            if self._spans(low * factor, high * factor) and high * factor >= faintest:
                return factor
        return None

    def _spans(self, low: float, high: float) -> bool:
        slack = (self.high - self.low) / 2 or 1
        return low >= self.low - slack and high <= self.high + slack


def to_levels(pixels: np.ndarray, limits: Sequence[Sequence[float]]) -> np.ndarray:
    """Maps each band's (low, high) to 0..255, as float32, and clips. NaN becomes 0."""
    exact = np.promote_types(pixels.dtype, np.float32)  # 16-bit values fit float32; wider ones do not
    pixels = np.broadcast_to(pixels, np.broadcast_shapes(pixels.shape, (len(limits),)))  # grey stands for RGB
    lines = pixels.reshape(-1, pixels.shape[2] * pixels.shape[3])  # NumPy is slow along an axis of a few bands
    low, high = np.tile(np.array(limits, np.float64).T, lines.shape[1] // len(limits))
    with np.errstate(over="ignore", invalid="ignore"):
        values = lines.astype(exact)
        values -= low.astype(exact)
        values *= (255 / np.where(high > low, high - low, 255)).astype(exact)
    values.clip(0, 255, out=values)
    np.copyto(values, 0, where=np.isnan(values))
    return values.astype(np.float32, copy=False).reshape(pixels.shape)


def _white(dtype: str, high: float) -> float | None:
    """The value that plainly stands for full brightness."""
    if dtype.startswith("float") and high <= 1.001:
        return 1
    return 255 if high <= 255 else _WHITE.get(dtype)


def _common(training: Survey) -> dict:
    names, counts = np.unique(training.dtype, return_counts=True)
    highs = np.fmax.reduce(training.bulk[..., 1], axis=1)
    return {"dtype": names[counts.argmax()].decode(), "faintest": float(np.nan_to_num(np.nanquantile(highs, 0.01)))}


class SharedLevels(Levels):
    """Version 1: all bands share one `range`, which 8-bit images ignore."""

    def apply(self, pixels: np.ndarray) -> tuple[np.ndarray, dict[int, str]]:
        if pixels.dtype == np.uint8:
            return pixels, {}
        if self.params["range"] == [0, 255]:  # a model of 8-bit images guesses at the range of deeper ones
            peaks = pixels.max(axis=(1, 2, 3), keepdims=True)
            if pixels.dtype == np.uint16:
                pixels = (pixels / np.where(peaks > 255, 257, 1)).astype(np.float32)
            elif pixels.dtype.kind == "f":
                shares = (peaks <= 1) & (pixels > np.floor(pixels)).any(axis=(1, 2, 3), keepdims=True)
                pixels = pixels * np.where(shares, 255, 1)
        return to_levels(pixels, [self.params["range"]]), {}
