import pytest

from imgsweep.dataset.relatives.names import named_alike


@pytest.mark.parametrize(
    ("names", "firsts"),
    [
        (["train/cat/a_jpg.rf.0f.jpg", "test/cat/a_jpg.rf.9c.jpg", "test/cat/b_jpg.rf.0f.jpg"], [0, 0, 2]),
        (["train/a.rf.0f.jpg", "train/a.rf.1e.jpg", "valid/a.rf.9c.jpg", "test/a.rf.7d.jpg"], [0, 0, 2, 3]),
        (["cat/1_jpg.rf.0f.jpg", "dog/1_jpg.rf.9c.jpg"], [0, 1]),
        (["x.rf.1/a.jpg", "x.rf.1/b.jpg", "c/.rf.1.jpg", "c/.rf.2.jpg"], [0, 1, 2, 3]),
        (["c/a_flipH.png", "c/a.jpg", "c/a_rot90_aug2.png", "c/a - Copy.jpg", "d/a_flipH.png"], [0, 0, 0, 0, 4]),
        (["cat_aug1.png", "cat_aug2.png"], [0, 1]),
        (["a.png", "a_1.png", "a_rotten.png", "a.jpg"], [0, 1, 2, 3]),
        (["train/0", "train/1", "test/0"], [0, 1, 2]),
    ],
)
def test_only_plain_conventions_tie_images(names, firsts):
    assert named_alike(names).tolist() == firsts
