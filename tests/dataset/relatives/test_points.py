import cv2
import numpy as np
import pytest

from imgsweep.dataset.relatives.alignment import alignments
from imgsweep.dataset.relatives.detail import Detail
from imgsweep.dataset.relatives.partners import FAR, find_partners
from imgsweep.dataset.relatives.points import MIRRORED, find_points
from tests.dataset.relatives.making import scene


def detail(plane):
    return Detail(plane, *find_points(plane))


def grey_scene(seed, side=160):
    return scene(np.random.default_rng(seed), side).mean(axis=2).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    "move",
    [
        [[1, 0, 20], [0, 1, -30]],
        [[-1, 0, 159], [0, 1, 0]],
        [[0.9, 0.9, -60], [-0.9, 0.9, 80]],
        [[0, 1.3, -20], [1.1, 0, -10]],
    ],
)
def test_the_map_between_two_views_is_found_to_a_pixel(move):
    plane, move = grey_scene(0), np.array(move, float)
    best, rival = alignments(detail(plane), detail(cv2.warpAffine(plane, move, (160, 160))))
    middle = np.array([[50, 50, 1], [110, 50, 1], [80, 110, 1]]).T
    np.testing.assert_allclose(best.move @ middle, move @ middle, atol=1)
    assert best.support > 3 * rival.support


def test_sorting_finds_the_partners_that_comparing_every_pair_finds():
    planes = [grey_scene(seed, 100) for seed in range(20)]
    found = [find_points(np.ascontiguousarray(view))[1] for plane in planes for view in (plane, plane[7:, ::-1])]
    codes, counts = np.concatenate(found), np.array([len(one) for one in found])
    owner = np.arange(40).repeat(counts)
    quick = find_partners(codes, counts, np.arange(40), range(16))

    apart = np.minimum(*(np.bitwise_count(codes[:, None] ^ codes ^ flip).sum(axis=2) for flip in (0, MIRRORED)))
    apart[owner[:, None] == owner] = FAR
    assert (quick["distance"] >= apart.min(axis=1)).all()
    close = apart.min(axis=1) < 12
    assert close.sum() > 500
    assert (quick["partner"] == owner[apart.argmin(axis=1)])[close].mean() > 0.95
