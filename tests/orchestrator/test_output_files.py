"""No file is harmed by writing results."""

import csv
import io
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsweep.errors import InputError
from imgsweep_orchestrator.output.drafts import output_file
from imgsweep_orchestrator.output.folder import EVALUATION_FILES, SWEEP_FILES, check_folder, run_folder
from imgsweep_orchestrator.text import cell, write_rows
from tests.windows import posix_only


def deliver(path, text):
    with output_file(path, replaces=b"head") as draft:
        draft.write_text(text)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("links", [True, False])
def test_earlier_work_is_kept_unless_it_is_the_same(tmp_path, monkeypatch, capsys, links):
    def refuse(*paths):
        raise PermissionError

    if not links:
        monkeypatch.setattr(os, "link", refuse)
    (tmp_path / "p.csv").touch()
    for text in ("head 1", "head 1", "head 2", "head 3"):
        deliver(tmp_path / "p.csv", text)
    assert contents(tmp_path) == {"p.csv": "head 3", "p.earlier-1.csv": "head 1", "p.earlier-2.csv": "head 2"}
    assert "p.earlier-2.csv" in capsys.readouterr().err


def test_a_failure_or_a_strangers_file_changes_nothing(tmp_path):
    deliver(tmp_path / "p.csv", "head 1")
    with pytest.raises(KeyboardInterrupt), output_file(tmp_path / "p.csv", replaces=b"head") as draft:
        draft.write_text("head")
        raise KeyboardInterrupt
    for replaces in (b"other", None):
        with pytest.raises(InputError, match="exists"), output_file(tmp_path / "p.csv", replaces=replaces):
            pytest.fail("the work was started")
    assert contents(tmp_path) == {"p.csv": "head 1"}


def test_a_file_that_another_program_holds_open_stays(tmp_path, monkeypatch):
    def in_use(*paths):
        raise PermissionError(13, "The file is in use")

    deliver(tmp_path / "p.csv", "head 1")
    monkeypatch.setattr(Path, "replace", in_use)
    with pytest.raises(InputError, match="in use"):
        deliver(tmp_path / "p.csv", "head 2")
    assert contents(tmp_path) == {"p.csv": "head 1"}


def test_writers_that_end_together_lose_nothing(tmp_path):
    together = Barrier(8)

    def write(number):
        with output_file(tmp_path / "p.csv", replaces=b"head") as draft:
            draft.write_text(f"head {number}")
            together.wait(30)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    assert sorted(contents(tmp_path).values()) == [f"head {number}" for number in range(8)]
    assert (tmp_path / "p.csv").exists()


@posix_only
def test_links_pipes_and_open_files_are_written_through(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "far/p.csv")
    for text in ("head 1", "head 2"):
        deliver(tmp_path / "link", text)
    assert (tmp_path / "link").is_symlink() and (tmp_path / "far/p.csv").read_text() == "head 2"

    os.mkfifo(tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit((tmp_path / "pipe").read_text)
        deliver(tmp_path / "pipe", "head")
    assert received.result() == "head" and (tmp_path / "pipe").is_fifo()

    with (tmp_path / "log").open("a") as log:
        print("before", file=log, flush=True)
        deliver(Path(f"/dev/fd/{log.fileno()}"), "head")
    assert (tmp_path / "log").read_text() == "before\nhead"


@posix_only
@pytest.mark.parametrize(
    ("path", "problem"),
    [(".", "is a folder"), ("~nobody-here/x", "no user"), ("file/x", "Not a directory"), ("loop", "links")],
)
def test_a_path_that_cannot_be_written_is_refused_at_once(tmp_path, monkeypatch, path, problem):
    monkeypatch.chdir(tmp_path)
    Path("file").touch()
    Path("loop").symlink_to("loop")
    with pytest.raises(InputError, match=problem), output_file(Path(path)):
        pytest.fail("the work was started")
    if path != ".":
        with pytest.raises(InputError, match="cannot write"):
            check_folder(Path(path), SWEEP_FILES)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "loop"]


def write_run(folder, identity):
    with run_folder(folder, {"id": identity}) as draft:
        (draft / "model.imgsweep").write_text(identity)


def test_exported_models_go_with_their_run(tmp_path):
    write_run(tmp_path, "a")
    (tmp_path / "model-trial-0.imgsweep").write_text("of a")
    write_run(tmp_path, "a")
    assert "model-trial-0.imgsweep" in contents(tmp_path)
    write_run(tmp_path, "b")
    assert [name for name, text in contents(tmp_path).items() if text == "of a"] == ["earlier-1/model-trial-0.imgsweep"]


def test_another_command_may_not_move_a_sweeps_model(tmp_path):
    write_run(tmp_path, "a")
    check_folder(tmp_path, SWEEP_FILES)
    with pytest.raises(InputError, match="holds a sweep"):
        check_folder(tmp_path, EVALUATION_FILES)


@given(st.lists(st.lists(st.text('x=+@ \r\n\t",'), min_size=2, max_size=2), max_size=3))
def test_any_name_stays_in_its_cell(rows):
    rows = [["x\r=1+1.png", "a"], *rows]
    file = io.StringIO(newline="")
    write_rows(file, rows)
    assert file.getvalue().startswith('"x\r=1+1.png",a\n')
    assert list(csv.reader(io.StringIO(file.getvalue(), newline=""))) == [list(map(cell, row)) for row in rows]
