"""Which combination goes into an ONNX file."""

from imgsweep.errors import InputError, Unavailable
from imgsweep.export import features
from imgsweep.export.classifiers import SCORES
from imgsweep.features.defaults import default_networks
from imgsweep.spec import Choice, feature_parts, one_feature
from imgsweep_orchestrator.plan.bench import Attempt, Bench
from imgsweep_orchestrator.plan.grid import Combination, Table
from imgsweep_orchestrator.plan.networks import fetch_weights
from imgsweep_orchestrator.search.allowance import Allowance
from imgsweep_orchestrator.search.driver import search

NETWORK_SECONDS = 600  # of one core: the most that a stand-in's network may take


def obstacle(combination: Combination) -> str | None:
    """Why it cannot be exported, if it cannot."""
    reasons = [features.obstacle(name, params) for name, params in feature_parts(combination.feature)]
    if combination.model.name not in {name for name, _ in SCORES} and not combination.model.name.startswith("sklearn."):
        reasons.append(f"{combination.model.name} has no ONNX form")
    return next(filter(None, reasons), None)


def best_stand_in(bench: Bench) -> Attempt:
    """For a sweep that tried nothing exportable: the best of a search on the features that are."""
    table = Table(_stand_in_features(bench), [], dropped=False)
    if search(bench, [table], Allowance.of(None, 0, lambda: 1)).stopped:
        raise KeyboardInterrupt
    for attempt in bench.ranked():
        if not obstacle(attempt.combination):
            return attempt
    raise InputError("no combination that can be exported succeeded on these images")


def _stand_in_features(bench: Bench) -> list[Choice]:
    """Pixels, and the network if it can be had in reasonable time."""
    bank = bench.bank
    chosen = [one_feature("pixels")]
    for network in map(one_feature, default_networks(bank.images.look)):
        [extractor] = bank.extractors(network)
        if (extractor.cost or 0) * len(bank.in_use) <= NETWORK_SECONDS:
            try:
                fetch_weights(bench.scheduler.store, extractor, offline=bank.offline)
            except Unavailable as error:
                bench.scheduler.progress.note(f"{network} is not tried: {error}")
                break
            return [*chosen, network]
    return list(chosen)
