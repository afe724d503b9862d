"""Which combinations a sweep tries."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from imgsweep.classifiers import family
from imgsweep.classifiers.base import Outline
from imgsweep.errors import InputError
from imgsweep.matrix import runs
from imgsweep.params import Params
from imgsweep.spec import Choice, Spec, check_grid_size, feature_parts, model_params, parse_features, parse_models
from imgsweep_orchestrator.settings import Grid, Settings

LONGEST_PATH = 16  # values that share one block, which bounds its size


@dataclass(frozen=True)
class Table:
    """A [[grid]] table, parsed. What it leaves empty is searched for."""

    features: Sequence[Choice]
    models: Sequence[Spec]
    dropped: bool


@dataclass(frozen=True)
class Combination:
    feature: Choice
    model: Choice
    path: Sequence[float]  # the values of the swept key that it shares its work with

    @cached_property
    def identity(self) -> str:
        """The same however the SPECs were written."""
        transforms = self.feature.given.get("pca"), self.feature.given.get("scale", "none")
        return repr((feature_parts(self.feature), transforms, self.model.name, model_params(self.model)))

    @property
    def unswept(self) -> Params:
        return {key: value for key, value in model_params(self.model).items() if key != family(self.model.name).SWEPT}


@dataclass(frozen=True)
class Entry:
    """One feature, and a model's SPEC that gives its swept key. It is a *line* if no other key has several values."""

    feature: Choice
    models: Spec

    @classmethod
    def of(cls, feature: Choice, models: Spec, outline: Outline) -> "Entry":
        module = family(models.name)
        if module.SWEPT and module.SWEPT not in models.axes:
            models = models.with_axis(module.SWEPT, module.default_path(outline))
        return cls(feature, models)

    @cached_property
    def combinations(self) -> list[Combination]:
        swept = family(self.models.name).SWEPT
        if not swept:
            return [Combination(self.feature, model, ()) for model in self.models.choices()]
        ordered = sorted(self.models.axes[swept])
        paths = {value: ordered[run] for run in runs(len(ordered), LONGEST_PATH) for value in ordered[run]}
        return [Combination(self.feature, model, paths[model.given[swept]]) for model in self.models.choices()]

    def lines(self) -> list["Entry"]:
        swept = family(self.models.name).SWEPT
        if not swept:
            return [Entry(self.feature, model.spec()) for model in self.models.choices()]
        path = self.models.axes[swept]
        settings = self.models.with_axis(swept, path[:1]).choices()
        return [Entry(self.feature, setting.spec().with_axis(swept, path)) for setting in settings]


def parse_grid(settings: Settings) -> list[Table]:
    """Refuses all that can be refused before an image is read."""
    tables = [
        Table(
            [choice for spec in table.features for choice in parse_features(spec).choices()],
            [parse_models(spec) for spec in table.models],
            table.dropped,
        )
        for table in settings.grid
    ]
    count, families = 0, Counter[str]()
    for table in tables:
        for spec in table.models:
            whole = bool(table.features) and family(spec.name).SWEPT in (*spec.axes, "")
            if table.dropped and not whole:
                raise InputError(f"a dropped [[grid]] table must name its features, and every key of '{spec}'")
            count += max(len(table.features), 1) * spec.size
            families[spec.name] += len(table.features) * spec.size if whole else 2
    check_grid_size(count)
    if not settings.folds and (not all(table.models for table in tables) or max(families.values()) > 1):
        raise InputError(
            "--folds 0 leaves nothing to choose by, so each model may have only one combination: name one feature "
            "and one value, as in --feature pixels --model 'knn k=1'"
        )
    return tables


def combinations(entries: Iterable[Entry]) -> list[Combination]:
    """In the order listed, each once."""
    found: dict[str, Combination] = {}
    for entry in entries:
        for combination in entry.combinations:
            found.setdefault(combination.identity, combination)
        check_grid_size(len(found))
    return list(found.values())


def entries_of(tables: Iterable[Table]) -> list[Entry]:
    """Of tables that leave nothing out."""
    return [Entry(feature, spec) for table in tables for feature in table.features for spec in table.models]


def spelled_out(entries: Iterable[Entry], *, dropped: bool) -> list[Grid]:
    """Tables that give these entries again, in the same order."""
    return [
        Grid(features=[feature], models=[str(entry.models) for entry in own], dropped=dropped)
        for feature, own in groupby(entries, lambda entry: str(entry.feature))
    ]
