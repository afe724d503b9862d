"""Names that resolve to code: imgsweep's own modules, each version to its own, and guests."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any, Generic, Literal, TypeVar, cast

from imgsweep.errors import GuestError, InputError

Code = TypeVar("Code")


@dataclass(frozen=True, eq=False)
class Guest:
    """A feature or a model from outside imgsweep."""

    kind: Literal["own", "plug-in", "library"]  # "own" is an object that a Python caller gave to `sweep`
    origin: str  # its package and release, or else a token. It goes into cache keys
    load: Callable[[], Any]


@dataclass(frozen=True)
class Registry(Generic[Code]):
    """New work uses a name's latest version. The earlier ones stay, for the models that users have stored.

    Iterating gives the built-in names alone, so no guest joins a search unasked.
    """

    noun: str
    modules: dict[str, dict[int, str]]  # by name and version
    adapter: str  # a module whose `adapted(name, source)` makes `Code` of a guest that is not `Code` already
    libraries: Mapping[str, Callable[[], Mapping[str, Guest]]] = field(default_factory=dict)  # by their names' prefix
    own: dict[str, Guest] = field(default_factory=dict)  # while a Python caller's sweep runs
    _loaded: dict[Guest, Code] = field(default_factory=dict)

    def __iter__(self) -> Iterator[str]:
        return iter(self.modules)

    def __len__(self) -> int:
        return len(self.modules)

    def __contains__(self, name: object) -> bool:
        return name in self.modules

    @property
    def plugins(self) -> Mapping[str, Guest]:
        """Listing them imports none."""
        return _entry_points(self.noun)

    def spelled(self, name: str) -> str | None:
        """The name as it is registered, whatever its case; None if it is not."""
        if name.lower() in self.modules:
            return name.lower()
        return next((known for known in self._guests(name) if known.lower() == name.lower()), None)

    def guest(self, name: str) -> Guest | None:
        """None for a built-in name. A name is only ever looked up, and never imported."""
        if name in self.modules:
            return None
        if guest := self._guests(name).get(name):
            return guest
        related = [known for known in self._guests(name) if "." in known]
        choices = related or [*self, *self.plugins, *(f"{prefix}.NAME" for prefix in self.libraries)]
        hint = "" if related else ", or install the plug-in that has it"
        raise InputError(f"there is no {self.noun} {name!r}; choose from {', '.join(choices)}{hint}")

    def has(self, name: str, version: int) -> bool:
        """Whether a saved model may name it."""
        if name in self.modules:
            return version in self.modules[name]
        return name in self.plugins and version == self.latest(name)

    def latest(self, name: str) -> int:
        return max(self.modules[name]) if name in self.modules else getattr(self.code(name), "VERSION", 1)

    def code(self, name: str, version: int | None = None) -> Code:
        if (guest := self.guest(name)) is None:
            return cast(Code, import_module(self.modules[name][version or self.latest(name)]))
        if guest not in self._loaded:
            try:
                source = guest.load()
            except Exception as error:  # other people's code can raise anything
                raise GuestError(f"the {self.noun} {name!r} cannot be loaded ({error!r})") from error
            is_code = hasattr(source, "PARAMS")
            self._loaded[guest] = source if is_code else import_module(self.adapter).adapted(name, source)
        return self._loaded[guest]

    def forget(self, name: str) -> None:
        self._loaded.pop(self.own.pop(name), None)

    def _guests(self, name: str) -> Mapping[str, Guest]:
        library = self.libraries.get(name.partition(".")[0].lower())
        return library() if library else {**self.plugins, **self.own}


def plugins_among(guests: Mapping[str, Guest]) -> list[str]:
    """As workers name them."""
    return [f"{name} ({guest.origin})" for name, guest in guests.items() if guest.kind == "plug-in"]


def installed_plugins() -> list[str]:
    return [name for noun in ("feature", "model") for name in plugins_among(_entry_points(noun))]


@cache
def _entry_points(noun: str) -> dict[str, Guest]:
    from importlib.metadata import entry_points

    return {
        point.name.lower(): Guest("plug-in", f"{point.dist.name} {point.dist.version}", point.load)
        for point in entry_points(group=f"imgsweep.{noun}s")
        if point.dist
    }
