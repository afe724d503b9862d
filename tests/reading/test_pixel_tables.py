import numpy as np
import pytest
from numpy.testing import assert_array_equal

from imgsweep.errors import InputError
from imgsweep.reading.sources import open_dataset, open_images
from tests.making import labelled, write, write_table

IMAGES = np.random.default_rng(0).integers(0, 256, (4, 5, 5), np.uint8)
ROWS = IMAGES.reshape(4, 25).tolist()
LABELS = ["7", "3", "3", "7"]
PIXELS = [f"pixel{at}" for at in range(25)]
LABEL_FIRST = [[label, *row] for label, row in zip(LABELS, ROWS, strict=True)]
LABEL_LAST = [[*row, label] for label, row in zip(LABELS, ROWS, strict=True)]
FORMS = {
    "label first": [["label", *PIXELS], *LABEL_FIRST],
    "label last": [[*(f"{y}x{x}" for y in range(5) for x in range(5)), "digit"], *LABEL_LAST],
    "pandas": [["", *range(25), "y"], *([at, *row] for at, row in enumerate(LABEL_LAST))],
    "titles and gaps": [["Digits"], [], ["label", *PIXELS], *LABEL_FIRST[:2], [""] * 26, *LABEL_FIRST[2:]],
    "columns sorted by name": [
        list(row) for row in zip(*sorted(zip(["label", *PIXELS], *LABEL_FIRST, strict=True)), strict=True)
    ],
    "units": [["label", *PIXELS], ["-"] * 26, *LABEL_FIRST],
    "floats": [["label", *PIXELS], *([row[0], *map(float, row[1:])] for row in LABEL_FIRST)],
    "one cell": [["emotion", " pixels"], *([row[0], " ".join(map(str, row[1:]))] for row in LABEL_FIRST)],
}


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("form", FORMS)
def test_pixels_in_a_table(tmp_path, form, delimiter):
    path = write_table(tmp_path / "digits.csv", FORMS[form], delimiter=delimiter)
    for dataset in (open_dataset(path), open_dataset(tmp_path)):
        assert_array_equal(dataset.images, IMAGES, strict=True)
        assert [label for _, label in labelled(dataset)] == LABELS
    assert_array_equal(open_images([path]).images, IMAGES)


def test_with_no_header_the_label_must_be_named(tmp_path):
    for rows, column in [(LABEL_FIRST, "1"), (LABEL_LAST, "26")]:
        path = write_table(tmp_path / "a.csv", rows)
        with pytest.raises(InputError, match="--label-column 1, or --label-column 26"):
            open_dataset(path)
        dataset = open_dataset(path, label_column=column)
        assert_array_equal(dataset.images, IMAGES)
        assert dataset.labels.tolist() == [1, 0, 0, 1]


def test_parts_from_a_column_or_from_several_tables(tmp_path):
    usage = ["Usage", "PrivateTest", "Training", "PublicTest", "Training"]
    rows = [[*row, part] for row, part in zip(FORMS["one cell"], usage, strict=True)]
    dataset = open_dataset(write_table(tmp_path / "fer/fer.csv", rows))
    assert labelled(dataset) == [("train/0", "3"), ("train/1", "7"), ("val/0", "3"), ("test/0", "7")]
    assert_array_equal(dataset.images, IMAGES[[1, 3, 2, 0]])
    write_table(tmp_path / "two/train.csv", FORMS["label first"])
    write_table(tmp_path / "two/test.csv", [PIXELS, *ROWS])
    assert open_dataset(tmp_path / "two").notes[-1] == "Left out the 4 images in test.csv: they have no labels."
    write_table(tmp_path / "two/test.csv", [["label", *PIXELS], ["3", *[0.5] * 25]])
    dataset = open_dataset(tmp_path / "two")
    assert (dataset.parts.tolist(), dataset.images[4, 0, 0]) == ([0, 0, 0, 0, 2], 0.5)


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (["3", "n/a", *ROWS[0][1:]], "Row 6 .* 'n/a' among"),
        (["3", "nan", *ROWS[0][1:]], "Row 6 .* 'nan' among"),
        (["3", "1e39", *ROWS[0][1:]], "Row 6 .* '1e39' among"),
        (["3", 1, 2], "Row 6 .* '' among"),
        ([1] * 27, "more cells"),
    ],
)
def test_a_wrong_row_is_named(tmp_path, row, problem):
    with pytest.raises(InputError, match=problem):
        open_dataset(write_table(tmp_path / "a.csv", [*FORMS["label first"], row]))


def test_measurements_of_images_are_not_pixels(tmp_path):
    rows = [["id", "label", *(f"x{at}" for at in range(25))], *([at, *row] for at, row in enumerate(LABEL_FIRST))]
    path = write_table(write(tmp_path, "0.png", "1.png", "2.png", "3.png") / "a.csv", rows)
    assert open_dataset(path).names == ["0.png", "1.png", "2.png", "3.png"]
