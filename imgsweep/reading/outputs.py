"""What imgsweep itself wrote into a folder of data is no part of that data."""

import json
from dataclasses import replace

from imgsweep.reading.files import File
from imgsweep.reading.listing import Listing, folder_of, is_image

_PREDICTIONS = b"image,predicted,confidence"


def without_outputs(listing: Listing) -> Listing:
    """Run folders are known by their results.json, which lists their files. A user's own files beside those stay."""
    written = set()
    homes = []
    for name in [name for name in listing.files if name.endswith((".json", ".csv", ".imgsweep"))]:
        file, home = listing.files[name], folder_of(name)
        if name in listing.faults:  # opening a pipe would wait for ever
            continue
        if name == f"{home}results.json" and (files := _files_of_run(file)) is not None:
            homes.append(home)
            written |= {name, *(home + own for own in files if home or not is_image(own))}  # unless it was asked for
        elif name.endswith(".imgsweep") or file.start(len(_PREDICTIONS)) == _PREDICTIONS:
            written.add(name)
    if not written:
        return listing
    return replace(
        listing,
        files={name: file for name, file in listing.files.items() if name not in written},
        folders=[folder for folder in listing.folders if not any(home.startswith(folder) for home in homes)],
    )


def _files_of_run(results: File) -> list[str] | None:
    if b'"imgsweep":' not in results.start(200):
        return None
    try:
        return list(json.loads(results.read())["files"].keys())
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None
