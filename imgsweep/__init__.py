"""The library: images in, arrays out."""

__version__ = "0.1.0"
