"""`imgsweep run` on one machine."""

import os
import shutil
from collections import Counter
from functools import partial

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics import accuracy_score, balanced_accuracy_score, confusion_matrix, f1_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from imgsweep import load, sweep
from imgsweep.classifiers import FAMILIES
from imgsweep.pipeline.extraction import Extractor
from imgsweep.reading.sources import open_dataset
from imgsweep_tasks.shards import cut_shards
from tests.dataset.test_splits import split
from tests.support import findings, imgsweep, read_csv, read_results, write_class_folders
from tests.windows import allowed

GRID = ["--feature", "pixels", "--model", "knn k=1,3", "--model", "svm C=1,10", "--model", "gaussian c=100,1000"]


def computed(folder):
    return Counter(
        span["task"] if span["stage"] == "trial" else span["stage"] for span in read_results(folder)["timeline"]
    )


def test_the_default_sweep_covers_every_family_and_repeats_from_its_own_settings(tmp_path, photos):
    done = imgsweep("run", "photos", "--offline", cwd=tmp_path)
    [folder] = (tmp_path / "runs").iterdir()
    results = read_results(folder)
    assert {trial["model"]["name"] for trial in results["trials"] if trial["test"]} == set(FAMILIES)
    assert {trial["status"] for trial in results["trials"]} == {"ok", "dropped"}
    scores = [trial["cv"]["balanced_accuracy"] if trial["cv"] else 0 for trial in results["trials"]]
    assert results["best"] == np.argmax(scores) and max(scores) > 0.8
    assert "60 images in 3 classes" in done.stderr and "Best: " in done.stdout and "trial:" not in done.stdout
    assert len(read_csv(folder / "results.csv")) == len(scores)

    (tmp_path / "elsewhere").mkdir()
    imgsweep("run", "--config", folder / "sweep.toml", "--out", "again", "--jobs", 1, cwd=tmp_path / "elsewhere")
    assert findings(tmp_path / "elsewhere" / "again") == findings(folder)
    assert read_results(tmp_path / "elsewhere" / "again")["id"] == results["id"]


def test_scores_are_those_of_a_scikit_learn_pipeline(tmp_path):
    grid = ["--feature", "pixels scale=standard pca=10", "--model", "knn k=3"]
    imgsweep("run", "digits", *grid, "--split", "sklearn", "--out", "out", cwd=tmp_path)
    x, y = load_digits(return_X_y=True)
    train, test = map(np.sort, train_test_split(np.arange(len(y)), test_size=0.2, stratify=y, random_state=0))
    fold = split(open_dataset("digits"), method="sklearn").fold
    pipeline = make_pipeline(StandardScaler(), PCA(10, svd_solver="full"), KNeighborsClassifier(3))
    expected = np.empty_like(y)
    expected[train] = cross_val_predict(pipeline, x[train], y[train], cv=PredefinedSplit(fold))
    expected[test] = pipeline.fit(x[train], y[train]).predict(x[test])

    rows, [trial] = read_csv(tmp_path / "out" / "predictions.csv"), read_results(tmp_path / "out")["trials"]
    assert [int(row["predicted"]) for row in rows] == expected.tolist()
    assert [index for index, row in enumerate(rows) if row["split"] == "test"] == test.tolist()
    assert trial["test"]["confusion"] == confusion_matrix(y[test], expected[test]).tolist()
    for part, own in (("cv", train), ("test", test)):
        assert trial[part]["accuracy"] == pytest.approx(accuracy_score(y[own], expected[own]))
        assert trial[part]["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(y[own], expected[own]))
        assert trial[part]["macro_f1"] == pytest.approx(f1_score(y[own], expected[own], average="macro"))


def test_the_test_images_influence_no_choice(tmp_path):
    write_class_folders(tmp_path / "data" / "train")
    runs = []
    for seed in (1, 2):
        shutil.rmtree(tmp_path / "data" / "test", ignore_errors=True)
        write_class_folders(tmp_path / "data" / "test", each=5 * seed, seed=seed)
        results = sweep(
            tmp_path / "data", ["color+hog", "pixels pca=5"], out=tmp_path / "out", store=tmp_path / "store"
        )
        runs.append((results["best"], [(trial["model"], trial["cv"]) for trial in results["trials"]]))
    assert runs[0] == runs[1]


def test_only_what_changed_is_computed(tmp_path):
    photos = write_class_folders(tmp_path / "photos", each=40, side=128)

    def run(*more):
        imgsweep("run", "photos", *GRID, *more, "--out", "out", cwd=tmp_path)
        return computed(tmp_path / "out")

    first = run()
    assert first["extract"] > 2 and not first["survey"]  # each image was decoded once
    assert run() == {} and read_results(tmp_path / "out")["tasks"] == {"computed": 0, "reused": first.total()}
    more = run("--model", "knn k=32")
    assert more.pop("calibrate", 0) <= 1  # it allows for the choice of the winner, among one more
    assert more == {"trial knn k=32 on pixels": 1, "compare": 1, "refit": 1, "test": 1}  # it is the best k
    assert run("--model", "svm C=0.01").keys() - {"prepare", "refit", "test", "compare", "calibrate", "learn"} == {
        "trial svm C=0.01 on pixels"
    }
    stamp = (photos / "dog" / "7.png").stat()
    Image.open(photos / "dog" / "7.png").rotate(180).save(photos / "dog" / "7.png")
    os.utime(photos / "dog" / "7.png", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    changed = run()
    assert 1 <= changed["extract"] <= 2 and changed["trial knn k=1 on pixels"] == 1


def test_a_failing_combination_is_a_failed_row(tmp_path, photos):
    features = ["--feature", "pixels", "--feature", "pixels pca=45"]
    done = imgsweep("run", "photos", *features, "--model", "knn k=1,500", "--out", "out", cwd=tmp_path)
    trials = read_results(tmp_path / "out")["trials"]
    assert [trial["status"] for trial in trials] == ["ok", "failed", "failed", "failed"]
    assert "k=500 is more than" in trials[1]["error"] and "45 components" in trials[2]["error"]
    assert "k=500 is more than" in done.stdout
    imgsweep("run", "photos", "--feature", "pixels", "--model", "knn k=500", "--out", "none", cwd=tmp_path, status=1)
    assert read_results(tmp_path / "none")["best"] is None


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["nowhere"], "nowhere"),
        ([], "no images were named"),
        (["photos", "--include", "cat/*"], "one class"),
        (["photos", "--model", "forest"], "no model 'forest'"),
        (["photos", "--feature", "sift"], "no feature 'sift'"),
        (["photos", "--model", "knn n=3"], "knn has no key 'n'"),
        (["photos", "--model", "svm C=-1"], "C='-1' is not allowed"),
        (["photos", "--test-size", "1.5"], "test-size cannot be 1.5"),
        (["photos", "--folds", "1"], "--folds is 1"),
        (["photos", "--folds", "0", *GRID], "only one combination"),
        (["photos", "--metric", "auc"], "metric cannot be 'auc'"),
        (["photos", "--jobs", "2", "--broker", "redis://localhost"], "not both"),
        (["photos", "--config", "absent.toml"], "cannot read absent.toml"),
        (["photos", "--out", "photos/cat/1.png"], "not a writable folder"),
    ],
)
def test_bad_input_gets_one_message_before_any_work(tmp_path, photos, args, message):
    done = imgsweep("run", *args, cwd=tmp_path, status=2)
    assert message in done.stderr and len(done.stderr.splitlines()) == 1
    assert not list(tmp_path.glob(".imgsweep/entries/*")) and not (tmp_path / "runs").exists()


def test_nothing_in_the_run_folder_is_destroyed(tmp_path, photos):
    out = tmp_path / "out"
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    (out / "results.csv").write_text("mine too")
    assert "results.csv" in imgsweep("run", "photos", *GRID, "--out", out, cwd=tmp_path, status=2).stderr
    (out / "results.csv").rename(out / "mine.csv")
    for seed in (0, 0, 1):
        imgsweep("run", "photos", *GRID, "--seed", seed, "--out", out, cwd=tmp_path)
    assert [read_results(folder)["settings"]["seed"] for folder in (out / "earlier-1", out)] == [0, 1]
    assert (out / "earlier-1" / "model.imgsweep").exists() and not (out / "earlier-2").exists()
    assert [(out / name).read_text() for name in ("notes.txt", "mine.csv")] == ["mine", "mine too"]


def test_names_stay_text_and_the_users_modules_stay_out(tmp_path):
    markup = allowed("[bold]\x1b[31m:smile:")
    write_class_folders(tmp_path / "photos", classes=["=1+1", markup, "-1"], each=10)
    for module in ("tasks", "worker", "orchestrator", "numpy"):
        (tmp_path / f"{module}.py").write_text("raise SystemExit('the wrong module')")
    done = imgsweep("run", "photos", *GRID, "--out", "out", cwd=tmp_path)
    assert markup.replace("\x1b", "\\x1b") in done.stderr and "\x1b" not in done.stdout + done.stderr
    rows = read_csv(tmp_path / "out" / "predictions.csv")
    assert {row["label"] for row in rows} == {"'=1+1", markup, "-1"}
    assert not any(value.startswith("=") for row in rows for value in row.values())


def test_the_headline_leaves_out_test_images_that_repeat_training_ones(tmp_path):
    train, test = (
        write_class_folders(tmp_path / "data" / part, seed=seed) for seed, part in enumerate(["train", "test"])
    )
    for number in range(5):
        shutil.copy(train / "cat" / f"{number}.png", test / "cat" / f"copy{number}.png")
    write_class_folders(test, classes=["bee"], each=2, seed=5)
    (train / "dog" / "cut.png").write_bytes((train / "dog" / "0.png").read_bytes()[:200])
    done = imgsweep("run", "data", *GRID, "--out", "out", cwd=tmp_path)
    results = read_results(tmp_path / "out")
    best = results["trials"][results["best"]]
    assert [np.sum(best[key]["confusion"], axis=1).tolist() for key in ("test", "test_as_given")] == [
        [2, 20, 20, 20],
        [2, 25, 20, 20],
    ]
    assert np.trace(best["test"]["confusion"]) > 40 and best["test"]["confusion"][0][0] == 0
    assert results["skipped"] == [{"path": "train/dog/cut.png", "reason": "truncated PNG"}]
    assert "repeat training images" in done.stdout


def test_a_winner_at_the_edge_of_its_grid_is_pointed_out(tmp_path):
    done = imgsweep("run", "digits", "--feature", "pixels", "--model", "svm C=0.03,0.1,0.3", cwd=tmp_path)
    assert "C=0.3 is the highest value tried" in done.stdout


def test_python_takes_arrays(tmp_path):
    digits = load_digits()
    names = np.array(["even", "odd"])[digits.target % 2]
    results = sweep(
        (digits.images, names), "pixels", "knn k=1,3", test_size=0, out=tmp_path / "out", store=tmp_path / "s"
    )
    assert results == {**read_results(tmp_path / "out"), "folder": str(tmp_path / "out")}
    assert results["classes"] == ["even", "odd"] and results["images"] == {"train": 1797, "test": 0}
    assert results["trials"][0]["cv"]["accuracy"] > 0.98 and results["trials"][0]["test"] is None


def test_a_group_stays_on_one_side(tmp_path):
    """Each patient's scans look alike and the labels are arbitrary, so only a leak can score well."""
    rng, rows = np.random.default_rng(0), ["scan;patient;diagnosis"]
    for patient in range(60):
        body = rng.integers(0, 156, (16, 16))
        for scan in range(4):
            Image.fromarray(np.uint8(body + rng.integers(0, 100, (16, 16)))).save(tmp_path / f"p{patient}_{scan}.png")
            rows.append(f"p{patient}_{scan};{patient};{'ab'[patient % 2]}")
    (tmp_path / "scans.csv").write_text("\n".join(rows))
    run = ["run", "scans.csv", "--label-column", "diagnosis", "--feature", "pixels", "--model", "knn k=1"]
    imgsweep(*run, "--group", r"p(\d+)_", "--metric", "mcc", "--out", "out", cwd=tmp_path)
    sides = {(row["image"].split("_")[0], row["split"]) for row in read_csv(tmp_path / "out" / "predictions.csv")}
    assert len(sides) == 60
    assert read_results(tmp_path / "out")["trials"][0]["cv"]["mcc"] < 0.4


def test_after_a_wrong_guess_at_the_images_the_right_features_are_extracted(tmp_path, photos):
    """Only one image has colour, and it is none of those that the guess is made from."""
    for path in set(photos.glob("*/*.png")) - {photos / "cat" / "1.png"}:
        Image.open(path).convert("L").save(path)
    imgsweep("run", "photos", *GRID, "--test-size", 0, "--out", "guessed", cwd=tmp_path)
    assert read_results(tmp_path / "guessed")["data"]["colour"]
    assert computed(tmp_path / "guessed")["extract"] == 2 * len(list(cut_shards(open_dataset(photos).images)))
    assert load(tmp_path / "guessed").only(Extractor).params["channels"] == 3


def test_suspects_are_the_out_of_fold_mistakes(tmp_path):
    imgsweep("run", "digits", "--feature", "pixels pca=4", "--model", "svm C=100", "--out", "out", cwd=tmp_path)
    rows, suspects = (read_csv(tmp_path / "out" / name) for name in ("predictions.csv", "suspects.csv"))
    mistakes = {row["image"] for row in rows if row["split"] == "train" and row["predicted"] != row["label"]}
    assert {row["image"] for row in suspects} == mistakes
    assert [row["margin"] for row in suspects] == sorted((row["margin"] for row in suspects), key=float)


def test_more_large_shards_than_the_soft_limit_on_open_files(tmp_path):
    images = np.random.default_rng(0).integers(0, 256, (4096 * 50, 2, 2), np.uint8)
    np.savez(tmp_path / "many.npz", images=images, labels=np.arange(len(images)) % 2)
    resource = pytest.importorskip("resource")
    limit = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (48, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    imgsweep("eigen", "many.npz", "--jobs", 1, "--out", "out", cwd=tmp_path, preexec_fn=limit)
    assert read_results(tmp_path / "out")["data"]["count"] == len(images)
