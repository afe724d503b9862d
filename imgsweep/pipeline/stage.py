"""What every step from a file to an answer has in common."""

from dataclasses import dataclass, field
from typing import Self

from imgsweep.matrix import Arrays
from imgsweep.params import Params


@dataclass(frozen=True, eq=False)
class Stage:
    """A name and version, which resolve to code that never changes its numbers, and all that this code is told.

    Each kind of stage is a subclass with an `apply`, and with a `fit` if it learns from the training images.
    """

    name: str
    version: int
    params: Params = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict, repr=False)

    @classmethod
    def from_json(cls, fields: Params, arrays: Arrays | None = None) -> Self:
        return cls(fields["name"], fields["version"], fields["params"], arrays or {})

    def to_json(self) -> Params:
        """All but the arrays."""
        return {"name": self.name, "version": self.version, "params": self.params}
