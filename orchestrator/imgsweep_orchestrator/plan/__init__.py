"""Turns what is asked for into units. Nothing here names a feature or a model family."""
