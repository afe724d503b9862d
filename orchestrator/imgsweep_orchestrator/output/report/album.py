"""The images that a report lists: their names, labels and files, and pictures of as many as there is room for."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from imgsweep.params import Params
from imgsweep.reading.dataset import Dataset

MOST_NAMED = 20_000
MOST_NAME_BYTES = 1_500_000


@dataclass(frozen=True)
class Album:
    """Paths and links are kept without the start that they all share."""

    path: str
    link: str
    entries: Mapping[int, list]  # by row: the name and label; then for a file its path, link and place in an archive

    @classmethod
    def of(cls, dataset: Dataset, wanted: Iterable[int]) -> "Album":
        """Of as many of the first `wanted` rows as fit."""
        rows = list(islice(dict.fromkeys(wanted), MOST_NAMED))
        entries: dict[int, list] = {row: [dataset.names[row], int(dataset.labels[row])] for row in rows}
        path = link = ""
        if not isinstance(dataset.images, np.ndarray):
            files = [dataset.images[row] for row in rows]
            links = [file.path if file.in_s3 else Path(file.path).absolute().as_uri() for file in files]
            path = _shared_start([file.path for file in files])
            link = _shared_start(links)
            for row, file, own in zip(rows, files, links, strict=True):
                entries[row] += [file.path.removeprefix(path), own.removeprefix(link), file.member]
        sizes = np.cumsum([len(json.dumps(entry)) for entry in entries.values()])
        return cls(path, link, dict(islice(entries.items(), int(np.searchsorted(sizes, MOST_NAME_BYTES)))))

    def among(self, rows: Iterable[int]) -> list[int]:
        return [row for row in rows if row in self.entries]

    def to_json(self, pictures: Mapping[int, str]) -> Params:
        rows = {row: [pictures.get(row), *entry] for row, entry in self.entries.items()}
        return {"path": self.path, "link": self.link, "rows": rows}


def _shared_start(texts: list[str]) -> str:
    return os.path.commonprefix(texts)  # noqa: RUF071 (it need not end at a folder)
