"""Names that resolve to modules, each version to its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import Generic, TypeVar, cast

from imgsweep.errors import InputError

Code = TypeVar("Code")


@dataclass(frozen=True)
class Registry(Generic[Code]):
    """New work uses a name's latest version. The earlier ones stay, for the models that users have stored."""

    noun: str
    modules: dict[str, dict[int, str]]  # by name and version

    def __iter__(self) -> Iterator[str]:
        return iter(self.modules)

    def __len__(self) -> int:
        return len(self.modules)

    def __contains__(self, name: object) -> bool:
        return name in self.modules

    def has(self, name: str, version: int) -> bool:
        return version in self.modules.get(name, ())

    def latest(self, name: str) -> int:
        if name not in self.modules:
            raise InputError(f"there is no {self.noun} {name!r}; choose from {', '.join(self)}")
        return max(self.modules[name])

    def code(self, name: str, version: int | None = None) -> Code:
        version = version or self.latest(name)
        return cast(Code, import_module(self.modules[name][version]))
