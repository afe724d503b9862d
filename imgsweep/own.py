"""The functions and estimators that a Python caller gives in place of SPECs."""

import pickle
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from typing import Any

from imgsweep.classifiers import FAMILIES
from imgsweep.errors import InputError
from imgsweep.features import FEATURES
from imgsweep.registry import Guest, Registry
from imgsweep.spec import split_spec

REGISTRIES: tuple[Registry, ...] = (FEATURES, FAMILIES)


@dataclass(frozen=True)
class Named:
    specs: list[str]
    objects: dict[str, Any]  # by the names that the SPECs use


def named(registry: Registry, given: Any) -> Named:
    """`given` is a SPEC, an object, a dict from SPECs to objects, or a list of these."""
    specs: list[str] = []
    objects: dict[str, Any] = {}
    for item in given if isinstance(given, list | tuple) else [] if given is None else [given]:
        if isinstance(item, str):
            specs.append(item)
            continue
        pairs = item if isinstance(item, Mapping) else {_free_name(registry, item, objects): item}
        for spec, source in pairs.items():
            name = _new_name(registry, spec, objects, source)
            objects[name] = source
            specs.append(spec)
    return Named(specs, objects)


@contextmanager
def hosting(registry: Registry, objects: Mapping[str, Any]) -> Iterator[None]:
    """Registers copies of the objects as they are now.

    Nothing tells for sure that a function is unchanged: it may call others, or read a file. So each gets a new origin
    every time, and nothing that was computed with an earlier one is used.
    """
    guests = {
        name: Guest("own", uuid.uuid4().hex, partial(pickle.loads, _pickled(name, source)))
        for name, source in objects.items()
    }
    registry.own.update(guests)
    try:
        yield
    finally:
        for name in guests:
            registry.forget(name)


def hosted() -> dict[str, dict[str, Guest]]:
    """For the processes that this one starts, which pass it to `take_over`. It never goes to a store or a broker."""
    return {registry.noun: dict(registry.own) for registry in REGISTRIES}


def take_over(guests: Mapping[str, dict[str, Guest]]) -> None:
    for registry in REGISTRIES:
        registry.own.update(guests.get(registry.noun, {}))


def _pickled(name: str, source: Any) -> bytes:
    import cloudpickle  # unlike pickle, it takes lambdas, and whatever a notebook or a script defines

    try:
        return cloudpickle.dumps(source)
    except Exception as error:  # each object has its own way to refuse
        raise InputError(
            f"{name!r} cannot be sent to the processes that do the work ({error}); "
            "make what it needs inside it, or move it to a module"
        ) from error


def _free_name(registry: Registry, source: Any, taken: Mapping[str, Any]) -> str:
    """Its own name, with a number if that is in use."""
    inner = source.func if isinstance(source, partial) else source
    name = re.sub(r"\W", "", getattr(inner, "__name__", type(inner).__name__))
    candidates = chain([name], (f"{name}_{number}" for number in count(2)))
    lowered = {known.lower() for known in taken}
    return next(one for one in candidates if not registry.spelled(one) and one.lower() not in lowered)


def _new_name(registry: Registry, spec: str, taken: Mapping[str, Any], source: Any) -> str:
    """The one name in the SPEC that stands for nothing else."""
    others = {known.lower() for known, one in taken.items() if one is not source}
    parts = split_spec(str(spec))[0].split("+")
    new = [part for part in parts if not registry.spelled(part) and part.lower() not in others]
    if len(new) != 1 or "." in new[0]:
        raise InputError(f"{spec!r} must hold one new name, of letters and digits, for your {registry.noun}")
    return new[0].lower() if registry is FEATURES else new[0]
