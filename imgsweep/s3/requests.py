"""Repeats a request until S3 answers it, and says why S3 refuses one."""

import errno
import logging
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, TypeVar

from imgsweep.errors import InputError
from imgsweep.s3.client import client, forget_login
from imgsweep.s3.urls import SCHEME, bucket_and_key

log = logging.getLogger(__name__)
T = TypeVar("T")

ANSWER_SECONDS = 8  # for S3 to begin its answer; doubled each time that it passes
LONGEST_ANSWER_SECONDS = 1024
REMINDER_SECONDS = 60  # between two warnings of an outage, however many requests wait

# Obstore tells the status only in its message.
_STATUS = re.compile(r"non-2xx status code: ((\d+)[^:\n]*)")
_PASSING_STATUSES = ("429", "500", "502", "503", "504")
_NO_ANSWER = re.compile(r"HTTP error: |Server returned error response|endpoint URL")  # the last is botocore's
_TIMED_OUT = re.compile(r"kind: Timeout|TimedOut")

_next_warning = 0.0


class S3Error(InputError):
    """S3 refuses a request, or cannot be reached at a command's start."""

    def __init__(self, message: str, status: str = "") -> None:
        super().__init__(message)
        self.status = status


def ask(url: str, request: Callable[[Any, str], T], *, patient: bool = True, slowness: int = 1) -> T:
    """`request` is given a client and the key. A command's first request is not `patient`: its address may be wrong."""
    from botocore.exceptions import BotoCoreError
    from obstore.exceptions import BaseError

    bucket, key = bucket_and_key(url)
    seconds = ANSWER_SECONDS * slowness
    while True:
        try:
            return _interruptibly(partial(request, client(bucket, seconds), key))
        except FileNotFoundError:
            raise FileNotFoundError(errno.ENOENT, "no such object or bucket", url) from None
        except (BaseError, BotoCoreError, ValueError) as error:
            text = str(error)
        status = found[2] if (found := _STATUS.search(text)) else ""
        passes = status in _PASSING_STATUSES if status else _NO_ANSWER.search(text)
        if not (patient and passes):
            forget_login()
            raise S3Error(
                f"cannot use {url} ({_reason(text)}); check that its bucket exists and has room, and "
                "AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
                status,
            )
        _warn(bucket, _reason(text))
        if _TIMED_OUT.search(text):  # the line may only be slow
            seconds = min(2 * seconds, LONGEST_ANSWER_SECONDS)
        time.sleep(1)


def _reason(text: str) -> str:
    """Never the answer's body, in which S3 may repeat the credentials."""
    if status := _STATUS.search(text):
        return ", ".join([status[1], *re.findall(r"<Code>(\w+)</Code>", text)[:1]])
    return re.split(r"\n|: <", text)[0].rpartition(" - ")[2]


def _warn(bucket: str, reason: str) -> None:
    global _next_warning
    if time.monotonic() >= _next_warning:
        _next_warning = time.monotonic() + REMINDER_SECONDS
        log.warning("%s%s does not answer, so the work waits for it (%s)", SCHEME, bucket, reason)


def _interruptibly(call: Callable[[], T]) -> T:
    """Obstore is deaf to Ctrl-C while it waits, so the main thread leaves that to another."""
    if threading.current_thread() is not threading.main_thread():
        return call()
    answer: Future[T] = Future()

    def work() -> None:
        try:
            answer.set_result(call())
        except BaseException as error:
            answer.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    while not wait([answer], 0.5).done:  # on Windows, Ctrl-C does not end a wait
        pass
    return answer.result()
