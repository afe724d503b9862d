"""model.imgsweep is a zip of manifest.json and .npy arrays. It holds no pickle, so loading it runs no code."""

import io
import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np

from imgsweep import __version__
from imgsweep.classifiers import FAMILIES
from imgsweep.decisions.calibration import Calibration
from imgsweep.decisions.frames import FrameCheck
from imgsweep.decisions.glance import Glance
from imgsweep.decisions.memory import Memory
from imgsweep.decisions.novelty import Novelty
from imgsweep.errors import GuestError, InputError
from imgsweep.features import FEATURES, Feature
from imgsweep.matrix import Arrays, Matrix, ShardWriter
from imgsweep.params import Params, checked
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.extraction import Extractor, OwnExtractor
from imgsweep.pipeline.levels import Levels
from imgsweep.pipeline.migrations import MIGRATIONS
from imgsweep.pipeline.model import Model
from imgsweep.pipeline.ready import Unmapped
from imgsweep.pipeline.registry import stage_class
from imgsweep.pipeline.rows import Classifier
from imgsweep.pipeline.stage import Stage
from imgsweep.reading.limits import MAX_BANDS

FORMAT = 2
MAX_EXPANSION = 1 << 30  # bytes beyond the file's own size; imgsweep writes its models uncompressed
_MOST_COLUMNS = 1024**2 * MAX_BANDS  # the largest `pixels`


class _TooNew(Exception):
    """Its message names the part of the model that this release lacks."""


def save(model: Model, path: Path) -> None:
    manifest = {
        "format": FORMAT,
        "imgsweep": __version__,
        "description": model.description,
        "classes": model.classes,
        "stages": [stage.to_json() for stage in model.stages],
    }
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo("manifest.json"), json.dumps(manifest, indent=2))
        for place, stage in enumerate(model.stages):
            for name, array in stage.arrays.items():
                with archive.open(zipfile.ZipInfo(f"{place}/{name}.npy"), "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


def load(path: str | os.PathLike[str], functions: Mapping[str, Any] | None = None) -> Model:
    """Open a model.imgsweep, or the one in a run folder."""
    try:
        with locate(path).open("rb") as file:
            return read_model(file, name=str(path), functions=functions)
    except OSError as error:
        raise InputError(f"cannot open the model {locate(path)}: {error.strerror}") from error


def locate(path: str | os.PathLike[str]) -> Path:
    return Path(path) / "model.imgsweep" if Path(path).is_dir() else Path(path)


def read_model(file: BinaryIO, *, name: str, functions: Mapping[str, Any] | None = None) -> Model:
    """A model that this returns has been tried, so an error in a later prediction is not the file's."""
    try:
        manifest, arrays = _unzip(file)
        for older in range(manifest["format"], FORMAT):
            manifest, arrays = MIGRATIONS[older](manifest, arrays)
        own = _outside_code(manifest, functions or {})
        stages = [_stage(fields, arrays, place, own) for place, fields in enumerate(manifest["stages"])]
        model = Model(description=manifest["description"], classes=manifest["classes"], stages=stages)
        _try_out(model)
        return model
    except _TooNew as lacking:
        raise InputError(f"{name} needs a newer imgsweep: this is {__version__}, which has no {lacking}") from None
    except GuestError as error:
        raise GuestError(f"{name} cannot be used: {error}") from error
    except MemoryError:
        raise
    except Exception as error:  # a damaged zip, manifest or array can raise nearly anything
        raise InputError(f"{name} is damaged or is not an imgsweep model ({type(error).__name__}: {error})") from error


def _unzip(file: BinaryIO) -> tuple[Params, Arrays]:
    size = file.seek(0, io.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > size + MAX_EXPANSION:
            raise ValueError(f"it would unpack to over {MAX_EXPANSION >> 30} GB more than its size")
        manifest = json.loads(archive.read("manifest.json"), parse_constant=_refuse)
        if manifest["format"] > FORMAT:
            raise _TooNew(f"format {manifest['format']}")
        members = (member for member in archive.namelist() if member.endswith(".npy"))
        return manifest, {member[:-4]: np.load(archive.open(member), allow_pickle=False) for member in members}


def _refuse(constant: str) -> None:
    raise ValueError(f"its manifest holds {constant}")


def _outside_code(manifest: Params, functions: Mapping[str, Any]) -> dict[str, Feature]:
    """The user's functions among the stages, as features. Refuses a model whose plug-ins or functions are missing."""
    description = manifest["description"]
    own: dict[str, Feature] = {}
    for name, version in ((fields["name"], fields["version"]) for fields in manifest["stages"]):
        if name in description.get("functions", ()):
            if name not in functions:
                raise GuestError(
                    f"it needs your function {name!r}. Open it from Python, with "
                    f"imgsweep.load(path, features={{{name!r}: function}})"
                )
            from imgsweep.features.function import adapted

            own[name] = cast(Feature, adapted(name, functions[name]))
        elif (origin := description.get("plugins", {}).get(name)) and not stage_class(name, version):
            raise GuestError(f"it needs version {version} of the plug-in {name!r}; install {origin}, which made it")
    return own


def _stage(fields: Params, arrays: Arrays, place: int, functions: Mapping[str, Feature]) -> Stage:
    name, version = fields["name"], fields["version"]
    if name in functions:
        return OwnExtractor(name, version, fields["params"], own=functions[name])
    if (kind := stage_class(name, version)) is None:
        raise _TooNew(f"version {version} of {name!r}")
    own = {member.partition("/")[2]: array for member, array in arrays.items() if member.startswith(f"{place}/")}
    for member, array in own.items():
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ValueError(f"{name}'s {member} holds NaN or infinity")
    params = fields["params"]
    if kind is Classifier:
        given = {key: value for key, value in params.items() if value is not None or name in FAMILIES}
        params = checked(FAMILIES.code(name, version).PARAMS, given)
    return kind(name, version, params, own)


def _try_out(model: Model) -> None:
    """Takes a blank image through the stages. A network or a guest is passed over, with a blank row."""
    if len(model.classes) < 2 or not all(isinstance(name, str) for name in model.classes):
        raise ValueError("its classes are not two or more names")
    if not model.every(Extractor):
        raise ValueError("it has no features")
    repr(model)
    _check_sizes(model)
    _check_indices(model)
    levels = model.only(Levels)
    blank = np.zeros((1, 8, 8, levels.params.get("bands") or 1), np.float32)
    model.only(Decoder).chosen_bands(blank)
    pixels, _ = levels.apply(blank)
    features = []
    for extractor in model.every(Extractor):
        writer = ShardWriter(sparse=extractor.code.SPARSE)
        if hasattr(extractor.code, "check"):
            extractor.code.check(extractor.params)
        is_tried = extractor.name in FEATURES and not extractor.cost and not isinstance(levels, Unmapped)
        writer.add(extractor.apply(pixels) if is_tried else np.zeros((1, extractor.width), np.float32))
        features.append(writer.shard())
    for glance in model.every(Glance):
        glance.of_pixels(pixels)
    _try_decisions(model, model.joined(features, 1))


def _try_decisions(model: Model, x: Matrix) -> None:
    decided = model.decide(x, np.zeros(1, bool), probabilities=model.has_probabilities)
    if decided.probabilities is not None and decided.probabilities.shape != (1, len(model.classes)):
        raise ValueError("its probabilities do not match its classes")
    for calibration in model.every(Calibration):
        if len(calibration.arrays["offsets"]) != len(model.classes):
            raise ValueError("its calibration does not match its classes")
    for novelty in model.every(Novelty):
        novelty.apply(x)
    for check in model.every(FrameCheck):
        check.apply(np.zeros((1, 2)))
    for memory in model.every(Memory):
        memory.apply(np.zeros(1, np.uint64))


def _check_sizes(model: Model) -> None:
    """Before memory is spent on them."""
    if (model.only(Levels).params.get("bands") or 1) > MAX_BANDS:
        raise ValueError("it has too many bands")
    for extractor in (*model.every(Extractor), *(glance.extractor for glance in model.every(Glance))):
        limits = {key: param.high for key, param in extractor.code.PARAMS.items() if param.kind is int}
        too_high = any((extractor.params.get(key) or 0) > high for key, high in limits.items())
        if too_high or extractor.width > _MOST_COLUMNS:
            raise ValueError(f"its {extractor.name} is larger than any that can be asked for")


def _check_indices(model: Model) -> None:
    """A blank image would try only a few of these."""
    channels = model.only(Decoder).params["channels"]
    if not isinstance(channels, list) or not all(isinstance(band, int) and band > 0 for band in channels):
        raise ValueError("its channels are not a list of bands")
    classifier = model.only(Classifier)
    arrays = classifier.arrays if classifier.name in FAMILIES else {}
    labels = arrays.get("labels", np.arange(0))
    if ((labels < 0) | (labels >= len(model.classes))).any():
        raise ValueError("it has labels that are no class")
    if "rows" in arrays and not np.array_equal(np.sort(arrays["rows"]), np.arange(len(labels))):
        raise ValueError("its neighbours do not match their labels")
