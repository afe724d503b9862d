"""Each brings a model file's manifest and arrays from one format to the next. The answers stay the same."""

from collections.abc import Callable

from imgsweep.matrix import Arrays
from imgsweep.params import Params


def _into_stages(manifest: Params, arrays: Arrays) -> tuple[Params, Arrays]:
    """Format 1 had a key or a folder for each part of the pipeline."""

    def folder(name: str) -> Arrays:
        return {member.partition("/")[2]: array for member, array in arrays.items() if member.startswith(f"{name}/")}

    stages: list[tuple[str, int, Params, Arrays]] = [
        ("decode", 1, {"channels": []}, {}),
        ("levels", 1, {"range": manifest["scale"]}, {}),
        *((one["name"], one["version"], one["params"], {}) for one in manifest["extractors"]),
        ("join", 1, {"weights": manifest["weights"]}, {}),
    ]
    if folder("projection"):
        stages.append(("project", 1, {}, folder("projection")))
    stages.append((manifest["family"], 1, manifest["params"], _with_codes(folder("state"))))
    if "calibration" in arrays:
        stages.append(("confidence", 1, {}, {"curve": arrays["calibration"]}))
    listed = [{"name": name, "version": version, "params": params} for name, version, params, _ in stages]
    moved = {f"{place}/{name}": array for place, stage in enumerate(stages) for name, array in stage[3].items()}
    return manifest | {"stages": listed}, moved


def _with_codes(state: Arrays) -> Arrays:
    """A large `knn` kept its sketches as floats, each followed by its squared length."""
    if "sketches" not in state:
        return state
    from imgsweep.classifiers.knn.sketches import encode

    kept = {name: array for name, array in state.items() if name != "sketches"}
    return {**kept, **encode(state["sketches"][:, :-1])}


MIGRATIONS: dict[int, Callable[[Params, Arrays], tuple[Params, Arrays]]] = {1: _into_stages}
