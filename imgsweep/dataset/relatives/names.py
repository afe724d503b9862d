"""Finds the images whose names say that they were made from one original."""

import re
from collections.abc import Sequence

import numpy as np

from imgsweep.reading.dataset import number_groups

_PART = re.compile(r"(?<![^/])(train(ing)?|val(id(ation)?)?|test(ing)?)/", re.IGNORECASE)
_ROBOFLOW = re.compile(r"(.*[^/])\.rf\.[^/]+", re.DOTALL)
_EXTENSION = re.compile(r"\.\w+$")
_CHANGE = r"aug(mented)?|flip(ped)?[_-]?(h|v|lr|ud)?|[hv]flip|mirror(ed)?|rot(ated?)?|crop(ped)?|copy"
_CHANGES = re.compile(rf"([ _-]{{1,3}}({_CHANGE})([ _-]?\d{{1,4}})?){{1,4}}$", re.IGNORECASE)


def named_alike(names: Sequence[str]) -> np.ndarray:
    """For each image, the first that its name ties it to.

    Folders must agree but for train, val and test, as every class may have its own `1.jpg`.
    """
    if not any("." in name for name in names):  # the rows of an array
        return np.arange(len(names))
    paths = [_PART.sub("", name) for name in names]
    stems = [_EXTENSION.sub("", name) for name in names]
    row_of = {stem: row for row, stem in enumerate(stems)}
    keys: list[str | int] = []
    for row, (path, stem) in enumerate(zip(paths, stems, strict=True)):
        original = _CHANGES.sub("", stem)
        if exported := _ROBOFLOW.fullmatch(path):
            keys.append(exported[1])
        else:  # `cat_aug1` and `cat_aug2` may be any two cats, unless there is a `cat`
            keys.append(row_of.get(original, row) if original != stem else row)
    return number_groups(keys)
