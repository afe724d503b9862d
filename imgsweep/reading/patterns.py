"""Labels and groups that a pattern finds in the images' paths."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from imgsweep.errors import InputError
from imgsweep.names import counted, some
from imgsweep.reading.dataset import Dataset, number_groups
from imgsweep.reading.folders import by_class
from imgsweep.reading.listing import Listing, part_resembled


def read_by_pattern(listing: Listing, names: list[str], pattern: str) -> Dataset:
    """The label is the part of the path in brackets. Folders such as train/ and test/ still give the split."""
    label_of = {}
    part_of = {}
    for name, match in zip(names, _search("--label", pattern, names), strict=True):
        if match and (label := " ".join(filter(None, match.groups() or [match[0]]))):
            label_of[name] = label
            folders = [folder for folder in name.split("/")[:-1] if folder != label]
            part_of[name] = next((part for part in map(part_resembled, folders) if part is not None), None)
    if not label_of:
        raise InputError(f"The brackets of --label {pattern} match no text. The paths look like {some(names, 3)}.")
    parts = {name: part for name, part in part_of.items() if part is not None}
    dataset = by_class(listing, label_of, parts if len(parts) == len(label_of) and len(set(parts.values())) > 1 else {})
    missed = sorted(name for name in names if name not in label_of)
    notes = [f"Left out {counted(len(missed), 'image')} that --label does not match: {some(missed, 3)}."]
    return replace(dataset, notes=(notes if missed else []) + dataset.notes + listing.note_other_files())


def group_by(dataset: Dataset, pattern: str) -> Dataset:
    """Images belong together when the pattern's brackets (or all of it, if it has none) match the same text."""
    matches = _search("--group", pattern, dataset.names)
    missed = [name for name, match in zip(dataset.names, matches, strict=True) if not match]
    groups = number_groups([(match.groups() or match[0]) if match else None for match in matches])
    notes = [f"--group finds {counted(len(set(groups)), 'group')}."]
    if missed:
        notes.append(f"--group does not match {some(missed, 3)}; each of those is a group of its own.")
    return replace(dataset, groups=groups, notes=dataset.notes + notes)


def _search(flag: str, pattern: str, names: Sequence[str]) -> list[re.Match[str] | None]:
    """A Mac stores accents as separate characters, and nobody types them so."""
    try:
        search = re.compile(unicodedata.normalize("NFC", pattern)).search
    except (re.error, RecursionError, OverflowError) as error:
        raise InputError(f"{flag} '{pattern}' is not a regular expression: {error}.") from error
    matches = [search(unicodedata.normalize("NFC", name)) for name in names]
    if not any(matches):
        raise InputError(f"{flag} '{pattern}' matches no path. The paths look like {some(names, 3)}.")
    return matches
