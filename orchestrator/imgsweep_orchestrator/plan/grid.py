"""Which combinations a sweep tries."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from imgsweep.classifiers import FAMILIES, family
from imgsweep.classifiers.base import Outline
from imgsweep.dataset.look import Look
from imgsweep.errors import InputError
from imgsweep.features.defaults import default_features
from imgsweep.spec import Choice, check_grid_size, feature_parts, model_params, parse_features, parse_models
from imgsweep_orchestrator.settings import Grid, Settings


@dataclass(frozen=True)
class Combination:
    feature: Choice
    model: Choice


def check_grid(settings: Settings) -> None:
    """Refuse all that can be refused before an image is read."""
    count, families = 0, Counter[str]()
    for table in settings.grid:
        features = sum(len(parse_features(spec)) for spec in table.features)
        models = [model for spec in table.models for model in parse_models(spec)]
        count += max(features, 1) * len(models)
        for model in models:
            families[model.name] += features if features and family(model.name).SWEPT in model.given else 2
    check_grid_size(count)
    if not settings.folds and (not all(table.models for table in settings.grid) or max(families.values()) > 1):
        raise InputError(
            "--folds 0 leaves nothing to choose by, so each model may have only one combination: name one feature "
            "and one value, as in --feature pixels --model 'knn k=1'"
        )


def table_features(table: Grid, look: Look) -> list[Choice]:
    return [choice for spec in table.features or default_features(look) for choice in parse_features(spec)]


def spelled_out(tables: Sequence[Grid], look: Look, outline_of: Callable[[Choice], Outline]) -> list[Grid]:
    """The same grid with every default written in, a table for each feature."""
    grid = []
    for table in tables:
        for feature in table_features(table, look):
            outline = outline_of(feature)
            specs = table.models or _default_models(outline, insist=bool(table.features))
            grid.append(Grid(features=[str(feature)], models=[_with_path(spec, outline) for spec in specs]))
    return grid


def combinations(grid: Sequence[Grid]) -> list[Combination]:
    """In the order listed, each once."""
    found: dict[str, Combination] = {}
    for table in grid:
        models = [(model, model_params(model)) for spec in table.models for model in parse_models(spec)]
        for feature in (choice for spec in table.features for choice in parse_features(spec)):
            settled = (feature_parts(feature), feature.given.get("pca"), feature.given.get("scale", "none"))
            for model, params in models:
                found.setdefault(repr((settled, model.name, params)), Combination(feature, model))
            check_grid_size(len(found))
    return list(found.values())


def _default_models(outline: Outline, *, insist: bool) -> list[str]:
    """A feature that the user named meets every family, even one that it would not be paired with by default."""
    fallback = replace(outline, sparse=False)
    return [
        str(Choice(name, keys))
        for name in FAMILIES
        for keys in family(name).default_settings(fallback if insist else outline)
    ]


def _with_path(spec: str, outline: Outline) -> str:
    first = parse_models(spec)[0]
    module = family(first.name)
    if module.SWEPT in first.given:
        return spec
    return f"{spec.strip()} {module.SWEPT}={','.join(f'{value:g}' for value in module.default_path(outline))}"
