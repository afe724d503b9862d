"""imgsweep beside its peers, as whole processes on the same cores, with an empty store: `python -m benchmarks`."""

import argparse
import fnmatch
import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from benchmarks.cases import CASES, ROOT
from benchmarks.inputs import Inputs
from benchmarks.timing import from_nothing, median, on_celery, timed
from tests.support import IMGSWEEP


def compare(name, inputs, *, patience, celery, release, split):
    case = CASES[name]
    with TemporaryDirectory() as scratch:
        home = Path(scratch)
        command = [IMGSWEEP, "run", "--config", case.write_config(inputs, home), "--out", "out"]
        command += ["--split", split] if split else []
        inputs.warm(case.data)
        ours = median(lambda: from_nothing(command, home))
        results, stages = json.loads((home / "out" / "results.json").read_text()), {}
        for span in results["timeline"]:
            stages[span["stage"]] = stages.get(span["stage"], 0) + span["seconds"]
        errors = [f"{t['model']['name']} {t['test']['errors']}" for t in results["trials"] if t["test"]]
        cached = timed(command, cwd=home).seconds
        print(f"{name}\n  imgsweep: {ours}; cached {cached:.2f} s; test errors: {', '.join(errors)}")
        print("    task seconds:", ", ".join(f"{stage} {seconds:.2f}" for stage, seconds in stages.items()), flush=True)
        if release and "split" not in case.settings:  # which 0.1.0 does not know
            (elsewhere := home / "release").mkdir()
            before = median(lambda: from_nothing([release, *command[1:]], elsewhere))
            print(f"  {release}: {before} = {before.seconds / ours.seconds:.2f}x", flush=True)
        if celery:
            print(f"    on two Celery workers: {on_celery(command, home / 'cluster', 2).seconds:.2f} s", flush=True)
        limit = patience * ours.seconds
        for engine in case.peers if patience else ():
            peer = [sys.executable, "-m", "benchmarks.peer", engine, home / "out" / "sweep.toml"]  # the grid that ran
            inputs.warm(case.data)
            theirs = median(lambda peer=peer, limit=limit: timed(peer, cwd=ROOT, patience=limit))
            limit = min(limit, theirs.seconds)  # only the fastest peer counts
            print(f"  {engine}: {theirs} = {'over ' * theirs.stopped}{theirs.seconds / ours.seconds:.1f}x")
            print(*(f"    {line}" for line in theirs.output.splitlines() if " errors, " in line), sep="\n", flush=True)


def options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds mnist/ and corel1k/")
    parser.add_argument("--fashion", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--made", type=Path, default=Path(gettempdir()) / "imgsweep-benchmarks", help="for made inputs")
    return parser


def inputs_from(args):
    if os.environ.get("OPENBLAS_CORETYPE"):
        sys.exit("Unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE: they slow NumPy down, and not every peer.")
    return Inputs(args.data.resolve(), args.fashion.resolve(), args.made.resolve())


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("cases", nargs="*", default=["corel", "mnist"], help=f"names or globs, of: {', '.join(CASES)}")
    parser.add_argument("--patience", type=float, default=100, help="stop a peer at this many times our time")
    parser.add_argument("--celery", action="store_true", help="also time each case on Celery workers")
    parser.add_argument("--release", help="also time each case with this `imgsweep` command, as of an earlier release")
    parser.add_argument("--split", help="`sklearn` leaves out the search for relatives, as the peers do")
    args = parser.parse_args()
    inputs = inputs_from(args)
    with TemporaryDirectory() as warm_up:  # Numba compiles once after installing; `benchmarks.commands` times that
        for command in filter(None, [IMGSWEEP, args.release]):
            from_nothing([command, "run", "digits", "--feature", "pixels", "--feature", "hog"], Path(warm_up))
            from_nothing(
                [command, "run", "--config", CASES["one-svm"].write_config(inputs, Path(warm_up))], Path(warm_up)
            )
    for pattern in args.cases:
        for name in fnmatch.filter(CASES, pattern) or sys.exit(f"There is no case {pattern}"):
            compare(name, inputs, patience=args.patience, celery=args.celery, release=args.release, split=args.split)
