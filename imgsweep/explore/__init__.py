"""Learning from images without labels, as plain functions on arrays."""

from imgsweep.explore.drawing import draw_contours, draw_regions
from imgsweep.explore.eigen import Eigen, eigen
from imgsweep.explore.quantization import Quantization, Quantized, palette_png, quantize
from imgsweep.explore.segmentation import METHODS, adjusted_rand, segment

__all__ = [
    "METHODS",
    "Eigen",
    "Quantization",
    "Quantized",
    "adjusted_rand",
    "draw_contours",
    "draw_regions",
    "eigen",
    "palette_png",
    "quantize",
    "segment",
]
