"""What to try next. Each round is a plain function of the results so far, all of them from the training part."""

import math
from collections.abc import Iterable, Sequence

from imgsweep.classifiers import OPENERS, family
from imgsweep.classifiers.base import Outline, rounded
from imgsweep.spec import Choice, Spec
from imgsweep_orchestrator.plan.bench import Attempt
from imgsweep_orchestrator.plan.grid import Entry
from imgsweep_orchestrator.search.edges import rising_edges
from imgsweep_orchestrator.search.standings import Standings

MOST_CONTENDERS = 3  # that a round works on
OPENER_TRIFLES = 10  # that an opener may cost, as it is likely to win
CLOSE = 0.5  # margins: a line so near the winner may pass it by a small step
NEARLY = 2  # margins: a first line that trails by less may still win with other settings


def default_lines(feature: Choice, outline: Outline, families: Iterable[str]) -> list[Entry]:
    """Each family's default grid, its most promising line first."""
    return [
        Entry.of(feature, _typed(name, keys), outline)
        for name in families
        for keys in family(name).default_settings(outline)
    ]


def opening(feature: Choice, outline: Outline, families: Iterable[str]) -> list[Entry]:
    """The first line of these families: enough to tell how good a feature is."""
    return [default_lines(feature, outline, [name])[0] for name in families]


def widening(standings: Standings, families: Iterable[str], trifle: float) -> list[Entry]:
    """The contenders get the rest of their family's grid. The best feature meets each family that costs a `trifle`."""
    best = standings.ranked[0].combination.feature
    outline = standings.outlines[str(best)]
    worth = {name: trifle * (OPENER_TRIFLES if name in OPENERS else 1) for name in families}
    lines = opening(best, outline, [name for name in worth if family(name).work(outline) <= worth[name]])
    contenders = standings.contenders(NEARLY)
    contending = dict.fromkeys(attempt.combination.model.name for attempt in standings.contenders())
    for attempt in contenders[:MOST_CONTENDERS]:
        feature, outline = attempt.combination.feature, standings.outlines[str(attempt.combination.feature)]
        lines += default_lines(feature, outline, [attempt.combination.model.name])
        lines += opening(feature, outline, contending)
    return untried(lines, standings)


def extending(standings: Standings, most: int = MOST_CONTENDERS) -> list[Entry]:
    """The close contenders' grids go on past each edge at which they are still rising."""
    leaders = standings.contenders(CLOSE)[: most if standings.learnt else 1]
    return untried([line for leader in leaders for line in _past_edges(leader, standings)], standings)


def promoting(on_sample: Standings, share: float) -> list[Entry]:
    """The best line of each feature and family on this share of the training images, best first, to be run on all.

    More images lie closer together, so their best kernel is narrower: gamma goes with about their fourth root.
    """
    lines = []
    for attempt in on_sample.contenders(reach=math.inf):
        line = _line_through(attempt, attempt.combination.model, on_sample)
        if gammas := line.models.axes.get("gamma"):
            line = Entry(line.feature, line.models.with_axis("gamma", rounded([gammas[0] / share**0.25])))
        lines.append(line)
    return lines


def all_default_lines(standings: Standings, families: Sequence[str]) -> list[Entry]:
    """Of every feature that has been tried."""
    features, outlines = standings.features, standings.outlines
    return [line for name, one in features.items() for line in default_lines(one, outlines[name], families)]


def untried(lines: Iterable[Entry], standings: Standings) -> list[Entry]:
    """Each once."""
    new = (line for line in lines if not all(one.identity in standings.attempts for one in line.combinations))
    return list({f"{line.feature} {line.models}": line for line in new}.values())


def _past_edges(leader: Attempt, standings: Standings) -> list[Entry]:
    """The swept key goes first, so that a new line of another key gets the whole path."""
    feature, model = leader.combination.feature, leader.combination.model
    edges = rising_edges(leader, standings.attempts.values())
    for edge in edges:
        if edge.key == family(model.name).SWEPT:
            return [Entry(feature, model.spec().with_axis(edge.key, sorted(edge.beyond)))]
    further = (model.spec().with_axis(edge.key, edge.beyond[:1]).choices()[0] for edge in edges)
    return [_line_through(leader, one, standings) for one in further]


def _line_through(attempt: Attempt, model: Choice, standings: Standings) -> Entry:
    """This model, at every value of the swept key that the attempt's own line has had."""
    own, swept = attempt.combination, family(model.name).SWEPT
    path = {
        one.model.given[swept]
        for one in (other.combination for other in standings.ranked)
        if (one.feature, one.model.name) == (own.feature, own.model.name) and one.unswept == own.unswept
    }
    return Entry(own.feature, model.spec().with_axis(swept, sorted(path)))


def _typed(name: str, keys: dict) -> Spec:
    spec = Spec(name, {})
    for key, value in keys.items():
        spec = spec.with_axis(key, [value])
    return spec
