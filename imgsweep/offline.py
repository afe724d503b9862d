"""`--offline`, for code that no argument reaches: it is in the environment, of a run's own processes too."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

VARIABLE = "IMGSWEEP_OFFLINE"


def is_offline() -> bool:
    return os.environ.get(VARIABLE) == "1"


@contextmanager
def kept_offline(wanted: bool) -> Iterator[None]:
    if not wanted or is_offline():
        yield
        return
    os.environ[VARIABLE] = "1"
    try:
        yield
    finally:
        os.environ.pop(VARIABLE, None)
