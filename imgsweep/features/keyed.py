"""Lets `lru_cache` take an argument that cannot be hashed."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Keyed(Generic[T]):
    """Two are equal if their keys are."""

    key: Hashable
    value: T = field(compare=False)
