import re

import pytest

from imgsweep_orchestrator.output import advice, words
from imgsweep_orchestrator.output.results import Results
from imgsweep_orchestrator.output.terminal import print_results
from tests.support import imgsweep, read_csv, read_results, write_class_folders


def test_a_search_ends_on_one_screen_and_names_each_stage_once(tmp_path):
    write_class_folders(tmp_path / "photos", each=30, side=12)
    done = imgsweep("run", "photos", "--feature", "pixels", "--out", "out", "--jobs", 1, cwd=tmp_path)
    lines = done.stdout.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert lines[0] == f"Best: {words.trial_name(Results(**read_results(tmp_path / 'out')).winner)}"
    assert "    imgsweep predict out NEW_IMAGES" in lines
    rivals = re.findall(r"^  (\w+) on pixels.* \d+ +[\d.]+%", done.stdout, re.MULTILINE)
    assert len({*rivals, lines[0].split()[1]}) == len(rivals) + 1 == 4
    ended = re.findall(r"^([\w ]+): (\d+) of \2 task", done.stderr, re.MULTILINE)
    stages = list(dict.fromkeys(stage for stage, _ in ended))
    assert stages[0] == "Reading images" and stages[-2:] == ["Trying combinations", "Testing the best"]
    assert "Trying" not in done.stderr.partition("Testing the best")[2]
    assert not re.search(r"\b1 (tasks|folds)", done.stdout + done.stderr)


def test_the_weakest_class_is_that_of_the_predictions(usual, capsys):
    results = Results(**read_results(usual))
    tested = [row for row in read_csv(usual / "predictions.csv") if row["split"] == "test"]
    hits = {}
    for row in tested:
        hits.setdefault(row["label"].removeprefix("'"), []).append(row["label"] == row["predicted"])
    weakest = results.weakest[0]
    assert (weakest.right, weakest.images) == (sum(hits[weakest.name]), len(hits[weakest.name]))
    assert weakest.right / weakest.images == min(sum(own) / len(own) for own in hits.values())
    print_results(results, usual)
    assert f"Weakest: {words.class_score(weakest)}" in capsys.readouterr().out


def test_warnings_and_notes_are_kept_and_a_command_stays_whole(usual, capsys):
    command = f"imgsweep run {'long/' * 30} --budget 9m"
    changes = {
        "shortcuts": [{"property": "size", "score": 0.9}],
        "cautions": ["Go by the lower score."],
        "search": {"rounds": 1, "stopped": None, "notes": ["It was screened.", f"To allow for it: {command}"]},
    }
    results = Results(**read_results(usual) | changes)
    print_results(results, usual)
    out = capsys.readouterr().out
    assert f"    {command}" in out.splitlines()
    for said in ("size alone scores 90.00%", "Go by the lower score.", "It was screened.", "Skipped 1 file"):
        assert said in " ".join(out.split())


@pytest.mark.parametrize(
    ("scores", "answer"),
    [
        ((0.8, 0.85), "should help"),
        ((0.98, 0.985), "should help"),
        ((0.8, 0.802), "may not help"),
        ((0.9, 1), "little left"),
    ],
)
def test_whether_more_labels_would_help(usual, scores, answer):
    curve = [{"images": images, "score": score} for images, score in zip((50, 100), scores, strict=True)]
    results = Results(**read_results(usual) | {"learning_curve": curve})
    assert answer in advice.learning(results)
    assert any(step.section == "learning" for step in advice.next_steps(results, usual)) == (answer == "should help")
