"""Objects in S3, by URL. An outage is waited out; a missing object is a FileNotFoundError; all else is an S3Error."""

from imgsweep.s3.objects import Page, delete, describe, download, list_level, list_objects, read, side_by_side, upload
from imgsweep.s3.requests import S3Error
from imgsweep.s3.urls import SCHEME, bucket_and_key, checked_url, has_dots, is_url

__all__ = [
    "SCHEME",
    "Page",
    "S3Error",
    "bucket_and_key",
    "checked_url",
    "delete",
    "describe",
    "download",
    "has_dots",
    "is_url",
    "list_level",
    "list_objects",
    "read",
    "side_by_side",
    "upload",
]
