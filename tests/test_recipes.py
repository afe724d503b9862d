"""The manual's recipes for a new feature and a new model, followed to the letter in a copy of the library."""

import re
import shutil
from pathlib import Path

from tests.support import imgsweep, read_csv, write_class_folders

ROOT = Path(__file__).parents[1]


def follow(page, heading, copy):
    recipe = (ROOT / "docs" / page).read_text(encoding="utf-8").split(heading)[1]
    module, line = re.findall(r"```python\n(.*?)```", recipe, re.DOTALL)[:2]
    (copy / re.search(r"This one, `(.*?)`", recipe)[1]).write_text(module)
    registry = copy / re.search(r"add one line to `\w+` in `(.*?)`", recipe)[1]
    registry.write_text(registry.read_text().replace("    {\n", f"    {{\n{line}", 1))


def test_a_new_feature_and_a_new_model_are_swept_saved_and_applied(tmp_path):
    copy = tmp_path / "copy"
    shutil.copytree(ROOT / "imgsweep", copy / "imgsweep")
    follow("features.md", "## Adding a feature", copy)
    follow("models.md", "## Adding a model", copy)
    write_class_folders(tmp_path / "photos")
    where = {"cwd": tmp_path, "env": {"PYTHONPATH": str(copy)}}
    imgsweep("run", "photos", "--feature", "stripes+color", "--model", "centroid", "--out", "out", **where)
    tested = {row["image"]: row for row in read_csv(tmp_path / "out" / "predictions.csv") if row["split"] == "test"}
    assert sum(row["predicted"] == row["label"] for row in tested.values()) > len(tested) / 2
    imgsweep("predict", "out", *(f"photos/{name}" for name in tested), "--always-answer", "--out", "new.csv", **where)
    assert [row["predicted"] for row in read_csv(tmp_path / "new.csv")] == [row["predicted"] for row in tested.values()]
