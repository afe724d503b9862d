"""Finds the images that show one specimen. No label is used."""
