"""What a run is asked to do, and where. Flags and sweep.toml both end here."""

import os
import re
import tomllib
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from imgsweep.errors import InputError
from imgsweep.names import printable
from imgsweep.params import Params
from imgsweep.s3 import checked_url, is_url

FORMAT = 1
DEFAULT_STORE = ".imgsweep"
LOCAL_BROKER = "redis://localhost"
NAMED_DATA = ("digits", "mnist", "olivetti")

Texts = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
PathText = Annotated[str, BeforeValidator(lambda value: os.fspath(value) if isinstance(value, os.PathLike) else value)]
ClassName = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, Integral) else value)]


def _seconds(value: Any) -> Any:
    match = re.fullmatch(r"\s*(\d+\.?\d*)\s*(s|m|min|h|)\s*", value.lower()) if isinstance(value, str) else None
    if isinstance(value, str) and not match:
        raise ValueError("give a time such as 90s, 10m or 2h")
    return float(match[1]) * {"m": 60, "min": 60, "h": 3600}.get(match[2], 1) if match else value


Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0, le=1e7)]
Channels = Annotated[
    list[Annotated[int, Field(ge=1, le=256)]],
    BeforeValidator(lambda value: str(value).split(",") if isinstance(value, str | int) else value),
]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class Grid(Options):
    """Features crossed with models. Either one left empty is chosen from the data."""

    features: Texts = Field(default_factory=list)
    models: Texts = Field(default_factory=list)
    dropped: bool = False  # a search passed these over: they are listed, and not run


class Source(Options):
    """Which labelled images."""

    data: PathText
    include: Texts = Field(default_factory=list)
    exclude: Texts = Field(default_factory=list)
    group: str | None = None
    label: str | None = None
    label_column: str | None = None
    image_column: str | None = None

    @model_validator(mode="after")
    def _check_url(self) -> Self:
        """Before anything repeats it, as it may hold a secret."""
        if is_url(self.data):
            checked_url(self.data, "DATA")
        return self


class Settings(Source):
    """All that a sweep's results depend on."""

    channels: Channels = Field(default_factory=list)
    split: Literal["stable", "sklearn"] = "stable"
    resplit: bool = False
    test_size: float = Field(0.2, ge=0, lt=1)
    folds: int = Field(5, ge=0, le=100)
    seed: int = Field(0, ge=0, lt=2**32)
    stratify: bool = True
    metric: Literal["balanced_accuracy", "accuracy", "macro_f1", "mcc"] = "balanced_accuracy"
    normal: ClassName | None = None
    max_miss: float | None = Field(None, gt=0, lt=1)
    grid: list[Grid] = Field(default_factory=lambda: [Grid()], min_length=1)

    @model_validator(mode="after")
    def _check_split(self) -> Self:
        if self.folds == 1:
            raise ValueError("--folds is 1; give 2 or more, or 0 for no cross-validation")
        if not (self.folds or self.test_size):
            raise ValueError("--folds 0 with --test-size 0 leaves nothing to score on; keep one of them")
        if self.split == "sklearn" and self.group:
            raise ValueError("--split sklearn takes each image on its own, so it cannot follow --group; drop one")
        if self.max_miss and self.normal is None:
            raise ValueError("--max-miss needs --normal, to name the class that is no defect")
        if self.normal is not None and not self.folds:
            raise ValueError("--normal chooses its threshold by cross-validation, so it cannot go with --folds 0")
        return self


class Resources(Options):
    """What the work may use. A combination's results do not depend on it; how far a search goes may."""

    jobs: int | None = Field(None, ge=1, le=1024)
    broker: str | None = None
    store: PathText = DEFAULT_STORE
    time_limit: float = Field(3600, gt=0, le=1e7)
    budget: Duration | None = None
    offline: bool = False
    quiet: bool = False


O = TypeVar("O", bound=Options)  # noqa: E741


def validated(kind: type[O], values: Params) -> O:
    try:
        return kind.model_validate(values)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        key = next((str(part) for part in reversed(error["loc"]) if isinstance(part, str)), "")
        if error["type"] == "missing":
            raise InputError("no images were named: give DATA, or `data` in the sweep.toml") from None
        if error["type"] == "extra_forbidden":
            known = (
                Grid.model_fields if len(error["loc"]) > 1 else [*Settings.model_fields, *Resources.model_fields, "out"]
            )
            where = " in a [[grid]] table (other settings go above the first one)" if len(error["loc"]) > 1 else ""
            raise InputError(f"there is no setting {key!r}{where}; choose from {', '.join(known)}") from None
        reason = error["msg"].removeprefix("Value error, ")
        if not key:
            raise InputError(reason) from None
        raise InputError(f"{key.replace('_', '-')} cannot be {error['input']!r}: {reason.lower()}") from None


def given(values: Params) -> Params:
    return {
        key: value
        for key, value in values.items()
        if value is not None and not (isinstance(value, list | tuple) and not value)
    }


def resources_from(flags: Params, file: Params | None = None) -> Resources:
    """Flags win over the file, and the file over the environment. `jobs` and `broker` are one choice."""
    environment = {key: os.environ.get(f"IMGSWEEP_{key.upper()}") or None for key in ("broker", "store")}
    values: Params = {}
    for layer in map(given, (environment, file or {}, flags)):
        if "jobs" in layer and "broker" in layer:
            raise InputError("give --jobs to work on this machine or --broker to work on a cluster, not both")
        if "jobs" in layer:
            values.pop("broker", None)
        values |= {key: value for key, value in layer.items() if key in Resources.model_fields}
    return validated(Resources, values)


def source_from(flags: Params) -> Source:
    return validated(Source, {key: value for key, value in given(flags).items() if key in Source.model_fields})


def sweep_options(flags: Params, config: str | os.PathLike[str] | None) -> tuple[Settings, Resources, Path | None]:
    """The settings, the resources and the run folder. `features` and `models` replace those of every table."""
    file, flags = read_config(Path(config)) if config else {}, given(flags)
    resources = resources_from(flags, file)
    values = {key: value for key, value in (file | flags).items() if key not in Resources.model_fields}
    out, tables = values.pop("out", None), values.pop("grid", None) or [{}]
    tables = [tables] if isinstance(tables, dict) else tables
    in_every_table = {key: values.pop(key) for key in Grid.model_fields if key in values}
    if isinstance(tables, list):
        tables = [table | in_every_table if isinstance(table, dict) else table for table in tables]
    if not isinstance(out, str | os.PathLike | None):
        raise InputError(f"out cannot be {out!r}: give a folder's name")
    return validated(Settings, {**values, "grid": tables}), resources, None if out is None else Path(out)


def read_config(path: Path) -> Params:
    """A key may be spelled as its flag is. Paths count from the file's own folder."""
    try:
        values = _respelled(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except ValueError as error:  # TOML's own, or Python's for a number of thousands of digits
        raise InputError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{path} has brackets nested too deeply") from None
    if values.pop("format", FORMAT) != FORMAT:
        raise InputError(f"{path} is not in format {FORMAT}; a newer imgsweep may read it")
    if "no_stratify" in values:
        values["stratify"] = not values.pop("no_stratify")
    for key in ("data", "out", "store"):
        value = values.get(key)
        if isinstance(value, str) and "\0" in value:
            raise InputError(f"{key} in {path} holds a NUL character, which no path may")
        if isinstance(value, str) and "://" not in value and not (key == "data" and _is_named(value, path.parent)):
            values[key] = str(path.parent / os.path.expanduser(value))  # noqa: PTH111 (Path's raises for an unknown user)
    return values


def _is_named(data: str, folder: Path) -> bool:
    return data in NAMED_DATA and not (folder / data).exists()


def _respelled(value: Any) -> Any:
    if isinstance(value, list):
        return [_respelled(item) for item in value]
    if not isinstance(value, dict):
        return value
    plural = {"feature": "features", "model": "models"}
    return {plural.get(key, key.replace("-", "_")): _respelled(item) for key, item in value.items()}


def portable(settings: Settings) -> Params:
    """The settings as JSON that means the same from any folder."""
    values, path = given(settings.model_dump()), Path(os.path.expanduser(settings.data))  # noqa: PTH111
    values["grid"] = [table.model_dump(exclude=set() if table.dropped else {"dropped"}) for table in settings.grid]
    return values | {"data": printable(str(path.absolute()))} if os.path.exists(path) else values  # noqa: PTH110


def to_toml(settings: Settings) -> str:
    import tomli_w

    values = portable(settings)
    tables = values.pop("grid")
    return "\n[[grid]]\n".join(map(tomli_w.dumps, [{"format": FORMAT, **values}, *tables]))


def arguments(source: Source) -> list[str]:
    """DATA, and the flags that give these settings."""
    values = source.model_dump(exclude_defaults=True)
    words = [values.pop("data")]
    for table in values.pop("grid", ()):
        values |= {"feature": table.get("features", []), "model": table.get("models", [])}
    if "channels" in values:
        values["channels"] = ",".join(map(str, values["channels"]))
    for key, value in values.items():
        flag = key.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            words += [
                word for each in (value if isinstance(value, list) else [value]) for word in (f"--{flag}", str(each))
            ]
    return words
