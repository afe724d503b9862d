import itertools
import re
import threading

import numpy as np
import pytest

from imgsweep import sweep
from imgsweep_orchestrator.engine import waves
from imgsweep_orchestrator.engine.progress import READING


def test_a_wave_does_not_wait_for_later_items_and_an_error_is_not_lost(monkeypatch):
    monkeypatch.setattr(waves, "FIRST_SECONDS", 0.01)
    taken, seen = threading.Event(), []

    def items():
        yield from range(3)
        assert taken.wait(30)
        raise OSError("the disk is gone")

    with pytest.raises(OSError, match="gone"):
        for wave in waves.in_waves(items()):
            seen += wave
            if len(seen) == 3:
                taken.set()
    assert seen == [0, 1, 2]


def test_no_item_is_lost_or_repeated(monkeypatch):
    monkeypatch.setattr(waves, "FIRST_SECONDS", 1e-5)
    assert list(itertools.chain(*waves.in_waves(range(300_000)))) == list(range(300_000))


def test_closing_stops_the_thread(monkeypatch):
    monkeypatch.setattr(waves, "FIRST_SECONDS", 0.01)
    before, endless = threading.active_count(), waves.in_waves(itertools.count())
    next(endless)
    endless.close()
    assert threading.active_count() <= before


def test_a_stage_is_not_called_finished_between_waves(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("imgsweep_orchestrator.plan.images.in_waves", lambda shards: ([shard] for shard in shards))
    images = np.random.default_rng(0).integers(0, 256, (9000, 4, 4), np.uint8)
    grid = {"features": "pixels", "models": "bernoulli threshold=9", "folds": 0}
    sweep((images, np.arange(9000) % 2), **grid, store=tmp_path / "store", out=tmp_path / "out", jobs=1)
    assert re.findall(f"{READING}: .*", capsys.readouterr().err) == [f"{READING}: 3 of 3 tasks"]
