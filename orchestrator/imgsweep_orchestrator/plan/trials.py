"""The units that cross-validate, refit and test combinations. Equal work gets equal keys, and so is done once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from imgsweep.classifiers import family
from imgsweep.classifiers.base import Block, Outline
from imgsweep.matrix import Spread, runs
from imgsweep.params import Params
from imgsweep.spec import Choice, model_params
from imgsweep_orchestrator.plan.features import Feature
from imgsweep_orchestrator.plan.grid import Combination
from imgsweep_tasks.store import Store
from imgsweep_tasks.store.given import put_given
from imgsweep_tasks.unit import Unit

LONGEST_PATH = 16  # values that share one block, which bounds its size
TEST_ROWS = 2500  # in a unit
FEWEST_COMPONENTS = 256  # that a decomposition keeps, so that a pca= added later seldom needs another


@dataclass(frozen=True)
class Training:
    """Rows to learn from. `y` numbers the classes that they hold; `labels[y]` are the data set's own numbers."""

    rows: np.ndarray
    y: np.ndarray
    fold: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, all_labels: np.ndarray, rows: np.ndarray, fold: np.ndarray) -> "Training":
        labels, y = np.unique(all_labels[rows], return_inverse=True)
        return cls(rows, y.astype(np.int32), fold.astype(np.int32), labels)

    def outline(self, feature: Feature) -> Outline:
        """For a transformed feature the spread is an estimate: enough to choose a grid by."""
        spread = feature.spread
        if feature.transformed:
            width, total = feature.components or spread.width, spread.total_variance
            total = spread.width if feature.standardize else total
            spread = Spread(width, 0, total / width, total)
        sparse = not feature.transformed and any(extractor.sparse for extractor in feature.extractors)
        return replace(Outline.of(self.y, self.fold, spread), sparse=sparse)


@dataclass(frozen=True)
class View:
    """A problem that a family can be set: the feature's own, or a transformed one with the units that make it."""

    key: str
    outline: Outline
    needs: Sequence[Unit] = ()
    projection: str | None = None


@dataclass(frozen=True)
class Refit:
    unit: Unit
    projection: str | None
    tests: Sequence[Unit]


class Trials:
    def __init__(
        self, store: Store, training: Training, features: Mapping[str, Feature], grid: Sequence[Combination]
    ) -> None:
        self.store, self.training, self.features = store, training, features
        self.depth = max(FEWEST_COMPONENTS, *(feature.components or 0 for feature in features.values()))
        self.largest_block, self.disk = 0, 0  # bytes, as the families expect them
        self._views: dict[tuple[str, bool], list[View]] = {}
        self._problems: dict[str, str] = {}
        self._blocks: dict[str, list[Unit]] = {}
        values = defaultdict(set)
        for combination in grid:
            values[self._line(combination)].add(combination.model.given[family(combination.model.name).SWEPT])
        self._paths: dict[tuple[str, float], list[float]] = {}
        for line, swept in values.items():
            ordered = sorted(swept)
            for run in runs(len(ordered), LONGEST_PATH):
                self._paths.update({(line, value): ordered[run] for value in ordered[run]})

    def title(self, combination: Combination) -> str:
        return f"{combination.model} on {combination.feature}" if len(self.features) > 1 else str(combination.model)

    def trial(self, combination: Combination, metric: str) -> Unit:
        feature = self.features[str(combination.feature)]
        views = [(view, self._prepare(combination, view, fit=False)) for view in self._views_of(feature, fit=False)]
        args = {
            **_model_args(combination.model),
            "problem": self._problem(feature),
            "views": [{"problem": view.key, "blocks": [block.key for block in blocks]} for view, blocks in views],
            "metric": metric,
        }
        needs = [unit for view, blocks in views for unit in (*view.needs, *blocks)]
        return Unit("trial", args, self.title(combination), needs)

    def refit(self, combination: Combination, test: np.ndarray) -> Refit:
        feature, title = self.features[str(combination.feature)], self.title(combination)
        [view] = self._views_of(feature, fit=True)
        blocks, model = self._prepare(combination, view, fit=True), _model_args(combination.model)
        args = {**model, "problem": view.key, "blocks": [block.key for block in blocks]}
        unit = Unit("refit", args, title, [*view.needs, *blocks])
        args = {**model, "state": unit.key, "projection": view.projection, "components": feature.components}
        matrices = (
            put_given(self.store, {"parts": feature.parts}, {"rows": test[run]}) for run in runs(len(test), TEST_ROWS)
        )
        return Refit(unit, view.projection, [Unit("test", {**args, "matrix": key}, title, [unit]) for key in matrices])

    def _line(self, combination: Combination) -> str:
        """Combinations that differ in the swept key alone lie on one line of the grid."""
        return f"{combination.feature} {combination.model.name} {_unswept(combination.model)}"

    def _problem(self, feature: Feature) -> str:
        if (name := str(feature.choice)) not in self._problems:
            arrays = {"rows": self.training.rows, "y": self.training.y, "fold": self.training.fold}
            self._problems[name] = put_given(
                self.store, {"parts": feature.parts, "spread": asdict(feature.spread)}, arrays
            )
        return self._problems[name]

    def _views_of(self, feature: Feature, *, fit: bool) -> list[View]:
        if (name := (str(feature.choice), fit)) not in self._views:
            outline = self.training.outline(feature)
            folds = [None] if fit else range(len(outline.fold_sizes))
            self._views[name] = (
                [self._transformed(feature, outline, fold) for fold in folds]
                if feature.transformed
                else [View(self._problem(feature), outline)]
            )
        return self._views[name]

    def _transformed(self, feature: Feature, outline: Outline, fold: int | None) -> View:
        where, title = {"problem": self._problem(feature), "fold": fold}, str(feature.choice)
        depth = feature.components and self.depth
        decompose = Unit("decompose", {**where, "standardize": feature.standardize, "depth": depth}, title)
        project = Unit(
            "project", {**where, "projection": decompose.key, "components": feature.components}, title, [decompose]
        )
        fold_sizes = [] if fold is None else [outline.fold_sizes[fold]]
        self.disk += 4 * outline.rows * outline.width
        return View(project.key, replace(outline, fold_sizes=fold_sizes, final=fold is None), [project], decompose.key)

    def _prepare(self, combination: Combination, view: View, *, fit: bool) -> list[Unit]:
        choice, line = combination.model, self._line(combination)
        module = family(choice.name)
        path = self._paths[line, choice.given[module.SWEPT]]
        if (name := f"{line} {path[0]} {view.key} {fit}") not in self._blocks:
            blocks, units = module.plan(view.outline, _unswept(choice), path, fit=fit), dict[int, Unit]()

            def unit_of(block: Block) -> Unit:
                if id(block) not in units:
                    needs = [unit_of(need) for need in block.needs]
                    args = {
                        "problem": view.key,
                        "step": block.step,
                        "args": block.args,
                        "needs": [n.key for n in needs],
                    }
                    title = f"{choice.name} {block.step} on {combination.feature}"
                    units[id(block)] = Unit(
                        "prepare",
                        {"model": _identity(choice), **args},
                        title,
                        [*view.needs, *needs],
                        memory=block.memory,
                    )
                    self.largest_block, self.disk = (
                        max(self.largest_block, block.memory),
                        self.disk + block.disk * (not fit),
                    )
                return units[id(block)]

            self._blocks[name] = [unit_of(block) for block in blocks]
        return self._blocks[name]


def _identity(choice: Choice) -> Params:
    return {"name": choice.name, "version": family(choice.name).VERSION}


def _model_args(choice: Choice) -> Params:
    return {"model": _identity(choice), "params": model_params(choice)}


def _unswept(choice: Choice) -> Params:
    return {key: value for key, value in model_params(choice).items() if key != family(choice.name).SWEPT}
