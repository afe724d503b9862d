"""Proves docker-compose.yml on a real engine, in a fresh clone of this repository, and looks at Flower in Chromium.

python -m benchmarks.compose_check DATA [--owner UID] [--screenshot FILE]

It needs ports 6379 and 5555. With --owner, which only root can give, that user owns the clone.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.cluster.harness import Program, until
from tests.support import ENVIRONMENT, IMGSWEEP, findings, imgsweep, read_results

PASSWORD = "a-password-to-look-for"
GRID = ["--feature", "histogram", "--model", "knn k=1,3,5", "--model", "bernoulli", "--model", "svm"]
SMALL = ["digits", "--feature", "pixels", "--model", "knn k=3"]


class Checkout:
    def __init__(self, folder, owner):
        self.folder, self.owner = folder, owner
        self.env = {"PYTHONPATH": str(folder)}  # the host runs the same code as the containers
        subprocess.run(["git", "clone", "--quiet", Path(__file__).parents[1], folder], check=True)
        subprocess.run(["chown", "-R", str(owner), folder], check=True)
        if owner != os.getuid():
            (folder / ".imgsweep").mkdir()  # as root, like a mount point that Docker made

    def docker(self, *args, check=True):
        done = subprocess.run(["docker", *args], cwd=self.folder, env=ENVIRONMENT, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout

    def up(self):
        self.docker("compose", "up", "--detach", "--scale", "worker=4")
        until(lambda: self.docker("compose", "ps", "--format", "{{.Health}}").split() == ["healthy"] * 6, seconds=300)
        return self.docker("compose", "ps", "--quiet", "worker").split()

    def processes(self):
        """The user and command of each process in the containers, but for Docker's own and health checks."""
        tops = (self.docker("top", name, "-o", "uid,pid,args") for name in self.docker("compose", "ps", "-q").split())
        rows = (line.split(None, 2) for top in tops for line in top.splitlines()[1:])
        return [(int(user), command) for user, _, command in rows if not re.search("init|health|runc", command)]


def sweep_with_a_container_killed(checkout, data):
    workers = checkout.up()
    assert all(user for user, _ in checkout.processes()), checkout.processes()
    command = [IMGSWEEP, "run", data, *GRID, "--broker", "redis://localhost", "--out", "runs/cluster"]
    run = Program(command, log=checkout.folder / "run.log", env=ENVIRONMENT | checkout.env)
    run.says("extract: ")
    checkout.docker("kill", workers[0])
    assert run.poll() is None
    run.ends(seconds=600)
    imgsweep("run", data, *GRID, "--store", "local", "--out", "runs/local", cwd=checkout.folder, env=checkout.env)
    there, here = (findings(checkout.folder / "runs" / name) for name in ("cluster", "local"))
    assert there == here, [(a, b) for a, b in zip(there, here, strict=True) if a != b]
    hosts = {span["worker"].split(":")[0] for span in read_results(checkout.folder / "runs/cluster")["timeline"]}
    assert hosts == {worker[:12] for worker in workers}
    print("Four workers took tasks, one was killed, and the results equal a local run's.")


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
        page.locator("input[type=search]").first.fill("knn")
        page.keyboard.press("Enter")
        expect(page.get_by_text("trial knn k=3", exact=True).first).to_be_visible(timeout=30_000)
        if password:
            assert browser.new_context().request.get(f"{address}/tasks").status == 401
    print("Flower lists the workers, and 'trial knn k=3'.")
    return texts


def sweep_in_a_container(checkout):
    shutil.rmtree(checkout.folder / "runs")
    workers = checkout.up()
    (checkout.folder / ".imgsweep").rename(checkout.folder / "deleted")
    checkout.docker("compose", "run", "--rm", "orchestrator", "run", "digits")
    [results] = checkout.folder.glob("runs/digits-*/results.json")
    assert all(trial["status"] == "ok" for trial in json.loads(results.read_bytes())["trials"])
    assert {path.stat().st_uid for path in (checkout.folder / "runs").rglob("*")} == {checkout.owner}
    if checkout.owner:
        assert {path.stat().st_uid for path in (checkout.folder / ".imgsweep").rglob("*")} == {checkout.owner}
    assert checkout.docker("compose", "ps", "--quiet", "worker").split() == workers, "`run` scaled the workers"
    compiled = [line for name in workers for line in checkout.docker("diff", name).splitlines() if ".nb" in line]
    assert not compiled, compiled
    print("With the store deleted, a sweep in a container left its folder to the checkout's owner, compiling nothing.")


def sweep_with_a_password(checkout):
    checkout.docker("compose", "down")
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
    parser.add_argument("--owner", type=int, default=os.getuid())
    parser.add_argument("--screenshot", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        checkout = Checkout(Path(folder, "imgsweep-check"), options.owner)
        try:
            checkout.docker("compose", "--profile", "cli", "build")
            sweep_with_a_container_killed(checkout, options.data.resolve())
            look_at_flower("http://127.0.0.1:5555", options.screenshot)
            sweep_in_a_container(checkout)
            sweep_with_a_password(checkout)
        except BaseException:
            print(checkout.docker("compose", "logs", "--tail", "5", check=False))
            raise
        finally:
            checkout.docker("compose", "down", "--volumes", check=False)


if __name__ == "__main__":
    main()
