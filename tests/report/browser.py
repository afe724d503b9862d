"""Reports in a real Chromium. Import both fixtures to use `open_report`."""

import base64
import io
import os
import shutil

import numpy as np
import pytest
from PIL import Image

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-pings"]
NO_HOSTS = "--host-resolver-rules=MAP * ~NOTFOUND"


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium") and os.environ.get("CI") != "true":
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    assert shutil.which("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[*QUIET, NO_HOSTS])


@pytest.fixture
def open_report(browser):
    """Opens a folder's report. The test fails on any request, console error, alert or sideways overflow."""
    pages, troubles = [], []

    def opened(folder, *, phone=False, scheme="light"):
        path = folder / "report.html"
        assert path.stat().st_size < 10_000_000
        width = 360 if phone else 1200
        screen = {"viewport": {"width": width, "height": 800}, "is_mobile": phone, "has_touch": phone}
        page = browser.new_page(**screen, color_scheme=scheme, offline=True)
        pages.append(page)
        page.on(
            "request",
            lambda r: r.url == path.as_uri() or r.url.startswith(("data:", "blob:")) or troubles.append(r.url),
        )
        page.on("console", lambda message: message.type in ("error", "warning") and troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(str(error)))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.goto(path.as_uri())
        assert not troubles
        page.wait_for_selector("body[data-drawn]")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
        said = page.inner_text("main").replace("false alarm", "")
        assert not {"null", "undefined", "NaN", "None", "false"} & set(said.split())
        return page

    yield opened
    for page in pages:
        page.close()
    assert not troubles


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def pixels_of(uri):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))))
