"""The run folder. Writing one never destroys a different run or anyone's own files."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from pydantic_core import PydanticSerializationError, to_json
from xxhash import xxh3_128

from imgsweep.errors import ImgsweepError, InputError
from imgsweep.params import Params
from imgsweep_orchestrator.output.drafts import at_home

RESULTS = "results.json"
MODEL = "model.imgsweep"
_TABLES = ("results.csv", "predictions.csv", "duplicates.csv", "relatives.csv", "skipped.csv")
EVALUATION_FILES = (RESULTS, "report.html", *_TABLES)
SWEEP_FILES = (*EVALUATION_FILES, "suspects.csv", "sweep.toml", MODEL)


def check_folder(folder: Path, names: Collection[str]) -> None:
    """Refuse, before any work, a folder in which files of these names could not be put."""
    folder = at_home(folder)
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"cannot write results to {folder}: {existing} is not a writable folder; choose another --out")
    ours = _earlier_run(folder).get("files", {})
    if MODEL in ours and MODEL not in names:
        raise InputError(
            f"{folder} holds a sweep, whose model and results would be moved aside; "
            f"choose another --out, such as {folder / 'more'}"
        )
    for name in names:
        if name not in ours and (folder / name).exists() and not (name == RESULTS and ours):
            raise InputError(f"{folder / name} was not written by imgsweep and would be lost; choose another --out")


@contextmanager
def run_folder(folder: Path, results: Params) -> Iterator[Path]:
    """Gives a draft folder to write in, and then moves its files and results.json into place.

    What they would replace moves to `earlier-N/`, unless it is the same run, unedited. So do the models that were
    exported from the earlier run, as their numbers mean nothing beside new results.
    """
    folder = at_home(folder)
    draft = folder / f".draft-{uuid.uuid4().hex[:8]}"
    try:
        draft.mkdir(parents=True)
        yield draft
        results["files"] = {path.name: _digest(path) for path in sorted(draft.iterdir())}
        (draft / RESULTS).write_bytes(_to_json(results) + b"\n")
        names, earlier = [RESULTS, *results["files"]], _earlier_run(folder)
        old = [name for name in {*names, *earlier.get("files", ())} if (folder / name).exists()]
        same = earlier.get("id") == results["id"]
        if old and not (same and all(n == RESULTS or _digest(folder / n) == earlier["files"].get(n) for n in old)):
            kept = next(path for number in count(1) if not (path := folder / f"earlier-{number}").exists())
            kept.mkdir(exist_ok=True)
            for name in {*old, *(path.name for path in folder.glob("model-trial-*"))}:
                with suppress(FileNotFoundError):  # the same sweep may be ending in another process
                    (folder / name).rename(kept / name)
        for name in names:  # results.json first: it vouches for the others, should the machine stop here
            (draft / name).replace(folder / name)
    except OSError as error:
        raise ImgsweepError(
            f"cannot write to {folder}: {error.strerror}. Make room or choose another --out, then run the same "
            "command again; the work is kept in the store"
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def is_output(folders: Iterable[Path]) -> Callable[[Path], bool]:
    """Tells whether a file is one that a run wrote to one of these folders, or moved aside in it."""
    homes = [home.resolve() for folder in folders for home in (folder, *folder.glob("earlier-*"))]
    written = {home / name for home in homes for name in _earlier_run(home).get("files", ())}
    return lambda path: bool(written) and path.resolve() in written


def _to_json(results: Params) -> bytes:
    try:
        return to_json(results, indent=2)
    except PydanticSerializationError:  # a path with bytes that are not UTF-8, which JSON can only escape
        return json.dumps(results, indent=2).encode()


def _earlier_run(folder: Path) -> Params:
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        results = json.loads((folder / RESULTS).read_bytes())
        files = {name: digest for name, digest in results["files"].items() if Path(name).name == name != ".."}
        return {"id": results["id"], "files": files}
    return {}


def _digest(path: Path) -> str:
    digest = xxh3_128()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
