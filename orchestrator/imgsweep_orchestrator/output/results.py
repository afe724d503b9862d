"""What results.json holds for a sweep or an evaluation. docs/outputs.md describes each key."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from imgsweep.params import Params

FORMAT = 1

Scores = dict[str, float]  # by metric


class Record(BaseModel):
    """A key that was never set is left out of the file."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def to_json(self) -> Params:
        return self.model_dump(exclude_unset=True)


# The results of every command have these three.
class Skipped(TypedDict):
    path: str
    reason: str


class TaskCounts(TypedDict):
    computed: int
    reused: int


class Span(TypedDict):
    stage: str
    task: str
    worker: str
    start: float
    seconds: float


class Data(Record):
    source: str
    digest: str
    class_sizes: list[int]
    count: int
    width: int
    height: int
    same_size: bool
    colour: bool
    bands: int | None = None
    columns: list[str] | None = None  # of ready features
    scale: list[float]
    peak: float
    notes: list[str]


class ImageSet(Record):
    images: list[str]
    labels: list[str]
    conflicting: bool


class Description(Record):
    """The keys that are about the data."""

    classes: list[str]
    data: Data
    skipped: list[Skipped]
    duplicates: list[ImageSet]
    relatives: list[ImageSet] = Field(default_factory=list)


class TestScores(Record):
    balanced_accuracy: float
    accuracy: float
    macro_f1: float
    mcc: float
    interval: list[float]
    errors: int
    confusion: list[list[int]] | None
    cells: list[list[int]] | None = None  # [true, predicted, count], in place of a table too large to write

    def score(self, metric: str) -> float:
        return getattr(self, metric)

    @property
    def images(self) -> int:
        return sum(map(sum, self.confusion)) if self.confusion else sum(cell[2] for cell in self.cells or ())


class RefitFacts(Record):
    train_seconds: float
    predict_seconds_per_image: float | None
    bytes: int
    unsaved: str | None = None  # why it has no saved form


class Trial(Record):
    feature: Params
    model: Params
    status: Literal["ok", "failed", "timeout", "dropped"]
    error: str | None = None
    traceback: str | None = None
    seconds: float
    cv: Scores | None
    folds: list[float] | None = None
    size: int | None = None
    tied: bool = False
    test: TestScores | None
    test_as_given: TestScores | None = None
    refit: RefitFacts | None = None


class ClassScore(Record):
    name: str
    right: int
    images: int


class LearningPoint(Record):
    images: int
    score: float


class Missed(Record):
    name: str
    images: int
    missed: int


class Decision(Record):
    """The counts and rates are of the test set. The curve and the support are out of fold."""

    normal: str
    max_miss: float
    supported: bool
    vouched_miss_rate: float
    specimens: int
    specimens_needed: int
    threshold: float
    miss_rate: float | None
    miss_rate_interval: list[float] | None
    false_alarm_rate: float | None
    false_alarm_rate_interval: list[float] | None
    other_images: int
    missed: int
    normal_images: int
    false_alarms: int
    by_class: list[Missed]
    curve: list[list[float]]  # [false alarm rate, miss rate]


class Evaluated(Record):
    """The model that an evaluation scored."""

    path: str
    trained_on: int | None  # images left out as its training images, or their relatives; None if it cannot tell


class Shortcut(Record):
    property: str
    score: float


class Edge(Record):
    key: str
    value: int | float
    side: Literal["lowest", "highest"]


class Outsider(Record):
    kind: Literal["own", "plug-in", "library"]
    origin: str


class SearchFacts(Record):
    rounds: int
    stopped: Literal["budget", "interrupt"] | None
    notes: list[str]


class Results(Description):
    format: int
    imgsweep: str
    kind: Literal["sweep", "evaluation"]
    id: str
    settings: Params | None = None
    images: dict[Literal["train", "test"], int]
    metric: str
    baseline: dict[str, Scores | None]  # under cv and test
    trials: list[Trial]
    best: int | None
    corrected: float | None = None
    smallest_tied: int | None = None
    edges: list[Edge] = Field(default_factory=list)
    shortcuts: list[Shortcut] = Field(default_factory=list)
    cautions: list[str] = Field(default_factory=list)
    weakest: list[ClassScore] = Field(default_factory=list)
    suspects: int = 0
    learning_curve: list[LearningPoint] = Field(default_factory=list)
    unknown: int | None = None  # of the scored test images
    decision: Decision | None = None
    model: Evaluated | None = None
    outside: dict[str, Outsider] = Field(default_factory=dict)  # features and models that are not built in
    search: SearchFacts | None = None
    tasks: TaskCounts
    timeline: list[Span]

    @property
    def winner(self) -> Trial | None:
        return None if self.best is None else self.trials[self.best]

    @property
    def headline(self) -> float | None:
        """The winner's test score; without one, its cross-validated score allowing for the choice."""
        return self.winner.test.score(self.metric) if self.winner and self.winner.test else self.corrected

    @property
    def has_model(self) -> bool:
        return bool(self.winner and not (self.winner.refit and self.winner.refit.unsaved))
