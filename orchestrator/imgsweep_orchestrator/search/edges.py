"""Where a combination's score is still rising at the last value tried, and what lies beyond."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from imgsweep.classifiers import family
from imgsweep.classifiers.base import rounded
from imgsweep_orchestrator.plan.bench import Attempt


@dataclass(frozen=True)
class Edge:
    key: str
    value: float
    side: Literal["lowest", "highest"]
    beyond: list[float]  # the next two values, as far as the key allows them


def rising_edges(leader: Attempt, attempts: Iterable[Attempt]) -> list[Edge]:
    """Along each numeric key of the leader's model. A value of any key but the swept one counts by its line's best."""
    feature, model = leader.combination.feature, leader.combination.model
    rivals = [one for one in attempts if (one.combination.feature, one.combination.model.name) == (feature, model.name)]
    edges = []
    for key, value in model.given.items():
        fixed = {other: model.given[other] for other in model.given.keys() - {key, family(model.name).SWEPT}}
        along: dict[float, float] = {}
        for rival in rivals:
            given = rival.combination.model.given
            if type(given.get(key)) in (int, float) and given | fixed == given:
                along[given[key]] = max(rival.score, along.get(given[key], -math.inf))
        values = sorted(along)
        if len(values) < 2 or value == 0:
            continue
        if value == values[0] and leader.score > along[values[1]]:
            edges.append(Edge(key, value, "lowest", _beyond(model.name, key, value, values[1])))
        if value == values[-1] and leader.score > along[values[-2]]:
            edges.append(Edge(key, value, "highest", _beyond(model.name, key, value, values[-2])))
    return [edge for edge in edges if edge.beyond]


def _beyond(name: str, key: str, last: float, neighbour: float) -> list[float]:
    """In the grid's own steps: by a factor, or by a difference if the key may be negative."""
    declared = family(name).PARAMS[key]
    if declared.low < 0 or neighbour == 0:
        values = rounded(last + steps * (last - neighbour) for steps in (1, 2))
    else:
        values = rounded(last * (last / neighbour) ** steps for steps in (1, 2))
    if declared.kind is int:
        values = [round(value) for value in values]
    allowed = {value for value in values if declared.low <= value <= declared.high and value != last}
    return sorted(allowed, key=lambda value: abs(value - last))
