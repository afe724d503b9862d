"""Fills a template, and puts the styles, data and scripts that it needs into the same file."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from imgsweep.names import counted
from imgsweep.params import Params
from imgsweep_orchestrator.engine.progress import STAGES
from imgsweep_orchestrator.output import words
from imgsweep_orchestrator.output.results import Results
from imgsweep_orchestrator.text import plain, size_in_words

HERE = Path(__file__).parent
STYLES = ("page", "tables", "matrix", "pictures", "paper")
MOST_SPANS = 2000  # drawn in a timeline: the longest


def write_page(
    path: Path,
    template: str,
    results: Results | Params,
    *,
    scripts: Sequence[str] = (),
    data: Params | None = None,
    **parts: Any,
) -> None:
    """`parts` are for the template. `data` is for the scripts, which find it in `DATA`."""
    environment = Environment(
        loader=FileSystemLoader(HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # a template is rendered once, so compiling it is the greater cost
    )
    environment.filters.update(counted=counted, size=size_in_words, duration=duration, plain=plain)
    html = environment.get_template(template).render(
        results=results,
        words=words,
        style=Markup("".join((HERE / "static" / f"{name}.css").read_text(encoding="utf-8") for name in STYLES)),
        data={"timeline": _timeline(dict(results)["timeline"]), **(data or {})},
        **parts,
    )
    own = [HERE / "static" / f"{name}.js" for name in ("elements", "dialogs", "tables", "charts", "timeline", *scripts)]
    with path.open("wb") as file:
        file.write(html.encode(errors="backslashreplace"))
        for script in (*own, _plotly()):  # last, so that the rest is there to read while the browser parses it
            file.writelines([b"\n<script>", script.read_bytes(), b"</script>"])


def duration(seconds: float) -> str:
    for unit, size in (("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{float(f'{seconds / size:.2g}'):g} {unit}"
    return f"{float(f'{seconds * 1e6:.2g}'):g} µs"


def _timeline(spans: list[Params]) -> list[list[Any]]:
    longest = sorted(spans, key=lambda span: -span["seconds"])[:MOST_SPANS]
    return [
        [STAGES.get(span["stage"], span["stage"]), *(span[key] for key in ("task", "worker", "start", "seconds"))]
        for span in sorted(longest, key=lambda span: span["start"])
    ]


def _plotly() -> Path:
    """Found without importing the package, which is slow."""
    spec = find_spec("plotly")
    if not (spec and spec.origin):
        raise ModuleNotFoundError("plotly")
    return Path(spec.origin).with_name("package_data") / "plotly.min.js"
