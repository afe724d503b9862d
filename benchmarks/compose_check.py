"""Proves docker-compose.yml on a real engine, in a fresh clone of this repository, and looks at Flower in Chromium.

python -m benchmarks.compose_check DATA [--screenshot FILE]

Run it as a plain user, with ports 6379 and 5555 free. DATA, a folder of class folders, becomes the README's `photos`.
"""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from huggingface_hub.constants import HF_HUB_CACHE
from playwright.sync_api import expect, sync_playwright

from tests.cluster.harness import Program
from tests.support import ENVIRONMENT, IMGSWEEP, findings, imgsweep, read_results
from tests.waiting import until

PASSWORD = "a-password-to-look-for"
SMALL = ["digits", "--feature", "pixels", "--model", "knn k=3"]
SWEEP_SECONDS = 1200


class Checkout:
    def __init__(self, folder, data):
        self.folder = folder
        self.env = {  # the host runs the same code as the containers
            "PYTHONPATH": os.pathsep.join(str(folder / part) for part in (".", "orchestrator", "tasks", "worker")),
            "PATH": f"{Path(IMGSWEEP).parent}{os.pathsep}{os.environ['PATH']}",
        }
        subprocess.run(
            ["git", "-c", "advice.detachedHead=false", "clone", "--quiet", Path(__file__).parents[1], folder],
            check=True,
        )
        shutil.copytree(data, folder / "photos")

    def commands(self, page, pattern):
        """The lines of that page's examples that match."""
        blocks = re.findall(r"```sh\n(.*?)```", (self.folder / page).read_text(), re.DOTALL)
        return [line for block in blocks for line in block.splitlines() if re.match(pattern, line)]

    def type(self, command):
        print(f"$ {command}", flush=True)
        return Program(["bash", "-c", command], log=self.folder / "typed.log", env=ENVIRONMENT | self.env)

    def newest_run(self):
        return max(self.folder.glob("runs/*/results.json"), key=lambda path: path.stat().st_mtime).parent

    def assert_all_is_the_users(self):
        assert {path.lstat().st_uid for path in self.folder.rglob("*")} == {os.getuid()}

    def docker(self, *args, check=True):
        done = subprocess.run(["docker", *args], cwd=self.folder, env=ENVIRONMENT, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout

    def up(self):
        [command] = self.commands("README.md", "docker compose up")
        self.type(command).ends(seconds=SWEEP_SECONDS)
        until(lambda: self.docker("compose", "ps", "--format", "{{.Health}}").split() == ["healthy"] * 6, seconds=300)
        return self.docker("compose", "ps", "--quiet", "worker").split()

    def processes(self):
        """The user and command of each process in the containers, but for Docker's own and health checks."""
        tops = (self.docker("top", name, "-o", "uid,pid,args") for name in self.docker("compose", "ps", "-q").split())
        rows = (line.split(None, 2) for top in tops for line in top.splitlines()[1:])
        return [(int(user), command) for user, _, command in rows if not re.search("init|health|runc", command)]


def sweep_with_nothing_up(checkout):
    [command] = checkout.commands("docs/cluster.md", "docker compose run --rm orchestrator run digits")
    assert "one starts in this container" in checkout.type(command).ends(seconds=SWEEP_SECONDS)
    assert all(trial["status"] in ("ok", "dropped") for trial in read_results(checkout.newest_run())["trials"])
    checkout.assert_all_is_the_users()
    print("With nothing up, a sweep in a container brought its own worker.")


def sweep_with_a_container_killed(checkout):
    workers = checkout.up()
    assert all(user for user, _ in checkout.processes()), checkout.processes()
    assert checkout.docker("exec", workers[0], "ls", "-A").split() == [".imgsweep", "docker-compose.yml"]
    [command] = checkout.commands("README.md", "imgsweep run photos --broker")
    run = checkout.type(command)
    until(lambda: "succeeded" in checkout.docker("compose", "logs", "worker"))
    checkout.docker("kill", workers[0])
    assert run.poll() is None
    run.ends(seconds=SWEEP_SECONDS)
    on_workers = checkout.newest_run()
    results = read_results(on_workers)
    assert {span["worker"].split(":")[0] for span in results["timeline"]} >= {worker[:12] for worker in workers[1:]}
    assert any("dino" in span["task"] for span in results["timeline"])

    checkout.type("imgsweep run photos --store local --out runs/local").ends(seconds=SWEEP_SECONDS)
    there, here = findings(on_workers), findings(checkout.folder / "runs/local")
    assert there == here, [(a, b) for a, b in zip(there, here, strict=True) if a != b]
    for name, flags in (("alone", "photos --jobs 1"), ("again", f"--config {on_workers / 'sweep.toml'}")):
        checkout.type(f"imgsweep run {flags} --store {name} --out runs/{name}").ends(seconds=SWEEP_SECONDS)
        assert findings(checkout.folder / "runs" / name) == there, name
    print("A default sweep with dino on four workers, one of them killed, equals local ones and its sweep.toml's.")


def look_at_flower(address, screenshot, password=None):
    """The text of its pages."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        login = password and {"username": "imgsweep", "password": password}
        page = browser.new_page(viewport={"width": 1500, "height": 900}, http_credentials=login)
        page.goto(f"{address}/workers")
        links = page.locator("a[href*='/worker/']")
        expect(links.nth(3)).to_be_visible(timeout=30_000)
        texts, worker = [page.content()], links.last.get_attribute("href")
        if password:
            until(lambda: page.goto(address + worker) and "broker_url" in page.content())  # its settings arrive late
        for path in (worker, "/broker", "/tasks"):
            page.goto(address + path)
            texts.append(page.content())
        expect(page.locator("tbody tr").nth(3)).to_be_visible(timeout=30_000)
        if screenshot:
            page.screenshot(path=screenshot)
        page.get_by_role("searchbox").fill("name:trial")
        page.keyboard.press("Enter")
        expect(page.locator("tbody tr").first).to_contain_text(re.compile(r"trial .*SUCCESS[01]"), timeout=30_000)
        if password:
            assert browser.new_context().request.get(f"{address}/tasks").status == 401
    print("Flower lists the workers, and trials with their scores.")
    return texts


def sweep_in_a_container(checkout):
    """The host's weights are copied into the volume for downloads, so that this needs no internet."""
    copy = "cd /downloads; mkdir -p huggingface/hub; cp -r /hub/*dinov2-small huggingface/hub; chmod -R a+rwX *"
    checkout.docker(
        "compose", "run", "--rm", "-v", f"{HF_HUB_CACHE}:/hub:ro", "--entrypoint", "sh", "orchestrator", "-c", copy
    )
    workers = checkout.up()
    store = checkout.folder / ".imgsweep"
    until(
        lambda: shutil.rmtree(store, ignore_errors=True) or not store.exists()
    )  # workers refill one that is half gone
    checkout.type("docker compose run --rm orchestrator run photos --out runs/inside").ends(seconds=SWEEP_SECONDS)
    assert findings(checkout.folder / "runs/inside") == findings(checkout.folder / "runs/local")
    checkout.assert_all_is_the_users()
    assert checkout.docker("compose", "ps", "--quiet", "worker").split() == workers, "`run` scaled the workers"
    compiled = {line for name in workers for line in checkout.docker("diff", name).splitlines() if ".nb" in line}
    assert not compiled, compiled
    print("With the store deleted, the same sweep in a container gave the same, compiling nothing.")


def take_down(checkout):
    began = time.monotonic()
    checkout.docker("compose", "down")
    seconds = time.monotonic() - began
    assert seconds < 10, seconds
    print(f"`docker compose down` took {seconds:.1f} s.")


def sweep_with_a_password(checkout):
    (checkout.folder / ".env").write_text("IMGSWEEP_LISTEN=127.0.0.2\n")
    checkout.docker("compose", "up", "--detach", "redis")
    until(lambda: "Set IMGSWEEP_PASSWORD" in checkout.docker("compose", "logs", "redis"))
    checkout.docker("compose", "down")

    (checkout.folder / ".env").write_text(f"IMGSWEEP_LISTEN=127.0.0.2\nIMGSWEEP_PASSWORD={PASSWORD}\n")
    checkout.up()
    imgsweep("status", "--broker", "redis://127.0.0.2", cwd=checkout.folder, status=2)
    broker = checkout.env | {"IMGSWEEP_BROKER": f"redis://:{PASSWORD}@127.0.0.2"}
    done = imgsweep("run", *SMALL, "--seed", 1, "--out", "runs/guarded", cwd=checkout.folder, env=broker)
    texts = [done.stdout, done.stderr, checkout.docker("compose", "logs"), str(checkout.processes())]
    texts += [path.read_text(errors="replace") for path in checkout.folder.glob("runs/guarded/*")]
    texts += look_at_flower("http://127.0.0.2:5555", None, PASSWORD)
    assert not any(PASSWORD in text for text in texts)
    print("Another address needs a password, which shows in no log, process, report or page of Flower.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--screenshot", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        checkout = Checkout(Path(folder, "imgsweep-check"), options.data)
        try:
            checkout.docker("compose", "--profile", "cli", "build")
            sweep_with_nothing_up(checkout)
            sweep_with_a_container_killed(checkout)
            look_at_flower("http://127.0.0.1:5555", options.screenshot)
            sweep_in_a_container(checkout)
            take_down(checkout)
            sweep_with_a_password(checkout)
        except BaseException:
            print(checkout.docker("compose", "logs", "--tail", "5", check=False))
            raise
        finally:
            checkout.docker("compose", "--profile", "cli", "down", "--volumes", check=False)


if __name__ == "__main__":
    main()
