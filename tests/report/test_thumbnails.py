from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from imgsweep.dataset.look import Look
from imgsweep.pipeline.decoding import Decoder
from imgsweep.pipeline.levels import Levels
from imgsweep.reading.sources import open_images
from imgsweep_orchestrator.engine.session import run_plan
from imgsweep_orchestrator.output.evidence import Evidence
from imgsweep_orchestrator.output.report.thumbnails import by_turns, thumbnails
from imgsweep_orchestrator.plan.images import survey_images
from imgsweep_orchestrator.settings import Resources
from tests.making import encode, photo, write
from tests.report.browser import pixels_of


@given(st.lists(st.lists(st.lists(st.integers(0, 50), max_size=5), max_size=5), max_size=4))
def test_every_group_has_its_turn_before_any_has_another(kinds):
    order, groups = by_turns(*kinds), [rows for groups in kinds for rows in groups]
    assert len(order) == len(set(order))
    for turns in range(1, 6):
        first = {row for rows in groups for row in rows[:turns]}
        assert set(order[: len(first)]) == first


def test_a_large_photo_is_small_and_upright_and_a_lost_file_is_left_out(tmp_path):
    photo, exif = Image.new("RGB", (4000, 3000), "blue"), Image.Exif()
    photo.paste("red", (0, 0, 2000, 3000))
    exif[274] = 6  # its left side is the top
    for name in ("a.jpg", "b.jpg"):
        photo.save(tmp_path / name, exif=exif)
    dataset = open_images([tmp_path])
    (tmp_path / "b.jpg").unlink()
    look = Look(count=2, width=3000, height=4000, same_size=True, colour=True)
    [(row, uri)] = thumbnails(
        Evidence(dataset, look, Decoder.of(), Levels.of_bytes(), lambda rows: {}), {0: 96, 1: 96}, room=10**6
    ).items()
    small = pixels_of(uri)
    assert (row, small.shape) == (0, (96, 72, 3))
    assert np.allclose(small[[5, 90], 30], [[255, 0, 0], [0, 0, 255]], atol=4)


def test_large_photos_are_drawn_from_the_survey_as_from_their_files(tmp_path, monkeypatch):
    monkeypatch.setattr("imgsweep_tasks.shards.SHARD_BYTES", 1)
    monkeypatch.setattr("imgsweep_tasks.shards.FEWEST_FILES", 4)
    for number in range(40):
        write(tmp_path, f"{number}.jpg", content=encode(photo(number, (640, 480)), "JPEG") if number % 9 else b"cut")

    def plan(scheduler):
        images = survey_images(scheduler, open_images([tmp_path]))
        evidence = Evidence.of(scheduler.store, images, {}, {})
        from_files = thumbnails(
            replace(evidence, miniatures=lambda rows: {}), dict.fromkeys(range(35), 320), room=10**7
        )
        for path in tmp_path.glob("*.jpg"):
            path.unlink()
        return len(images.shards), from_files, thumbnails(evidence, dict.fromkeys(range(35), 320), room=10**7)

    shards, slow, fast = run_plan(plan, Resources(store=tmp_path / ".store", jobs=1, quiet=True), title="")
    assert shards > 1 and list(fast) == list(slow) == list(range(35))
    assert max(np.abs(np.int16(pixels_of(fast[row])) - pixels_of(slow[row])).mean() for row in slow) < 4
