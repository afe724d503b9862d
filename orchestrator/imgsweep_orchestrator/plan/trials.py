"""The units that cross-validate, refit and test combinations. Equal work gets equal keys, and so is done once."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from imgsweep.classifiers import FAMILIES, family
from imgsweep.classifiers.base import Block, Outline
from imgsweep.dataset.splits import keep_classes_fitted
from imgsweep.decisions.threshold import OTHER, Support
from imgsweep.matrix import Spread, runs
from imgsweep.params import Params
from imgsweep.spec import Choice, model_params
from imgsweep_orchestrator.plan.features import Columns, FeatureBank
from imgsweep_orchestrator.plan.grid import Combination
from imgsweep_tasks.store.given import put_given
from imgsweep_tasks.unit import Unit

TEST_ROWS = 2500  # in a unit
COMPONENTS_STEP = 256  # a decomposition keeps a multiple of so many, so that most values of pca= share one


@dataclass(frozen=True)
class Training:
    """Rows to learn from. `y` numbers the classes that they hold; `labels[y]` are the data set's own numbers."""

    rows: np.ndarray
    y: np.ndarray
    fold: np.ndarray
    specimens: np.ndarray
    labels: np.ndarray
    max_miss: float | None = None  # if the task is to tell a normal class from the rest

    @classmethod
    def of(cls, rows: np.ndarray, labels: np.ndarray, fold: np.ndarray, specimens: np.ndarray) -> "Training":
        """The other arrays have an item for each of the rows."""
        present, y = np.unique(labels, return_inverse=True)
        return cls(rows, y.astype(np.int32), fold.astype(np.int32), specimens, present)

    def sample(self, kept: np.ndarray) -> "Training":
        """The rows of this mask, in the same folds."""
        fold = keep_classes_fitted(self.fold[kept], self.y[kept], self.specimens[kept])
        sample = Training.of(self.rows[kept], self.labels[self.y[kept]], fold, self.specimens[kept])
        return replace(sample, max_miss=self.max_miss)

    @cached_property
    def support(self) -> Support | None:
        held_out = self.specimens[(self.fold >= 0) & (self.y == OTHER)]
        return Support.of(held_out, self.max_miss) if self.max_miss and len(held_out) else None

    def outline(self, columns: Columns) -> Outline:
        """For a transformed feature the spread is an estimate: enough to choose a grid by."""
        spread = columns.spread
        if columns.transformed:
            width = columns.components or spread.width
            total = spread.width if columns.standardize else spread.total_variance
            spread = Spread(width, 0, total / width, total)
        sparse = not columns.transformed and any(extractor.code.SPARSE for extractor in columns.extractors)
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
    columns: Columns
    unit: Unit
    projection: str | None
    tests: Sequence[Unit]


class Trials:
    """Plans for features that the bank has extracted."""

    def __init__(self, bank: FeatureBank, training: Training, metric: str) -> None:
        self.bank = bank
        self.store = bank.scheduler.store
        self.training = training
        self.metric = metric
        self.largest_block = 0  # bytes, as the families expect them
        self.disk = 0
        self._columns: dict[str, Columns] = {}
        self._views: dict[tuple[str, bool], list[View]] = {}
        self._problems: dict[str, str] = {}
        self._blocks: dict[str, list[Unit]] = {}

    def columns(self, feature: Choice) -> Columns:
        if str(feature) not in self._columns:
            self._columns[str(feature)] = self.bank.columns(feature)
        return self._columns[str(feature)]

    def outline(self, feature: Choice) -> Outline:
        return self.training.outline(self.columns(feature))

    def trial(self, combination: Combination) -> Unit:
        columns = self.columns(combination.feature)
        views = [(view, self._prepare(combination, view, fit=False)) for view in self._views_of(columns, fit=False)]
        args = {
            **_model_args(combination.model),
            "problem": self.problem(columns),
            "views": [{"problem": view.key, "blocks": [block.key for block in blocks]} for view, blocks in views],
            "metric": self.metric,
        }
        if self.training.support:
            args["support"] = asdict(self.training.support)
        needs = [unit for view, blocks in views for unit in (*view.needs, *blocks)]
        return Unit("trial", args, _title(combination), needs)

    def calibration(self, combination: Combination, comparison: str, *, needs: Sequence[Unit] = ()) -> Unit:
        """`comparison` is the key of a result that holds the winner's `corrected` score."""
        trial = self.trial(combination)
        args = {"trial": trial.key, "args": trial.args, "comparison": comparison}
        return Unit("calibrate", args, trial.title, [trial, *trial.needs, *needs])

    def refit(self, combination: Combination, test: np.ndarray) -> Refit:
        columns, title = self.columns(combination.feature), _title(combination)
        [view] = self._views_of(columns, fit=True)
        blocks = self._prepare(combination, view, fit=True)
        model = _model_args(combination.model)
        args = {**model, "problem": view.key, "blocks": [block.key for block in blocks]}
        unit = Unit("refit", args, title, [*view.needs, *blocks])
        args = {**model, "state": unit.key, "projection": view.projection, "components": columns.components}
        matrices = [put_given(self.store, columns.to_json(), {"rows": test[run]}) for run in runs(len(test), TEST_ROWS)]
        tests = [
            Unit("test", {**args, "matrix": key}, f"{title}, part {number}", [unit])
            for number, key in enumerate(matrices, start=1)
        ]
        return Refit(columns, unit, view.projection, tests)

    def on_sample(self, combination: Combination, sample: np.ndarray, queries: np.ndarray) -> Unit:
        """Fits on some places among the training rows, and predicts others, in the sample's own class numbers."""
        columns = self.columns(combination.feature)
        _, y = np.unique(self.training.y[sample], return_inverse=True)
        arrays = {"rows": self.training.rows[np.concatenate([sample, queries])], "y": y.astype(np.int32)}
        args = {
            **_model_args(combination.model),
            "matrix": put_given(self.store, columns.to_json(), arrays),
            "standardize": columns.standardize,
            "components": columns.components,
        }
        title = f"{_title(combination)}, from {len(sample):,} images"
        return Unit("learn", args, title, memory=4 * len(sample) * columns.spread.width)

    def problem(self, columns: Columns) -> str:
        if (name := str(columns.choice)) not in self._problems:
            arrays = {"rows": self.training.rows, "y": self.training.y, "fold": self.training.fold}
            self._problems[name] = put_given(self.store, columns.to_json() | {"spread": asdict(columns.spread)}, arrays)
        return self._problems[name]

    def _views_of(self, columns: Columns, *, fit: bool) -> list[View]:
        if (name := (str(columns.choice), fit)) not in self._views:
            outline = self.training.outline(columns)
            folds = [None] if fit else range(len(outline.fold_sizes))
            self._views[name] = (
                [self._transformed(columns, outline, fold) for fold in folds]
                if columns.transformed
                else [View(self.problem(columns), outline)]
            )
        return self._views[name]

    def _transformed(self, columns: Columns, outline: Outline, fold: int | None) -> View:
        where = {"problem": self.problem(columns), "fold": fold}
        title = f"{columns.choice}, {'all folds' if fold is None else f'fold {fold + 1}'}"
        depth = columns.components and -(-columns.components // COMPONENTS_STEP) * COMPONENTS_STEP
        decompose = Unit("decompose", {**where, "standardize": columns.standardize, "depth": depth}, title)
        args = {**where, "projection": decompose.key, "components": columns.components}
        project = Unit("project", args, title, [decompose])
        fold_sizes = [] if fold is None else [outline.fold_sizes[fold]]
        self.disk += 4 * outline.rows * outline.width
        return View(project.key, replace(outline, fold_sizes=fold_sizes, final=fold is None), [project], decompose.key)

    def _prepare(self, combination: Combination, view: View, *, fit: bool) -> list[Unit]:
        model, unswept = combination.model, combination.unswept
        if (name := f"{model.name} {unswept} {combination.path} {view.key} {fit}") not in self._blocks:
            units: dict[int, Unit] = {}
            setting = Choice(model.name, {key: value for key, value in model.given.items() if key in unswept})

            def unit_of(block: Block) -> Unit:
                if id(block) not in units:
                    needs = [unit_of(need) for need in block.needs]
                    args = {"model": _identity(model), "problem": view.key, "step": block.step, "args": block.args}
                    args["needs"] = [need.key for need in needs]
                    title = f"{setting} {block.step} {len(units) + 1} on {combination.feature}"
                    units[id(block)] = Unit("prepare", args, title, [*view.needs, *needs], memory=block.memory)
                    self.largest_block = max(self.largest_block, block.memory)
                    self.disk += 0 if fit else block.disk
                return units[id(block)]

            blocks = family(model.name).plan(view.outline, unswept, combination.path, fit=fit)
            self._blocks[name] = [unit_of(block) for block in blocks]
        return self._blocks[name]


def _title(combination: Combination) -> str:
    return f"{combination.model} on {combination.feature}"


def _identity(model: Choice) -> Params:
    identity = {"name": model.name, "version": FAMILIES.latest(model.name), "revision": family(model.name).REVISION}
    return identity | {"origin": guest.origin} if (guest := FAMILIES.guest(model.name)) else identity


def _model_args(model: Choice) -> Params:
    return {"model": _identity(model), "params": model_params(model)}
