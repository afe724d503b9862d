"""The decoding libraries' global settings, changed only while an image is being decoded.

The program that imports imgsweep may use those libraries too, and keeps its own limits and warnings.
"""

import logging
import threading
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from types import ModuleType
from typing import Any

from PIL import PngImagePlugin

_SILENCE = logging.NullHandler()  # without a handler, logging prints to stderr


class _Shared:
    """A `with` block for many threads: the first to enter makes the changes, and the last to leave undoes them."""

    def __init__(self, change: Callable[[ExitStack], None]) -> None:
        self._change = change
        self._lock = threading.Lock()
        self._users = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                with ExitStack() as undo:
                    self._change(undo)
                    self._undo = undo.pop_all()
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()


def _set(undo: ExitStack, module: ModuleType, name: str, value: int) -> None:
    undo.callback(setattr, module, name, getattr(module, name))
    setattr(module, name, value)


@_Shared
def lenient(undo: ExitStack) -> None:
    """The libraries warn of damaged metadata, which does not matter here, and of sizes that our limits decide on."""
    undo.enter_context(warnings.catch_warnings())
    warnings.filterwarnings("ignore", module=r"(PIL|tifffile|pydicom|imgsweep\.reading)\b")
    for logger in map(logging.getLogger, ("PIL", "tifffile", "imagecodecs")):
        logger.addHandler(_SILENCE)
        undo.callback(logger.removeHandler, _SILENCE)
    _set(undo, PngImagePlugin, "MAX_TEXT_CHUNK", 16 << 20)  # editors leave more than Pillow's 1 MB of metadata


@_Shared
def one_thread(undo: ExitStack) -> None:
    """HEIF and its kin AVIF would each decode on every core."""
    from pi_heif import options
    from PIL import AvifImagePlugin

    _set(undo, AvifImagePlugin, "DEFAULT_MAX_THREADS", 1)
    _set(undo, options, "DECODE_THREADS", 1)


@_Shared
def quiet_opencv(undo: ExitStack) -> None:
    """It prints every TIFF tag that it does not know."""
    import cv2

    opencv: Any = getattr(cv2.utils, "logging", cv2)  # the latter in OpenCV 4, the last for some Macs
    undo.callback(opencv.setLogLevel, opencv.getLogLevel())
    opencv.setLogLevel(0)
