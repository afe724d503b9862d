"""The library: images in, arrays out. `sweep` and `load` are its two doors."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from imgsweep.pipeline.model import Model
    from imgsweep_orchestrator.api import Sweep

__version__ = "0.2.0"

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # or ONNX Runtime reports to its makers, even with --offline


class _Estimator(Protocol):
    def fit(self, X: Any, y: Any, /) -> Any: ...


class _Table(Protocol):
    @property
    def columns(self) -> Any: ...


_Function = Callable[..., Any]
_Feature = str | _Function | Mapping[str, _Function]
_Model = str | _Estimator | Mapping[str, _Estimator]


def load(path: str | os.PathLike[str], features: _Feature | Sequence[_Feature] = ()) -> "Model":
    """Open a saved model: `load("model.imgsweep").predict(paths_or_arrays)`.

    If it was trained on functions of your own, give them as `features`, just as to `sweep`.
    """
    from imgsweep.features import FEATURES  # importing the package must not load NumPy: its threads are limited first
    from imgsweep.own import named
    from imgsweep.pipeline import model_file

    return model_file.load(path, named(FEATURES, features).objects)


def sweep(
    data: str | os.PathLike[str] | tuple[Any, Any] | tuple[Any, Any, Any] | _Table | None = None,
    features: _Feature | Sequence[_Feature] = (),
    models: _Model | Sequence[_Model] = (),
    *,
    config: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    split: str | None = None,
    resplit: bool | None = None,
    test_size: float | None = None,
    folds: int | None = None,
    seed: int | None = None,
    stratify: bool | None = None,
    metric: str | None = None,
    include: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    group: str | None = None,
    label: str | None = None,
    label_column: str | None = None,
    image_column: str | None = None,
    channels: str | Sequence[int] = (),
    normal: str | None = None,
    max_miss: float | None = None,
    budget: str | float | None = None,
    offline: bool | None = None,
    jobs: int | None = None,
    broker: str | None = None,
    store: str | os.PathLike[str] | None = None,
    time_limit: float | None = None,
    quiet: bool | None = None,
) -> "Sweep":
    """Run a sweep, write its folder, and return what results.json holds, with the folder's path under "folder".

    `data` is what `imgsweep run` takes, a tuple (images, labels) or (images, labels, groups), or a table. A feature is
    a SPEC or a function of an image, and a model a SPEC or an estimator; a dict gives such objects names. The other
    arguments are the command's flags, and None stands for one left out. Bad input raises `imgsweep.errors.InputError`.
    """
    flags = dict(locals())
    from imgsweep_orchestrator import api  # late, so that `imgsweep --help` is quick

    return api.sweep(flags)
