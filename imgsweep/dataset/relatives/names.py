"""Finds the images whose names say that they were made from one original."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from imgsweep.reading.dataset import number_groups

_PART = re.compile(r"(?<![^/])(train(ing)?|val(id(ation)?)?|test(ing)?)/", re.IGNORECASE)
_ROBOFLOW = re.compile(r"(.*[^/])\.rf\.[^/]+", re.DOTALL)
_EXTENSION = re.compile(r"\.\w+$")
_CHANGE = r"aug(mented)?|flip(ped)?[_-]?(h|v|lr|ud)?|[hv]flip|mirror(ed)?|rot(ated?)?|crop(ped)?|copy"
_CHANGES = re.compile(rf"([ _-]{{1,3}}({_CHANGE})([ _-]?\d{{1,4}})?){{1,4}}$", re.IGNORECASE)
_ANY_HINT = re.compile(rf"[ _.-]({_CHANGE}|rf\.)", re.IGNORECASE)


def named_alike(names: Sequence[str]) -> np.ndarray:
    """For each image, the first that its name ties it to."""
    every_name = "\n".join(names)
    if "." not in every_name or not _ANY_HINT.search(every_name):  # the rows of an array have no dot
        return np.arange(len(names))
    stems = [_EXTENSION.sub("", name) for name in names]
    row_of = {stem: row for row, stem in enumerate(stems)}
    exported = _roboflow_originals(names)
    keys: list[tuple[str, str] | int] = []
    for row, stem in enumerate(stems):
        original = _CHANGES.sub("", stem)
        if row in exported:
            keys.append(exported[row])
        else:  # `cat_aug1` and `cat_aug2` may be any two cats, unless there is a `cat`
            keys.append(row_of.get(original, row) if original != stem else row)
    return number_groups(keys)


def _roboflow_originals(names: Sequence[str]) -> dict[int, tuple[str, str]]:
    """By row, the part within which an exported file's name counts ("" for all), and the path of its original.

    Folders must agree but for train, val and test, as every class may have its own `1.jpg`. If all of a part's
    originals recur in train, the numbering merely starts again in each part, and the pixels have to decide.
    """
    found: dict[int, tuple[str, str]] = {}
    originals: dict[str, set[str]] = defaultdict(set)
    for row, name in enumerate(names):
        if exported := _ROBOFLOW.fullmatch(_PART.sub("", name)):
            folder = _PART.search(name)
            part = folder[1].lower().removesuffix("ing") if folder else ""
            found[row] = (part, exported[1])
            originals[part].add(exported[1])
    trained_on = originals.pop("train", set())
    renumbered = {part for part, own in originals.items() if own <= trained_on}
    return {row: (part if part in renumbered else "", original) for row, (part, original) in found.items()}
