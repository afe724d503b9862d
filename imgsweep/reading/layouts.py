"""Layouts that folder names alone would get wrong. Each is a stop that says what to do instead."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from imgsweep.errors import InputError
from imgsweep.names import in_natural_order, some
from imgsweep.reading.dataset import TRAIN
from imgsweep.reading.listing import Listing, folder_of, part_resembled, stem, suffix


class Home(NamedTuple):
    """A folder with images of its own."""

    path: str
    size: int  # how many


Tree = Mapping[Home, list[str]]  # the folders on the way to each that are yet to be explained

_NOT_A_CLASS = re.compile(
    r"(images?|imgs?|photos|pictures|data|masks?)([-_ ].*|\d*)|JPEGImages|Segmentation(Class|Object)", re.IGNORECASE
)
_LABELS_IN_NAMES = (
    r"([^/\d]+?)[-_. ]?\d[^/]*$",  # cat.12.jpg
    r"\d[-_. ]([^/\d]+)\.\w+$",  # 12_cat.jpg
    r"([^/_]+)_[^/]*$",  # 3_0012.jpg
    r"_([^/_]+)\.\w+$",  # 0012_3.jpg
)
_BOXES = {
    ".json": ("COCO", re.compile(rb'"(bbox|annotations|categories)"\s*:\s*\[|"images"\s*:\s*\[\s*\{')),
    ".xml": ("Pascal VOC", re.compile(rb"<bndbox>")),
    ".txt": ("YOLO", re.compile(rb"\A\d+( +[01](\.\d*)?){4}")),
}


def images_in(homes: Iterable[Home]) -> int:
    return sum(home.size for home in homes)


def may_be_a_class(folder: str) -> bool:
    return part_resembled(folder) is None and not _NOT_A_CLASS.fullmatch(folder)


def has_class_folders(images: Sequence[str]) -> bool:
    paths = [path.split("/") for path in set(map(folder_of, images))]
    wrappers = len(list(takewhile(lambda level: len(set(level)) == 1, zip(*paths, strict=False))))
    return sum(map(may_be_a_class, {folder for path in paths for folder in path[wrappers:] if folder})) > 1


def label_advice(names: Sequence[str]) -> str:
    """A sentence with the --label that the file names suggest, or else with what --label does."""
    sample = names[:: len(names) // 2000 + 1]
    for pattern in _LABELS_IN_NAMES:
        labels = [match[1] for match in map(re.compile(pattern).search, sample) if match]
        if 5 * len(labels) > len(sample) and 2 <= len(set(labels)) <= len(labels) / 2:
            classes = some(in_natural_order(set(labels)))
            return f"Add --label {_quoted(pattern)} if the file names hold the labels {classes}."
    return r'If the paths hold the labels, a pattern such as --label "(cat|dog)\.\d+" takes the part in brackets.'


def refuse_splits_as_classes(classes: Sequence[str], names: Sequence[str]) -> None:
    parts = [part_resembled(name) for name in classes]
    bare = {name.lower().rstrip("0123456789") for name in classes}
    if (None not in parts and TRAIN in parts and len(set(parts)) > 1) or {"train", "test"} <= bare:
        raise InputError(
            f"The folders {some(classes)} look like splits, not classes. {label_advice(names)} "
            'Otherwise give a label table; or if these really are the classes, add --label "([^/]+)/[^/]+$"'
        )


def refuse_nested_classes(tree: Tree) -> None:
    """Most images lie under inner folders whose names recur in several outer ones, so either may be the classes."""
    sizes: Counter[tuple[str, ...]] = Counter()
    for home, path in tree.items():
        sizes[tuple(path)] += home.size
    for depth in range(1, max(map(len, sizes), default=0)):
        outers = defaultdict(set)
        for folders in sizes:
            if len(folders) > depth and may_be_a_class(folders[depth]):
                outers[folders[depth]].add(folders[0])
        inner = {folder for folder, homes in outers.items() if len(homes) > 1}
        covered = sum(size for folders, size in sizes.items() if len(folders) > depth and folders[depth] in inner)
        if len(inner) > 1 and 2 * covered > images_in(tree):
            raise InputError(
                "There are two levels of folders, and either may be the classes. "
                f"Add {_reading(tree, depth)}; or {_reading(tree, 0)}."
            )


def refuse_boxes(listing: Listing, images: Sequence[str]) -> None:
    """For images that have no class folders."""
    stems = {stem(name).rpartition("/")[2] for name in images}
    for kind, (format, sign) in _BOXES.items():
        files = (name for name in listing.files if suffix(name) == kind and name not in listing.faults)
        files = (name for name in files if kind == ".json" or stem(name).rpartition("/")[2] in stems)
        for name in islice(files, 20):
            if sign.search(listing.files[name].start(2**16)):
                raise for_detection(name, f"{format} boxes")


def for_detection(name: str, content: str) -> InputError:
    return InputError(
        f"{name} holds {content}, which are for object detection. imgsweep gives one class to a whole image: "
        "crop the boxes into a folder for each class, or give a table of one label an image."
    )


def _reading(tree: Tree, depth: int) -> str:
    """The flag that takes the labels from this level of folders."""
    deep = {home: folders for home, folders in tree.items() if len(folders) > depth}
    classes = in_natural_order({folders[depth] for folders in deep.values()})
    above = {home.path.count("/") - len(folders) + depth for home, folders in deep.items()}
    if len(above) == 1:
        pattern = "^" + "[^/]+/" * above.pop() + "([^/]+)/"
    else:
        pattern = f"(?:^|/)({'|'.join(map(re.escape, classes))})/"
    return f"--label {_quoted(pattern)} for the classes {some(classes)}"


def _quoted(pattern: str) -> str:
    """In double quotes, which Windows' shells know too, unless a shell would act on something in them."""
    return shlex.quote(pattern) if re.search(r'["`!%]|\$.|\\\\', pattern) else f'"{pattern}"'
