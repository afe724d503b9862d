"""Whether the pretrained network is worth its cost on these images."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from imgsweep.classifiers import OPENERS
from imgsweep.errors import Unavailable
from imgsweep.features.defaults import default_networks
from imgsweep.spec import Choice, joined, one_feature
from imgsweep_orchestrator.plan.bench import Attempt, Bench
from imgsweep_orchestrator.plan.networks import fetch_weights, scouts
from imgsweep_orchestrator.search import rounds
from imgsweep_orchestrator.search.allowance import Allowance
from imgsweep_orchestrator.search.standings import Standings

SHARE = 0.9  # of the work that is left, the most that goes on the network
SCOUTS_A_CLASS = 8  # with fewer, a sample tells too little

# What a network must promise depends on its cost. A modest one is run unless it clearly loses on the sample.
# A costly one must mend a good share of the errors there, since its lead shrinks as the images grow in number.
MODEST_WORK = 200  # seconds of one core
ERRORS_MENDED = 0.25
NO_ROOM = 0.995  # a score that leaves a modest network nothing to gain,
LITTLE_ROOM = 0.98  # and a costly one


@dataclass(frozen=True)
class NetworkUse:
    outcome: Literal["used", "no gain", "too costly", "unavailable"]
    work: float = 0  # of the best network that did not fit, in seconds of one core
    gain: float | None = None  # on a sample
    reason: str = ""


def network_features(bench: Bench, best: Attempt, allowance: Allowance) -> tuple[NetworkUse | None, list[Choice]]:
    """The network alone and joined with the best cheap feature, if they are to be tried."""
    bank = bench.bank
    specs = default_networks(bank.images.look, any_size=allowance.by_clock)
    networks = [one_feature(spec) for spec in specs]
    if not networks:
        return None, []
    works = [(bank.extractors(network)[0].cost or 0) * len(bank.in_use) for network in networks]
    place = next((place for place, work in enumerate(works) if work <= SHARE * allowance.left), 0)
    fits, modest = works[place] <= SHARE * allowance.left, works[place] <= MODEST_WORK
    if best.score >= (NO_ROOM if modest else LITTLE_ROOM):
        return None, []
    if not fits and allowance.by_clock:
        return NetworkUse("too costly", works[0]), []
    try:
        fetch_weights(bench.scheduler.store, bank.extractors(networks[place])[0], offline=bank.offline)
    except Unavailable as error:
        return NetworkUse("unavailable", reason=str(error)), []
    features = [networks[place], joined(networks[place], best.combination.feature)]
    tryout = _try_on_scouts(bench, features, best.combination.feature)
    gain = tryout.score - tryout.rival if tryout else None
    if tryout and tryout.score < tryout.rival + (-tryout.margin / 2 if modest else ERRORS_MENDED * (1 - tryout.rival)):
        return NetworkUse("no gain", gain=gain), []
    if not fits:
        return NetworkUse("too costly", works[0], gain), []
    allowance.spent += works[place]
    return NetworkUse("used", works[0] if place else 0, gain), features


@dataclass(frozen=True)
class _Tryout:
    score: float  # the best of the network's features
    rival: float
    margin: float


def _try_on_scouts(bench: Bench, features: list[Choice], rival: Choice) -> _Tryout | None:
    """None if a sample would save little, or tell too little."""
    kept = scouts(bench.bank.images)[bench.training.rows]
    if kept.mean() > 1 / 3 or kept.sum() < SCOUTS_A_CLASS * len(bench.training.labels):
        return None
    sample = bench.on_sample(kept)
    if len(np.unique(sample.training.y[sample.training.fold >= 0])) < 2:
        return None
    sample.bank.extract([*features, rival])
    sample.run([rounds.opening(one, sample.planner.outline(one), OPENERS)[0] for one in (*features, rival)])
    standings = Standings.of(sample)
    ours = [attempt.score for attempt in standings.ranked if attempt.combination.feature != rival]
    theirs = [attempt.score for attempt in standings.ranked if attempt.combination.feature == rival]
    return _Tryout(ours[0], theirs[0], standings.margin) if ours and theirs else None
