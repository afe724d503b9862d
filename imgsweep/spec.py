"""A SPEC is "name key=value key=v1,v2": a feature or a model, each comma list an axis of the grid."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from imgsweep.classifiers import FAMILIES, family
from imgsweep.errors import InputError
from imgsweep.features import FEATURES, feature
from imgsweep.params import Param, Params, with_defaults
from imgsweep.registry import Guest

MAX_COMBINATIONS = 100_000
TRANSFORMS = {"pca": Param(kind=int, low=1, high=4096), "scale": Param(default="none", words=("none", "standard"))}


@dataclass(frozen=True)
class Choice:
    """One point of a SPEC's grid: a name, and one value for each key that was given."""

    name: str
    given: Params

    @classmethod
    def from_json(cls, fields: Params) -> "Choice":
        return cls(fields["name"], {key: value for key, value in fields.items() if key != "name"})

    def to_json(self) -> Params:
        return {"name": self.name, **self.given}

    def __str__(self) -> str:
        return str(self.spec())

    def spec(self) -> "Spec":
        return Spec(self.name, {key: [value] for key, value in self.given.items()})


@dataclass(frozen=True)
class Spec:
    """A name, and the values to try for each key that was given."""

    name: str
    axes: Mapping[str, Sequence[Any]]

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes.values()))

    def choices(self) -> list[Choice]:
        return [Choice(self.name, dict(zip(self.axes, point, strict=True))) for point in product(*self.axes.values())]

    def with_axis(self, key: str, values: Sequence[Any]) -> "Spec":
        """For a model. The values become what they would be if they had been typed."""
        declared = family(self.name).PARAMS[key]
        return Spec(self.name, {**self.axes, key: [declared.parse(key, str(value)) for value in values]})

    def __str__(self) -> str:
        return " ".join([self.name, *(f"{key}={','.join(map(_word, values))}" for key, values in self.axes.items())])


def parse_models(spec: str) -> Spec:
    name, axes = split_spec(spec)
    name = FAMILIES.spelled(name) or name
    return _typed(name, axes, family(name).PARAMS)


def parse_features(spec: str) -> Spec:
    name, axes = split_spec(spec)
    name = name.lower()
    names = name.split("+")
    if len(set(names)) < len(names):
        raise InputError(f"{name!r} joins a feature to itself")
    declared = {_key(name, part, key): param for part in names for key, param in feature(part).PARAMS.items()}
    return _typed(name, axes, {**declared, **TRANSFORMS})


def one_feature(spec: str) -> Choice:
    """Of a SPEC that gives each key one value."""
    [choice] = parse_features(spec).choices()
    return choice


def model_params(choice: Choice) -> Params:
    return with_defaults(family(choice.name).PARAMS, choice.given)


def feature_parts(choice: Choice) -> list[tuple[str, Params]]:
    """The features that are joined, each with all its keys."""
    return [
        (
            part,
            {key: choice.given.get(_key(choice.name, part, key), p.default) for key, p in feature(part).PARAMS.items()},
        )
        for part in choice.name.split("+")
    ]


def guests(features: Iterable[Choice], models: Iterable[Choice | Spec]) -> dict[str, Guest]:
    """By name, those among them that are not built in."""
    found = {part: FEATURES.guest(part) for choice in features for part in choice.name.split("+")}
    found |= {model.name: FAMILIES.guest(model.name) for model in models}
    return {name: guest for name, guest in found.items() if guest}


def joined(*features: Choice) -> Choice:
    """One feature made of these, none of which may be scaled or projected."""
    given: Params = {}
    for one in features:
        given |= {key if "+" in one.name else f"{one.name}.{key}": value for key, value in one.given.items()}
    return Choice("+".join(one.name for one in features), given)


def check_grid_size(count: int) -> None:
    if count > MAX_COMBINATIONS:
        raise InputError(
            f"the grid has {count:,} combinations and the limit is {MAX_COMBINATIONS:,}: list fewer values"
        )


def _key(name: str, part: str, key: str) -> str:
    return key if name == part else f"{part}.{key}"


def split_spec(spec: str) -> tuple[str, dict[str, list[str]]]:
    """A value runs to the next key, so it may hold spaces, as a folder's name does."""
    name, *rest = re.split(r"(?<!\S)([\w.]+)\s*=", spec)
    if not re.fullmatch(r"[\w.]+(\s*\+\s*\w+)*", name.strip()):
        raise InputError(f"cannot read {spec!r}: write a name and then its keys, as in 'knn k=1,3 weights=distance'")
    keys, values = rest[::2], rest[1::2]
    if len(set(keys)) < len(keys):
        raise InputError(f"{spec!r} gives a key twice: list its values once, with commas between them")
    axes = {key: [word.strip() for word in text.strip().split(",")] for key, text in zip(keys, values, strict=True)}
    return "".join(name.split()), axes


def _word(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _typed(name: str, axes: dict[str, list[str]], declared: Mapping[str, Param]) -> Spec:
    for key in axes:
        if key not in declared:
            raise InputError(f"{name} has no key {key!r}; its keys are {', '.join(declared) or 'none'}")
    values = {key: [declared[key].parse(key, word) for word in words] for key, words in axes.items()}
    spec = Spec(name, {key: list({repr(value): value for value in own}.values()) for key, own in values.items()})
    check_grid_size(spec.size)
    return spec
