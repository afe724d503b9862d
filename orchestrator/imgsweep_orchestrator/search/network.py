"""Whether the pretrained network is worth its cost on these images."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from imgsweep.errors import Unavailable
from imgsweep.features.defaults import default_networks
from imgsweep.spec import Choice, joined, parse_features
from imgsweep_orchestrator.plan.bench import Bench
from imgsweep_orchestrator.plan.networks import fetch_weights, scouts
from imgsweep_orchestrator.search import rounds
from imgsweep_orchestrator.search.allowance import Allowance
from imgsweep_orchestrator.search.standings import Standings

NO_ROOM = 0.995  # a score that leaves the network nothing to gain
MUCH_ROOM = 0.85  # below it, what a network that is too costly would gain is worth measuring
SHARE = 0.7  # of the work that is left, the most that goes on the network
SCOUTS_A_CLASS = 8  # with fewer, a sample tells too little


@dataclass(frozen=True)
class NetworkUse:
    outcome: Literal["used", "no gain", "too costly", "unavailable"]
    work: float = 0  # of the best network that did not fit, in seconds of one core
    gain: float | None = None  # on a sample
    reason: str = ""


def network_features(bench: Bench, cheap: Standings, allowance: Allowance) -> tuple[NetworkUse | None, list[Choice]]:
    """The network alone and joined with the best cheap feature, if they are to be tried."""
    bank, best = bench.bank, cheap.ranked[0]
    networks = [parse_features(spec).choices()[0] for spec in default_networks(bank.images.look)]
    if not networks or best.score >= NO_ROOM:
        return None, []
    works = [(bank.extractors(network)[0].cost or 0) * len(bank.in_use) for network in networks]
    fitting = [place for place, work in enumerate(works) if work <= SHARE * allowance.left]
    if not fitting and (best.score > MUCH_ROOM or allowance.by_clock):
        return NetworkUse("too costly", works[0]), []
    place = fitting[0] if fitting else 0
    features = [networks[place], joined(networks[place], best.combination.feature)]
    try:
        fetch_weights(bench.scheduler.store, bank.extractors(networks[place])[0], offline=bank.offline)
    except Unavailable as error:
        return NetworkUse("unavailable", reason=str(error)), []
    gain, margin = _gain_on_scouts(bench, features, best.combination.feature)
    if gain is not None and gain < -margin / 2:
        return NetworkUse("no gain", gain=gain), []
    if not fitting:
        return NetworkUse("too costly", works[0], gain), []
    allowance.spent += works[place]
    return NetworkUse("used", works[0] if place else 0, gain), features


def _gain_on_scouts(bench: Bench, features: list[Choice], rival: Choice) -> tuple[float | None, float]:
    """How far these features lead the rival on a sample, and the doubt in that; None if a sample would not help."""
    kept = scouts(bench.bank.images)[bench.training.rows]
    if kept.mean() > 1 / 3 or kept.sum() < SCOUTS_A_CLASS * len(bench.training.labels):
        return None, 0
    sample = bench.on_sample(kept)
    if len(np.unique(sample.training.y[sample.training.fold >= 0])) < 2:
        return None, 0
    sample.bank.extract([*features, rival])
    sample.run([line for one in (*features, rival) for line in rounds.opening(one, sample.planner.outline(one))])
    standings = Standings.of(sample)
    ours = [attempt.score for attempt in standings.ranked if attempt.combination.feature != rival]
    theirs = [attempt.score for attempt in standings.ranked if attempt.combination.feature == rival]
    return (ours[0] - theirs[0] if ours and theirs else None), standings.margin
