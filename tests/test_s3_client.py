"""Where the client sends its requests. Amazon's answers are played inside botocore, so nothing leaves the process."""

from types import SimpleNamespace

import pytest

from imgsweep.s3 import client

awsrequest = pytest.importorskip("botocore.awsrequest")


@pytest.fixture
def amazon(monkeypatch, tmp_path):
    """Holds one bucket, in eu-west-1. Gives the URLs that were asked for, and the status to answer with there."""
    import botocore.session

    played, session = SimpleNamespace(asked=[], status=200), botocore.session.get_session()

    def answer(request, **_):
        played.asked.append(request.url)
        status = played.status if "eu-west-1" in request.url else 301
        body = SimpleNamespace(stream=lambda: [b""])
        return awsrequest.AWSResponse(request.url, status, {"x-amz-bucket-region": "eu-west-1"}, body)

    session.register("before-send", answer)
    session.set_credentials("key", "secret")
    monkeypatch.setattr(botocore.session, "get_session", lambda: session)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "none"))
    for name in ("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL", "AWS_PROFILE", "AWS_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)
    client.forget_login()
    yield played
    client.forget_login()


@pytest.mark.parametrize("status", [200, 403])
def test_a_buckets_region_need_not_be_given(amazon, status):
    amazon.status = status
    config = client.client("photos", 1).config
    assert (config["region"], config["endpoint"]) == ("eu-west-1", "https://s3.eu-west-1.amazonaws.com")


def test_another_server_is_not_asked_for_a_region(amazon, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:8333")
    assert client.client("photos", 1).config["endpoint"] == "http://127.0.0.1:8333" and not amazon.asked
