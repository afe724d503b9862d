"""Colour quantisation: k-means palettes beside random ones."""

import io
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from imgsweep.explore.arguments import checked_ks, split_alpha
from imgsweep.explore.colours import ColourBoxes, kmeans_palettes, map_pixels

MOST_COLOURS = 256  # in a PNG's palette


@dataclass(frozen=True, kw_only=True)
class Quantized:
    """A picture in few colours: `palette[indices]`, with the original's alpha."""

    palette: np.ndarray  # (at most k, 3) uint8
    indices: np.ndarray  # (height, width) uint8
    alpha: np.ndarray | None  # (height, width) uint8; None when opaque
    psnr: float  # dB, over the pixels that are not wholly transparent; infinite when nothing was lost


@dataclass(frozen=True, kw_only=True)
class Quantization:
    colours: int  # distinct RGB values among the original's visible pixels
    kmeans: dict[int, Quantized]  # by k
    random: dict[int, Quantized]  # the baseline: the colours of k pixels drawn at random


def quantize(image: np.ndarray, ks: Iterable[int], *, seed: int = 0) -> Quantization:
    """Reduce a grey or RGB picture (0..255, with or without alpha) to k colours for each k, without dithering."""
    ks = checked_ks(ks, most=MOST_COLOURS)
    rgb, alpha = split_alpha(image)
    visible = alpha.ravel() > 0 if alpha is not None and alpha.any() else slice(None)
    pixels = rgb.reshape(-1, 3).view("V3")[:, 0][visible].view(np.uint8).reshape(-1, 3)  # a 1-D mask needs no indices
    colours = ColourBoxes.of(pixels)
    palettes = kmeans_palettes(colours, ks, seed=seed) + [_random_palette(pixels, k, seed) for k in ks]
    results = []
    for palette, found, error in zip(palettes, *map_pixels(pixels, palettes), strict=True):
        indices = found
        if len(pixels) < rgb.size // 3:
            indices = np.zeros(rgb.size // 3, np.uint8)
            indices[visible] = found
        psnr = 10 * math.log10(255**2 * pixels.size / error) if error else math.inf
        results.append(Quantized(palette=palette, indices=indices.reshape(rgb.shape[:2]), alpha=alpha, psnr=psnr))
    return Quantization(
        colours=len(colours.codes),
        kmeans=dict(zip(ks, results[: len(ks)], strict=True)),
        random=dict(zip(ks, results[len(ks) :], strict=True)),
    )


def _random_palette(pixels: np.ndarray, k: int, seed: int) -> np.ndarray:
    drawn = np.random.default_rng([seed, k]).choice(len(pixels), min(k, len(pixels)), replace=False)
    return np.unique(pixels[drawn], axis=0)


def palette_png(picture: Quantized) -> bytes:
    """A PNG with a palette; or, if its pairs of colour and alpha are too many for one, an RGBA PNG of those colours."""
    if picture.alpha is None:
        image = _with_palette(picture.indices, picture.palette, "RGB")
    else:
        pairs = picture.indices.astype(np.uint16) << 8 | picture.alpha
        used = np.unique(pairs)
        if len(used) <= MOST_COLOURS:
            entry = np.zeros(1 << 16, np.uint8)
            entry[used] = np.arange(len(used))
            image = _with_palette(entry[pairs], np.c_[picture.palette[used >> 8], used & 255], "RGBA")
        else:
            image = _with_palette(picture.indices, picture.palette, "RGB").convert("RGB")
            image.putalpha(Image.fromarray(picture.alpha))
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def _with_palette(indices: np.ndarray, palette: np.ndarray, mode: str) -> Image.Image:
    image = Image.fromarray(indices)
    image.putpalette(palette.astype(np.uint8).tobytes(), mode)
    return image
