"""The reports of `quantize` and `segment`."""

from collections.abc import Sequence
from pathlib import Path

from imgsweep.matrix import Arrays
from imgsweep.params import Params
from imgsweep_orchestrator.output.report.page import write_page
from imgsweep_orchestrator.output.report.thumbnails import data_uri

PREVIEW = "preview"  # how the names of an image's small pictures begin
MOST_SHOWN = 12
MOST_BYTES = 4_500_000  # of previews, though the first image's are always shown


def write_plates_report(path: Path, results: Params, previewed: Sequence[tuple[Params, Arrays]]) -> None:
    """`previewed` pairs entries of results["images"] with their units' files."""
    shown, room = list[tuple[Params, dict[str, str]]](), MOST_BYTES
    for image, files in previewed:
        pictures = {name: data_uri(data.tobytes()) for name, data in files.items() if name.startswith(PREVIEW)}
        room -= sum(map(len, pictures.values()))
        if shown and room < 0:
            break
        shown.append((image, pictures))
    write_page(path, f"{results['kind']}.html", results, scripts=["plates"], shown=shown)
