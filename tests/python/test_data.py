"""The forms of data that `sweep` takes, and what it returns."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image
from sklearn.neighbors import KNeighborsClassifier

import imgsweep
from imgsweep.errors import InputError
from tests.inline import ran, winner
from tests.support import read_csv, read_results, write_class_folders

QUICK = {"models": "knn k=1", "folds": 2}


def predictions(results):
    return read_csv(f"{results['folder']}/predictions.csv")


def answers(results):
    return [(row["split"], row["predicted"]) for row in predictions(results)]


@pytest.fixture
def measured():
    """One column tells the classes apart, and is tiny beside another that is noise."""
    rng = np.random.default_rng(0)
    labels = np.arange(120) % 3
    return np.column_stack([labels * 1e-3 + rng.normal(0, 1e-4, 120), rng.normal(-5e4, 1e4, 120)]), labels


def test_paths_arrays_pillow_images_and_tables_are_as_their_folder(run, tmp_path):
    folder = write_class_folders(tmp_path / "photos", each=10)
    paths = sorted(folder.glob("*/*.png"))
    labels = [path.parent.name for path in paths]
    arrays = [np.asarray(Image.open(path)) for path in paths]
    expected = answers(run(folder, "pixels", **QUICK))
    for data in (
        (paths, labels),
        (arrays, np.array(labels)),
        ([Image.fromarray(array) for array in arrays], pd.Series(labels)),
        pd.DataFrame({"file": map(str, paths), "kind": labels}),
        pd.DataFrame({"pixels": arrays, "label": labels, "weight": range(30)}, index=range(30, 0, -1)),
        pl.DataFrame({"file": list(map(str, paths)), "kind": labels}),
    ):
        assert answers(run(data, "pixels", **QUICK)) == expected


def test_arrays_may_differ_in_size_and_groups_stay_together(run, digits):
    images = [np.pad(image, row % 3) for row, image in enumerate(digits[0])]
    groups = np.arange(240) // 12
    for data in ((images, digits[1], groups), pd.DataFrame({"image": images, "label": digits[1], "group": groups})):
        splits = np.array([row["split"] for row in predictions(run(data, "pixels", **QUICK))]).reshape(20, 12)
        assert (splits == splits[:, :1]).all() and set(splits[:, 0]) == {"train", "test"}


def test_ready_features_keep_their_values(run, measured):
    rows, labels = measured
    results = run((rows, labels), "values", **QUICK)
    test = np.array([row["split"] == "test" for row in predictions(results)])
    expected = KNeighborsClassifier(1).fit(rows[~test], labels[~test]).predict(rows[test])
    assert [guess for split, guess in answers(results) if split == "test"] == list(map(str, expected))
    assert results.model.predict(rows[test], always_answer=True) == list(map(str, expected))


def test_ready_features_are_tried_with_and_without_scaling(run, measured):
    results = run(measured, folds=2)
    assert {json.dumps(trial["feature"]) for trial in ran(results)} == {
        '{"name": "values"}',
        '{"name": "values", "scale": "standard"}',
    }
    assert winner(results)["test"]["accuracy"] == 1


def test_only_equal_rows_are_kept_together(run, measured):
    rows, labels = measured
    results = run((np.vstack([rows, rows[:40], rows[40:] * 1.00001]), np.tile(labels, 2)), **QUICK)
    assert [one["images"] for one in results["relatives"]] == [[str(row), str(120 + row)] for row in range(40)]
    splits = [row["split"] for row in predictions(results)]
    assert splits[:40] == splits[120:160]


@pytest.mark.parametrize("library", [pd, pl])
def test_a_tables_measurements_are_its_features_and_are_found_again_by_name(run, measured, library):
    rows, labels = measured
    columns = {"id": range(120), "thin": rows[:, 0], "species": labels, "plotID": labels, "loud": rows[:, 1]}
    table = library.DataFrame(columns | {"note": ["seen"] * 120, "split": ["train"] * 90 + ["test"] * 30})
    results = run(table, "values scale=standard", **QUICK)
    assert results["data"]["columns"] == ["thin", "loud"]
    assert results["images"] == {"train": 90, "test": 30}
    model = imgsweep.load(results["folder"])
    assert model.predict(table[["loud", "id", "thin"]][:90], always_answer=True) == list(map(str, labels[:90]))
    with pytest.raises(InputError, match="lacks 'thin'"):
        model.predict(table[["loud", "id"]])


def test_leafs_own_measurements_cross_validate_at_98_percent(run, real_data):
    results = run(pd.read_csv(real_data / "leaf" / "train.csv"))
    assert len(results["data"]["columns"]) == 192
    assert results["corrected"] >= 0.98  # on 792 rows: the 198 of the test set leave two points to luck
    assert winner(results)["test"]["interval"][1] >= 0.98


@pytest.mark.parametrize(
    ("data", "flags", "message"),
    [
        (np.ones((8, 4, 4)), {}, "Give a path, a table, or a tuple"),
        ((np.ones((8, 4, 4)),), {}, r"\(images, labels\)"),
        (([[1, 2], [3, np.nan]], "ab"), {}, "Row 1 has nan in column '1'"),
        (([[1, 2], [3]], [0, 1]), {}, "all of one length"),
        ((np.eye(40), [0, 1] * 20), {"features": "hog"}, "needs images"),
        ((np.eye(40).reshape(40, 5, 8), [0, 1] * 20), {"features": "values"}, "stands for ready features"),
        ((pd.DataFrame({"a": [1, 2], "label": [0, 1]}), [0, 1]), {}, "'label' seems to hold labels"),
        (pd.DataFrame({"a": [1, 2], "b": [3, 4]}), {}, "no obvious label column"),
        (pd.DataFrame({"a": [1, 2], "label": ["x", None]}), {}, "1 row with no label"),
        (pd.DataFrame({"a": [1, 2], "label": [0, 1]}), {"group": "donor"}, "donor"),
    ],
)
def test_bad_data_is_refused_with_its_cause(run, data, flags, message):
    with pytest.raises(InputError, match=message):
        run(data, **flags)


def test_the_result_is_results_json_and_shows_little(run, digits):
    labels = [f"<i>{label}</i>" for label in digits[1]]
    results = run((digits[0], labels), "pixels", "knn k=1,3,500", folds=2)
    assert results == read_results(results["folder"]) | {"folder": results["folder"]}
    assert "knn k=" in repr(results) and len(repr(results)) < 150 + len(results["folder"])
    assert "Best: knn" in results._repr_html_() and "<i>" not in results._repr_html_()
    for table in (pd.DataFrame(results.table), pl.DataFrame(results.table)):
        assert list(table["status"]) == ["ok", "ok", "failed"]
        assert table["cv"][0] == winner(results)["cv"]["balanced_accuracy"]


def test_a_result_keeps_its_own_model_when_its_folder_is_used_again(run, digits):
    first, second = (run(digits, "pixels", model, folds=2) for model in ("knn k=1", "gaussian c=1"))
    assert [results.model.description["model"]["name"] for results in (first, second)] == ["knn", "gaussian"]


def test_neither_table_library_is_imported():
    code = "import sys, imgsweep_orchestrator.api; print({'pandas', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
