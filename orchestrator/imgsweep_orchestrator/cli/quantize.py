"""`imgsweep quantize`."""

from collections.abc import Sequence
from pathlib import Path

from imgsweep.explore.quantization import MOST_COLOURS
from imgsweep.params import Params
from imgsweep_orchestrator.cli.per_image import Work, mean_of, open_pictures, parse_ks, run_work
from imgsweep_orchestrator.settings import Resources


def quantize(paths: Sequence[str], *, k: str, seed: int, out: Path | None, resources: Resources) -> Params:
    ks = parse_ks(k, most=MOST_COLOURS)
    work = Work(
        kind="quantize",
        command=[*paths, "-k", k, "--seed", str(seed)],
        settings={"ks": ks, "seed": seed},
        endings=[f"k{k}" for k in ks],
        previews=2 * len(ks) + 1,
        summarise=_summarise,
    )
    return run_work(work, open_pictures(paths, work.kind, out), out, resources)


def _summarise(images: list[Params]) -> list[Params]:
    """For each k, means over the images that lost anything: the others' PSNR is infinite."""
    summary = []
    for results in zip(*(image["results"] for image in images), strict=True):
        lossy = [result for result in results if result["psnr"] is not None]
        summary.append(
            {
                "k": results[0]["k"],
                "psnr": mean_of(result["psnr"] for result in lossy),
                "random_psnr": mean_of(result["random"]["psnr"] for result in lossy),
                "exact": len(results) - len(lossy),
                "bytes": sum(result["bytes"] for result in results),
            }
        )
    return summary
