"""Injects seeded faults into real sweeps, and checks that no result is lost, doubled or changed.

python -m benchmarks.chaos [--faults 1000] [--seed 0] [--sweep named|default] [--store folder|s3]

The faults are shared among both sweeps on both stores, which run side by side: a cluster that recovers mostly waits.
"""

import argparse
import random
import shutil
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import closing
from itertools import product
from pathlib import Path

from PIL import Image

from benchmarks.faults import PERSISTENCE, Havoc
from imgsweep_tasks.ledger import Roster
from tests.cluster.harness import Cluster, sweep
from tests.dataset.relatives.making import related_images
from tests.support import read_results
from tests.waiting import until

SWEEPS = {
    "named": [
        *sweep(range(64)),
        "--feature",
        "pixels pca=16",
        "--model",
        "knn",
        "--model",
        "gaussian",
        "--model",
        "svm",
    ],
    "default": ["photos"],  # relatives, then rounds
}
LONGEST_BURST = 12  # faults in a row, most of which strike a cluster that is still recovering
HANG_SECONDS = 600


def write_photos(folder):
    """Three crops of each of 24 scenes, in two classes that are hard to tell apart."""
    images, scenes = related_images("crops", specimens=24, each=3, side=96, seed=0)
    for number, (image, scene) in enumerate(zip(images, scenes, strict=True)):
        path = folder / "ab"[scene % 2] / f"{number}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)


def check(run, expected):
    run.ends(seconds=HANG_SECONDS)
    assert run.findings() == expected, f"the results in {run.out} differ"
    trials = Counter(span["task"] for span in read_results(run.out)["timeline"] if span["stage"] == "trial")
    assert set(trials.values()) <= {1}, f"a trial in {run.out} was counted twice"


def disturb_a_sweep(havoc, injected, faults):
    """Bursts of faults, with a few tasks' progress between them, until it ends."""
    havoc.start_run()
    while injected.total() < faults and not havoc.has_ended():
        havoc.await_progress(HANG_SECONDS)
        for _ in range(min(havoc.rng.randint(1, LONGEST_BURST), faults - injected.total())):
            time.sleep(havoc.rng.uniform(0, 0.2))
            if not havoc.has_ended() and (fault := havoc.strike()):
                injected[fault] += 1


def stop_and_look_for_leftovers(cluster, workers):
    until(lambda: all(map(cluster.is_listed, workers)))
    until(lambda: not any(worker.busy for worker in Roster(cluster.redis).workers()))
    for worker in workers:
        worker.terminate()
    servers = {"redis-server", "weed"}
    until(lambda: not any(program.group() for program in cluster.programs if program.args[0] not in servers), 30)


def campaign(folder, name, store, faults, seed):
    injected, checked, began = Counter(), 0, time.monotonic()
    with closing(Cluster(folder)) as cluster:
        write_photos(folder / "photos")
        expected = cluster.run(*SWEEPS[name], "--jobs", 1, "--store", "undisturbed")
        expected.ends(seconds=HANG_SECONDS)
        assert name == "named" or read_results(expected.out)["relatives"]
        cluster.start_redis(*PERSISTENCE)
        if store == "s3":
            cluster.start_s3()
        havoc = Havoc(cluster, SWEEPS[name], random.Random(f"{seed} {name} {store}"))
        while injected.total() < faults:
            cluster.imgsweep("clean").ends()
            disturb_a_sweep(havoc, injected, faults)
            while havoc.runs:
                check(havoc.runs.pop(), expected.findings())
                checked += 1
            print(f"{time.monotonic() - began:5.0f} s  {name}, {store}: {injected.total()} faults", flush=True)
        stop_and_look_for_leftovers(cluster, havoc.workers)
        print(f"{name}, {store}: {checked} sweeps of {len(expected.findings()[0])} trials equal the undisturbed one")
    return injected


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sweep", choices=SWEEPS)
    parser.add_argument("--store", choices=["folder", "s3"])
    options = parser.parse_args()
    cases = list(
        product([options.sweep] if options.sweep else SWEEPS, [options.store] if options.store else ["folder", "s3"])
    )
    share = -(-options.faults // len(cases))
    folder = Path(tempfile.mkdtemp(prefix="chaos-"))
    print(f"Logs are in {folder}, and stay there if a check fails", flush=True)
    with ProcessPoolExecutor(len(cases)) as pool:
        campaigns = [pool.submit(campaign, folder / "-".join(case), *case, share, options.seed) for case in cases]
        for ended in as_completed(campaigns):
            if ended.exception():
                traceback.print_exception(ended.exception())  # now, as the others may go on for long
        injected = sum((ended.result() for ended in campaigns), Counter())
    shutil.rmtree(folder)
    print(*(f"{count:4} {name}" for name, count in sorted(injected.items())), sep="\n")
    print(f"{injected.total()} faults: no result lost, doubled or changed, no hang, no process left")


if __name__ == "__main__":
    main()
