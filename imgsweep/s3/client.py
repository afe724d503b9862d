"""Botocore finds the address and the credentials as AWS's own tools do. Obstore asks, for a tenth of the CPU time."""

import os
import threading
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

CONNECT_SECONDS = 4
CREDENTIALS_LIFE = timedelta(minutes=10)  # botocore renews those that have less than this left

_finding = threading.Lock()  # or each of many threads would load botocore's tables


def client(bucket: str, seconds: float) -> Any:
    """It tries once, and allows so long for an answer."""
    with _finding:
        return _client(bucket, seconds)


def forget_login() -> None:
    """So that a notebook can correct its variables and try again."""
    _client.cache_clear()
    _login.cache_clear()


@cache
def _client(bucket: str, seconds: float) -> Any:
    from obstore.store import S3Store

    options: Any = {
        "allow_http": True,
        "connect_timeout": timedelta(seconds=CONNECT_SECONDS),
        "read_timeout": timedelta(seconds=seconds),
        "timeout": timedelta(days=1),  # of a whole transfer
    }
    if authorities := os.environ.get("AWS_CA_BUNDLE"):
        options["root_certificate"] = Path(authorities).read_bytes()
    once: Any = {"max_retries": 0}
    return S3Store(bucket, **_login(bucket), client_options=options, retry_config=once, disable_bulk_delete=True)


@cache
def _login(bucket: str) -> dict[str, Any]:
    from botocore.config import Config
    from botocore.exceptions import NoCredentialsError
    from botocore.session import get_session

    session = get_session()
    if not (credentials := session.get_credentials()):
        raise NoCredentialsError

    def current() -> dict[str, Any]:
        key, secret, token, *_ = credentials.get_frozen_credentials()
        expiry = datetime.now(UTC) + CREDENTIALS_LIFE
        return {"access_key_id": key, "secret_access_key": secret, "token": token, "expires_at": expiry}

    once = Config(connect_timeout=CONNECT_SECONDS, read_timeout=2 * CONNECT_SECONDS, retries={"total_max_attempts": 1})
    asker = session.create_client("s3", os.environ.get("AWS_REGION") or None, config=once)
    if asker.meta.endpoint_url.endswith(".amazonaws.com") and (region := _region_of(bucket, asker)):
        asker = session.create_client("s3", region)
    return {"endpoint": asker.meta.endpoint_url, "region": asker.meta.region_name, "credential_provider": current}


def _region_of(bucket: str, asker: Any) -> str | None:
    """Amazon names it even in a refusal. Obstore would not follow a redirect there."""
    from botocore.exceptions import ClientError

    try:
        answer = asker.head_bucket(Bucket=bucket)
    except ClientError as refusal:
        answer = refusal.response
    return answer["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region")
