"""s3://BUCKET/KEY."""

import re
from importlib.util import find_spec

from imgsweep.errors import InputError

SCHEME = "s3://"
_URL = re.compile(r"s3://\w[\w.-]*(/[^/?*\x00-\x1f]+)*")
_LOGIN = re.compile(r"://[^/]*:.*@")


def is_url(place: object) -> bool:
    """Of any kind, so that one which is not S3's can be refused as such."""
    return isinstance(place, str) and bool(re.match(r"[A-Za-z][\w+]+://", place))


def checked_url(url: str, role: str) -> str:
    """Without its last slash. `role` names what the user gave it as; the URL is not repeated: it may hold a secret."""
    url = url.rstrip("/")
    if not _URL.fullmatch(url) or _LOGIN.search(url) or has_dots(url):
        raise InputError(
            f"{role} takes a path or s3://BUCKET/PREFIX; credentials go in AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, and another provider's address in AWS_ENDPOINT_URL"
        )
    if not (find_spec("obstore") and find_spec("botocore")):
        raise InputError("S3 needs obstore and botocore: in imgsweep's folder, pip install '.[s3]'")
    return url


def has_dots(url: str) -> bool:
    """Some servers take `..` for a step up, after either slash."""
    return not {".", ".."}.isdisjoint(url.replace("\\", "/").split("/"))


def bucket_and_key(url: str) -> tuple[str, str]:
    bucket, _, key = url.removeprefix(SCHEME).partition("/")
    return bucket, key
