"""Eigen-images: the principal components of a set of pictures, as pictures."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from imgsweep.dataset.look import Look
from imgsweep.errors import InputError
from imgsweep.features import feature
from imgsweep.matrix import Matrix, column_moments
from imgsweep.params import with_defaults
from imgsweep.pca import Projection, fit_projection
from imgsweep.pipeline.extraction import Extractor

DEFAULT_COMPONENTS = 64
DEFAULT_SIDE = 64  # of images too large or too unlike to be taken as they are
MOST_SIDE = 256


@dataclass(frozen=True)
class Eigen:
    """image ≈ mean + scale * (weights @ components), where the scale is `deviation` if standardised and else 1."""

    projection: Projection
    deviation: np.ndarray  # each pixel's standard deviation, shaped as one image

    @property
    def mean(self) -> np.ndarray:
        return self.projection.mean.reshape(self.deviation.shape)

    @property
    def components(self) -> np.ndarray:
        """Unit vectors, each shaped as one image. Those beyond the data's rank are zero."""
        return np.reshape(np.asarray(self.projection.axes), (-1, *self.deviation.shape))

    @property
    def explained_variance_ratio(self) -> np.ndarray:
        return np.asarray(self.projection.variances) / (float(self.projection.total_variance) or 1)

    def project(self, images: ArrayLike) -> np.ndarray:
        """Each image's weights, shaped (images, components)."""
        stack = np.asarray(images)
        if stack.shape[1:] != self.deviation.shape:
            raise InputError(f"the images have shape {stack.shape[1:]}, and the components {self.deviation.shape}")
        return self.projection.apply(Matrix.of(stack.reshape(len(stack), -1)))

    def reconstruct(self, weights: np.ndarray) -> np.ndarray:
        """Images from their weights, or from the first few columns of them."""
        scale = self.projection.scale.reshape(self.deviation.shape)
        return self.mean + scale * np.tensordot(weights, self.components[: weights.shape[1]], axes=1)


def eigen(images: ArrayLike, components: int | None = None, *, standardize: bool = True) -> Eigen:
    """PCA of pictures shaped (n, height, width[, channels]). A memory-mapped array is read piece by piece."""
    stack = np.asarray(images)
    if stack.ndim not in (3, 4) or not stack.size:
        raise InputError(f"an array of shape {stack.shape} is no set of pictures: give (n, height, width[, channels])")
    x = Matrix.of(stack.reshape(len(stack), -1))
    return fit_eigen(x, stack.shape[1:], checked_count(components, len(x), x.width), standardize=standardize)


def fit_eigen(x: Matrix, shape: tuple[int, ...], components: int, *, standardize: bool) -> Eigen:
    deviation = np.sqrt(column_moments(x)[1]).reshape(shape)
    if not np.isfinite(deviation).all():
        raise InputError("some pixels are not finite numbers: replace them")
    return Eigen(fit_projection(x, standardize=standardize, components=components), deviation)


def checked_count(components: int | None, images: int, values: int) -> int:
    """The default is cut down to what the data allows; a number that was asked for is not."""
    if images < 2:
        raise InputError("one image has no principal components: give two or more")
    most = min(images, values)
    if components is not None and not 1 <= components <= most:
        raise InputError(f"{images:,} images of {values:,} values allow 1 to {most:,} components, not {components:,}")
    return components or min(DEFAULT_COMPONENTS, most)


def pixel_extractor(look: Look, size: int | None) -> tuple[Extractor, tuple[int, ...]]:
    """The feature whose rows are the pictures themselves, and the shape of one."""

    def settled(size: int | None) -> Extractor:
        return Extractor.settle("pixels", with_defaults(feature("pixels").PARAMS, {"size": size}), look)

    extractor = settled(size)
    if size is None and (extractor.params["width"], extractor.params["height"]) != (look.width, look.height):
        extractor = settled(DEFAULT_SIDE)
    shape = tuple(extractor.params[key] for key in ("height", "width", "channels"))
    if look.bands:  # their rows hold one band after another
        return extractor, (look.bands, *shape[:2])
    return extractor, shape if look.colour else shape[:2]
