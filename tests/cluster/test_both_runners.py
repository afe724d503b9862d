"""What holds in the local pool as on a cluster."""

import resource
import signal
import time

import pytest

from tests.cluster.harness import alive, sweep, until
from tests.support import read_results


@pytest.fixture(params=["local", "celery"])
def where(request, machine):
    """The flags that choose the runner."""
    if request.param == "local":
        return ["--jobs", 2]
    machine.start_redis()
    machine.workers(1, jobs=2)
    return []


def test_a_trial_that_dies_hogs_or_hangs_fails_alone(machine, where, undisturbed):
    for fault in ("die-0", "hog-1", "hang-2"):
        machine.fault(fault)
    run = machine.run(*sweep(), "--time-limit", 6, *where)
    trials = run.findings()[0]
    assert [trial["status"] for trial in trials] == ["failed", "failed", "timeout", *["ok"] * 5]
    assert "its process died 3 times" in trials[0]["error"] and "SIGKILL" in trials[0]["error"]
    assert "ran out of memory" in trials[1]["error"]
    assert "time limit of 6 s" in trials[2]["error"] and read_results(run.out)["trials"][2]["seconds"] >= 6
    assert [trial["cv"] for trial in trials[3:]] == [trial["cv"] for trial in undisturbed[0][3:]]
    assert [len(machine.starts(threshold)) for threshold in range(8)] == [3, *[1] * 7]
    until(lambda: not alive(*machine.starts(2)), seconds=5)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_a_stopped_run_goes_on_from_where_it_was(machine, where, undisturbed, how):
    run, busy = machine.held_run(*where)
    until(lambda: len(machine.starts()) == 8)
    time.sleep(1)  # for the last of them to be stored
    if how == signal.SIGINT:
        run.signal_group(how)
        assert "The same command goes on" in run.ends(130, seconds=5)
        until(lambda: not alive(busy), seconds=5)
    else:
        run.kill()
    until(lambda: not run.group(), seconds=5)

    machine.heal()
    again = machine.run(*sweep(), *where)
    assert again.findings() == undisturbed
    redone = {span["task"] for span in read_results(again.out)["timeline"] if span["stage"] == "trial"}
    assert redone <= {"trial bernoulli threshold=3 on pixels"}


def test_two_orchestrators_run_the_same_sweep_at_once(machine, where, undisturbed):
    first, _ = machine.held_run(*where)
    second, _ = machine.held_run(*where)
    machine.heal()
    assert first.findings() == second.findings() == undisturbed


@pytest.mark.parametrize("seconds", [0, 0.2])
def test_ctrl_c_while_the_pool_starts(machine, seconds):
    run = machine.run(*sweep(), "--jobs", 2)
    until(lambda: len(run.group()) >= 2)
    time.sleep(seconds)
    run.signal_group(signal.SIGINT)
    assert "Warning" not in run.ends(130, seconds=10)
    until(lambda: not run.group(), seconds=5)


@pytest.mark.parametrize("flags", [["--jobs", 1], []], ids=["local", "celery"])
def test_a_full_disk_is_named_and_spoils_nothing(cluster, undisturbed, flags):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    if not flags:
        cluster.workers(1, preexec_fn=small_disk)
    output = cluster.run(*sweep(), *flags, preexec_fn=small_disk if flags else None).ends(1)
    assert "cannot write to the store" in output and "Make room" in output
    assert not list(cluster.store.rglob("*.part"))
    assert cluster.run(*sweep(), "--jobs", 1).findings() == undisturbed


def test_damaged_entries_of_every_kind_are_computed_again(machine, where):
    grid = [*sweep(), "--feature", "pixels pca=8", "--model", "gaussian c=1,10", *where]
    expected = machine.run(*grid).findings()
    for number, path in enumerate(sorted((machine.store / "entries").iterdir())):
        content = path.read_bytes()
        flipped = content[:-1] + bytes([content[-1] ^ 1])
        path.write_bytes([flipped, content[:-1], flipped, b"", flipped, bytes(len(content))][number % 6])
    again = machine.run(*grid)
    assert again.findings() == expected
    assert 1 <= again.output.count("Computing again") <= 2
