"""Labels and splits taken from the names of folders."""

import unicodedata
from collections import defaultdict
from functools import cache

import numpy as np

from imgsweep.errors import InputError
from imgsweep.names import counted, in_natural_order, some
from imgsweep.reading.dataset import TRAIN, UNLABELLED, Dataset, Skipped, number_labels
from imgsweep.reading.listing import Listing, part_named, stem, suffix

Tree = dict[str, list[str]]  # each image's name, and the folders on the way to it that are yet to be explained


def read_folders(listing: Listing, names: list[str]) -> Dataset:
    """The images in `names`, ordered by class and then by name. With no class folders they are unlabelled."""
    folders = cache(lambda path: unicodedata.normalize("NFC", path).split("/")[:-1])
    tree = _unwrap({name: folders(name[: name.rfind("/") + 1]) for name in names})
    label_of, part_of, notes = _read_splits(tree) or (_top_folders(tree), {}, [])
    strays = [name for name in names if name not in label_of and name not in part_of] if label_of else []
    ordered = in_natural_order(label_of or names)
    if label_of:
        labels, classes = number_labels([label_of[name] for name in ordered])
        ordered, labels = [ordered[row] for row in np.argsort(labels, kind="stable").tolist()], np.sort(labels)
    else:
        labels, classes = np.full(len(ordered), UNLABELLED), []
    _refuse_second_renderings(ordered)
    parts = np.array([part_of.get(name, TRAIN) for name in ordered])
    return Dataset(
        names=ordered,
        images=[listing.files[name] for name in ordered],
        labels=labels,
        classes=classes,
        parts=parts if label_of and (parts != TRAIN).any() else None,
        skipped=[Skipped(name, "not in a class folder") for name in in_natural_order(strays)],
        notes=notes + listing.note_other_files(),
    )


def _top_folders(tree: Tree) -> dict[str, str]:
    return {name: folders[0] for name, folders in tree.items() if folders}


def _unwrap(tree: Tree, classes: frozenset[str] = frozenset()) -> Tree:
    """Steps into a lone folder, as long as most images lie in folders below it and it is not a known class."""
    while len(tops := set(_top_folders(tree).values())) == 1 and not tops & classes:
        if 2 * sum(len(folders) > 1 for folders in tree.values()) <= len(tree):
            break
        tree = {name: folders[1:] for name, folders in tree.items()}
    return tree


def _read_splits(tree: Tree) -> tuple[dict[str, str], dict[str, int], list[str]] | None:
    """Labels, parts and notes, if the top folders are splits. A class called "train" among others is not one."""
    branches: dict[str, Tree] = defaultdict(dict)
    for name, folders in tree.items():
        if folders:
            branches[folders[0]][name] = folders[1:]
    parts = {top: part for top in sorted(branches) if (part := part_named(top)) is not None}
    nested = any(folders for top in parts for folders in branches[top].values())
    if len(set(parts.values())) < 2 or not (nested or len(parts) == len(branches)):
        return None

    label_of: dict[str, str] = {}
    part_of: dict[str, int] = {}
    notes = []
    for top in sorted(branches, key=lambda top: (parts.get(top, 3), top)):
        known = frozenset(label_of.values())
        labels = _top_folders(_unwrap(branches[top], known))
        found = set(labels.values())
        if top not in parts:
            why = "it is not a train, val or test folder"
        elif not found or (known and len(found) == 1 and not found & known):  # such as test/unknown
            why = "they have no labels"
        else:
            label_of |= labels
            part_of |= dict.fromkeys(labels, parts[top])
            continue
        part_of |= dict.fromkeys(branches[top], TRAIN)  # accounted for, so not strays
        notes.append(f"Left out the {counted(len(branches[top]), 'image')} in {top}/: {why}.")
    return label_of, part_of, notes if label_of else []


def _refuse_second_renderings(names: list[str]) -> None:
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(stem(name), name)) != name and suffix(other) != suffix(name):
            raise InputError(
                f"{some([other, name])} differ only in their extension, so one may be a mask or a second rendering. "
                f"Choose one kind, for example with --include '*{suffix(other)}', or rename them if both are examples."
            )
