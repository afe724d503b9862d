"""A sweep on one worker and on two, locally and on Celery: `python -m benchmarks.scaling [CASE]`."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.__main__ import inputs_from, options
from benchmarks.cases import CASES
from benchmarks.timing import from_nothing, on_celery
from tests.support import IMGSWEEP


def print_gain(name, times):
    print(f"{name}: one {times[1]:.1f} s, two {times[2]:.1f} s = {times[1] / times[2]:.2f}x", flush=True)


def main(inputs, home, case, *, cluster):
    command = [IMGSWEEP, "run", "--config", case.write_config(inputs, home), "--out", "out"]
    inputs.warm(case.data)
    print_gain("local jobs", {jobs: from_nothing([*command, "--jobs", jobs], home).seconds for jobs in (2, 1)})
    if cluster:
        print_gain("Celery workers", {n: on_celery(command, home / f"cluster-{n}", n).seconds for n in (2, 1)})


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("case", nargs="?", default="mnist", help="one of benchmarks/cases.py")
    parser.add_argument("--local", action="store_true", help="leave out Celery")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        main(inputs_from(args), Path(scratch), CASES[args.case], cluster=not args.local)
