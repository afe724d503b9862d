"""The makers' checkpoints, fetched once into Hugging Face's cache."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread

import numpy as np
from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache
from safetensors.numpy import load_file

from imgsweep.errors import Unavailable

FILE = "model.safetensors"
PATIENCE_SECONDS = 4


@dataclass(frozen=True, kw_only=True)
class Release:
    repository: str
    revision: str
    sha256: str


RELEASES = {
    "small": Release(
        repository="facebook/dinov2-small",
        revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
        sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    ),
    "base": Release(
        repository="facebook/dinov2-base",
        revision="f9e44c814b77203eaa57a6bdbbd535f21ede1415",
        sha256="d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
    ),
}


def checkpoint(release: Release, *, offline: bool) -> dict[str, np.ndarray]:
    cached = try_to_load_from_cache(release.repository, FILE, revision=release.revision)
    if isinstance(cached, str):
        path = Path(cached)
    elif offline:
        raise Unavailable(f"the network {release.repository} has not been downloaded yet: run once without --offline")
    else:
        path = _download(release)
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != release.sha256:
            raise Unavailable(f"the network {release.repository} is damaged: delete {path.resolve()} and run again")
    return load_file(path)


def _download(release: Release) -> Path:
    try:
        reach(release)
        return Path(hf_hub_download(release.repository, FILE, revision=release.revision))
    except Exception as error:  # the hub's clients share no base class for their errors
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise Unavailable(f"the network {release.repository} cannot be fetched from Hugging Face: {cause}") from error


def reach(release: Release) -> None:
    """Raise unless the hub answers soon, since a download would go on trying for minutes.

    It is asked from a thread: the client's timeout does not cover looking up the name, and restarts at each address.
    """
    url = hf_hub_url(release.repository, FILE, revision=release.revision)
    outcome: SimpleQueue[Exception | None] = SimpleQueue()

    def ask() -> None:
        try:
            get_hf_file_metadata(url, timeout=2 * PATIENCE_SECONDS)
            outcome.put(None)
        except Exception as error:
            outcome.put(error)

    Thread(target=ask, daemon=True).start()
    try:
        failure = outcome.get(timeout=PATIENCE_SECONDS)
    except Empty:
        raise TimeoutError(f"no answer in {PATIENCE_SECONDS} s") from None
    if failure:
        raise failure
