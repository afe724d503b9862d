"""The core path in Debian's Firefox. Playwright cannot drive that, so a script in the page does the clicking."""

import json
import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

from tests.support import read_results

PREFERENCES = {
    "browser.dom.window.dump.enabled": True,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "datareporting.policy.dataSubmissionEnabled": False,
}


def test_the_core_path(photos, tmp_path):
    if not shutil.which("firefox-esr") and os.environ.get("CI") != "true":
        pytest.skip("firefox-esr is not installed")
    script = Path(__file__).with_name("core_path.js").read_bytes()
    page = tmp_path / "report.html"
    page.write_bytes((photos / "report.html").read_bytes() + b"<script>" + script + b"</script>")
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (tmp_path / "user.js").write_text("".join(lines))

    command = ["firefox-esr", "--headless", "--no-remote", "--profile", tmp_path, page.as_uri()]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"HOME": str(tmp_path)}
    ) as firefox:
        watchdog = threading.Timer(120, firefox.terminate)
        watchdog.start()
        said = next((line for line in firefox.stdout if line.startswith("SEEN ")), "{}")
        watchdog.cancel()
        firefox.terminate()

    seen = json.loads(said.removeprefix("SEEN "))
    assert seen.get("heading") == "Nearest neighbours on colours", seen
    assert seen["points"] == len(read_results(photos)["learning_curve"]) > 1
    assert seen["command"].endswith("--trial 0")
    assert seen["cellWidth"] > 20
    assert seen["pictureWidth"] >= 256
    assert Path(seen["path"]).is_file()
