import numpy as np
import pytest

from imgsweep.reading.files import File
from imgsweep_tasks.shards import KEPT_FILE_BYTES, ChangedFile, cut_shards


def test_a_shard_never_gives_other_bytes_than_those_that_named_it(tmp_path):
    contents = {tmp_path / "small": b"first", tmp_path / "large": np.random.default_rng(0).bytes(KEPT_FILE_BYTES + 1)}
    for path, content in contents.items():
        path.write_bytes(content)
    [shard] = cut_shards([File(str(path)) for path in contents])
    assert list(shard.images) == list(contents.values())
    for path in contents:
        path.write_bytes(b"changed")
    assert shard.images[0] == b"first"
    with pytest.raises(ChangedFile, match="large changed during the run"):
        shard.images[1]
