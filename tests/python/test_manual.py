"""The notebook and the manual's Python, as a reader would run them."""

import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support import ENVIRONMENT, write_class_folders

ROOT = Path(__file__).parents[2]


def python_of(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL))


def test_the_notebook_runs_in_a_real_kernel_and_says_little(tmp_path):
    notebook, redrawn = nbformat.read(ROOT / "examples" / "tour.ipynb", 4), []

    class Watching(NotebookClient):
        def process_message(self, message, *rest):
            if message["msg_type"] == "update_display_data":
                redrawn.append(message["content"]["data"]["text/html"])
            return super().process_message(message, *rest)

    Watching(notebook, timeout=300).execute(cwd=tmp_path, env=ENVIRONMENT)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    printed = "".join(output.get("text", "") for output in outputs)
    shown = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert len(printed) < 1000 and "\x1b" not in printed and "stderr" not in [output.get("name") for output in outputs]
    assert float(re.search(r"([\d.]+)% of 1,197 new images", printed)[1]) > 90
    assert shown.count("Best: ") == 2 and ">forest<" in shown and ">hog+profile<" in shown
    assert any("<progress" in html for html in redrawn) and "<progress" not in shown


@pytest.mark.usefixtures("run")
def test_the_manuals_python_runs(tmp_path, monkeypatch):
    write_class_folders(tmp_path / "photos", each=12)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    exec(python_of("python.md"), names)
    assert {row["status"] for row in names["results"].table} == {"ok"}
    assert names["rows"].shape == (36, 10) and names["search"].best_score_ > 0.6


def test_a_type_checker_accepts_the_manuals_python_and_refuses_a_mistake(tmp_path):
    (tmp_path / "manual.py").write_text(python_of("python.md"), encoding="utf-8")
    (tmp_path / "plugins.py").write_text(python_of("plugins.md"), encoding="utf-8")
    (tmp_path / "mistake.py").write_text("import imgsweep\nimgsweep.sweep('digits').model.predict('a.png') + 1")
    files = [*tmp_path.glob("*.py"), ROOT / "examples" / "plugin" / "imgsweep_rings.py"]
    command = [sys.executable, "-m", "mypy", *files]
    lines = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
    blamed = {Path(line.split(".py:")[0]).name for line in lines if ": error:" in line}
    assert blamed & {file.stem for file in files} == {"mistake"}, lines
