"""model.imgsweep is a zip of manifest.json and .npy arrays. It holds no pickle, so loading it runs no code."""

import io
import json
import os
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import BinaryIO

import numpy as np

from imgsweep import __version__
from imgsweep.classifiers import FAMILIES, family
from imgsweep.errors import InputError
from imgsweep.features import FEATURES, feature
from imgsweep.params import checked
from imgsweep.pca import Projection
from imgsweep.pipeline.extraction import Extractor
from imgsweep.pipeline.model import Model

FORMAT = 1
MAX_EXPANSION = 1 << 30  # bytes beyond the file's own size; imgsweep writes its models uncompressed


def save(model: Model, path: Path) -> None:
    manifest = {
        "format": FORMAT,
        "imgsweep": __version__,
        **{name: getattr(model, name) for name in ("description", "classes", "scale", "weights", "family", "params")},
        "extractors": [asdict(extractor) for extractor in model.extractors],
    }
    arrays = {f"state/{name}": array for name, array in model.state.items()}
    if model.projection:
        arrays |= {f"projection/{name}": array for name, array in model.projection.arrays().items()}
    if model.calibration is not None:
        arrays["calibration"] = model.calibration
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo("manifest.json"), json.dumps(manifest, indent=2))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str]) -> Model:
    """Open a model.imgsweep, or the one in a run folder."""
    try:
        with locate(path).open("rb") as file:
            return read_model(file, name=str(path))
    except OSError as error:
        raise InputError(f"cannot open the model {locate(path)}: {error.strerror}") from error


def locate(path: str | os.PathLike[str]) -> Path:
    return Path(path) / "model.imgsweep" if Path(path).is_dir() else Path(path)


def read_model(file: BinaryIO, *, name: str) -> Model:
    try:
        size = file.seek(0, io.SEEK_END)
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > size + MAX_EXPANSION:
                raise InputError(f"{name} would unpack to over {MAX_EXPANSION >> 30} GB more than its size")
            manifest = json.loads(archive.read("manifest.json"))
            _check_readable(manifest, name)
            members = (member for member in archive.namelist() if member.endswith(".npy"))
            arrays = {member[:-4]: np.load(archive.open(member), allow_pickle=False) for member in members}
        groups: dict[str, dict[str, np.ndarray]] = {"state": {}, "projection": {}, "": {}}
        for member, array in arrays.items():
            group, _, array_name = member.rpartition("/")
            groups[group][array_name] = array
        return Model(
            **{key: manifest[key] for key in ("description", "classes", "scale", "weights", "family")},
            params=checked(family(manifest["family"]).PARAMS, manifest["params"]),
            extractors=[Extractor(**fields) for fields in manifest["extractors"]],
            projection=Projection(**groups["projection"]) if groups["projection"] else None,
            state=groups["state"],
            calibration=arrays.get("calibration"),
        )
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged zip, manifest or array can raise nearly anything
        raise InputError(f"{name} is damaged or is not an imgsweep model ({type(error).__name__}: {error})") from error


def _check_readable(manifest: dict, name: str) -> None:
    if (
        manifest["format"] > FORMAT
        or manifest["family"] not in FAMILIES
        or any(e["name"] not in FEATURES or e["version"] > feature(e["name"]).VERSION for e in manifest["extractors"])
    ):
        raise InputError(
            f"{name} needs a newer imgsweep: it was saved by {manifest.get('imgsweep')} in format "
            f"{manifest['format']}, and this is {__version__}, which reads format {FORMAT}"
        )
