"""Sweeps whose units run in the test's own process: quick to start, and open to monkeypatching."""

import pytest

from imgsweep import sweep
from imgsweep.s3 import is_url
from imgsweep_orchestrator.engine import session
from imgsweep_tasks.execute import execute
from imgsweep_tasks.reach import ANYWHERE
from imgsweep_tasks.workspace import Workspace, at_hand


class InlineRunner:
    slots = 1

    def __init__(self, store):
        self.store = store
        self.sent = []

    def room(self):
        return self.slots - len(self.sent)

    def reads_in_place(self, path):
        return is_url(path)

    def send(self, units):
        self.sent += units

    def wait(self):
        units, self.sent = self.sent, []
        return [
            (unit.key, execute(Workspace(self.store, at_hand(unit.shards), ANYWHERE), unit.kind, unit.args))
            for unit in units
        ]

    def aggregate(self, known):
        return known

    def withdraw(self):
        self.sent = []

    close = withdraw


@pytest.fixture
def run(tmp_path, monkeypatch):
    """`imgsweep.sweep`, on a machine that has never downloaded a network."""
    monkeypatch.setattr(session, "_runner", lambda resources, store, *more, **keys: InlineRunner(store))
    monkeypatch.setattr("imgsweep.features.dino.hub.try_to_load_from_cache", lambda *args, **keys: None)
    usual = {"out": tmp_path / "out", "store": tmp_path / "store", "offline": True, "quiet": True}
    return lambda *args, **flags: sweep(*args, **usual | flags)


def winner(results):
    return results["trials"][results["best"]]


def ran(results):
    return [trial for trial in results["trials"] if trial["status"] != "dropped"]
