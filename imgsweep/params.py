"""Parameters of features and models, declared as data."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from imgsweep.errors import InputError

Params = dict[str, Any]  # JSON values by key


@dataclass(frozen=True, kw_only=True)
class Param:
    """What one key accepts: a value of `kind` within the bounds, or one of `words`."""

    default: Any = None  # None: chosen from the data, or not used
    kind: type[int] | type[float] | type[bool] | type[str] | None = None
    words: tuple[str, ...] = ()
    low: float = 0
    high: float = 1e30
    above_low: bool = False  # the lower bound itself is not allowed

    def parse(self, key: str, text: str) -> Any:
        if text.lower() in self.words:
            return text.lower()
        if self.kind is str and text:
            return text
        if self.kind is bool and text.lower() in ("true", "false"):
            return text.lower() == "true"
        if self.kind in (int, float):
            try:
                number = float(text)
            except ValueError:
                number = math.nan
            in_range = self.low <= number <= self.high and not (self.above_low and number == self.low)
            if in_range and number.is_integer() and abs(number) < 2**53:
                return int(number)  # 1 and 1.0 are one value, and so one key in the store
            if in_range and self.kind is float:
                return number
        raise InputError(f"{key}={text!r} is not allowed: {key} must be {self.describe()}")

    def describe(self) -> str:
        options = list(self.words)
        if self.kind is bool:
            options += ["true", "false"]
        elif self.kind is str:
            options.append("some text")
        elif self.kind:
            noun = "a whole number" if self.kind is int else "a number"
            options.append(f"{noun} {'above' if self.above_low else 'from'} {self.low:g} up to {self.high:g}")
        return " or ".join(options)


class AnyValue(Param):
    """A key of other people's code, which does its own checking. To that code, 1 and 1.0 may be different values."""

    def parse(self, key: str, text: str) -> Any:
        if not text:
            raise InputError(f"{key}= needs a value")
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
        for kind in (int, float):
            with suppress(ValueError, OverflowError):
                if math.isfinite(number := kind(text)):
                    return number
        return text


def python_value(value: Any) -> Any:
    """What `AnyValue` leaves as text, as JSON or a SPEC cannot hold it: none, and tuples such as 64x32."""
    if isinstance(value, str) and re.fullmatch(r"\d+(x\d+)+", value):
        return tuple(map(int, value.split("x")))
    return None if isinstance(value, str) and value.lower() == "none" else value


def with_defaults(declared: Mapping[str, Param], given: Params) -> Params:
    return {key: given.get(key, param.default) for key, param in declared.items()}


def checked(declared: Mapping[str, Param], given: Params) -> Params:
    """Values from a program or a file, held to the same rules as typed ones."""
    return with_defaults(declared, {key: declared[key].parse(key, str(value)) for key, value in given.items()})
