"""Numba's compilation, with a cache on disk that stays right when processes race or are killed."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from xxhash import xxh32_hexdigest


def compiled(variant: str = "", **options: Any) -> Callable[[Any], Any]:
    """Each variant of a function must always be called with the same types.

    Numba takes no lock, and writes a cache's index before the code that it lists. So the index could point at the code
    of other types or of an older source, unless those have files of their own. Files are named after the function.
    """

    def decorate(function: Any) -> Any:
        source = xxh32_hexdigest(numba.__version__.encode() + Path(inspect.getfile(function)).read_bytes())
        function.__qualname__ = f"{function.__name__}_{variant}{source}"
        dispatcher = numba.njit(nogil=True, **options)(function)
        with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
            dispatcher.enable_caching()
        return dispatcher

    return decorate


def start_numba() -> None:
    """Spares the first kernel the third of a second that Numba takes to set itself up."""
    numba.njit(lambda: None)()
