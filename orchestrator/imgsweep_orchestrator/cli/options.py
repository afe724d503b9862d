"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from imgsweep_orchestrator.cli.system import expand_wildcards

DATA_HELP = "Class folders, a label table, IDX files or .npz, on disk or as s3://...; .zip; or digits, mnist, olivetti."
Jobs = Annotated[int | None, Option(metavar="N", help="Processes on this machine. [default: one a core]")]
Broker = Annotated[str | None, Option(metavar="URL", help="Redis of a cluster, as redis://host. [IMGSWEEP_BROKER]")]
Store = Annotated[str | None, Option(metavar="DIR|URL", help="The cache. [IMGSWEEP_STORE, default: .imgsweep]")]
TimeLimit = Annotated[float | None, Option(metavar="SECONDS", help="Stop any one task after this. [default: 3600]")]
Include = Annotated[list[str] | None, Option(metavar="GLOB", help="Use only the paths that match.")]
Exclude = Annotated[list[str] | None, Option(metavar="GLOB", help="Leave out the paths that match.")]
Group = Annotated[str | None, Option(metavar="REGEX", help="Paths with the same match stay on one side of a split.")]
Label = Annotated[str | None, Option(metavar="REGEX", help="The label is the part of the path in brackets.")]
LabelColumn = Annotated[str | None, Option(metavar="NAME", help="A label table's column of labels.")]
ImageColumn = Annotated[str | None, Option(metavar="NAME", help="A label table's column of images.")]
OutFolder = Annotated[Path | None, Option(metavar="DIR", help="Where to write. [default: a folder under runs/]")]
Pictures = Annotated[
    list[str], Argument(metavar="PATH...", callback=expand_wildcards, help="Images, folders, or one IDX or .npz file.")
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="Of the random starts.")]
FailUnder = Annotated[
    float | None, Option(min=-1, max=1, metavar="SCORE", help="Exit with 3 if the headline score is lower, as in 0.9.")
]
ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model.imgsweep, or the run folder that holds one.")]
