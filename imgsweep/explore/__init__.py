"""Learning from images without labels, as plain functions on arrays."""

from imgsweep.explore.eigen import Eigen, eigen
from imgsweep.explore.quantization import Quantization, Quantized, palette_png, quantize
from imgsweep.explore.segmentation import METHODS, adjusted_rand, draw_contours, segment

__all__ = [
    "METHODS",
    "Eigen",
    "Quantization",
    "Quantized",
    "adjusted_rand",
    "draw_contours",
    "eigen",
    "palette_png",
    "quantize",
    "segment",
]
