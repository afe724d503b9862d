"""Misses and false alarms in plain words, for a sweep with --normal."""

from imgsweep.names import counted
from imgsweep_orchestrator.output.results import Decision

MOST_NAMED = 5  # classes with misses


def rates(decision: Decision) -> list[str]:
    """What the threshold did on the test set."""
    lines = []
    if ends := decision.miss_rate_interval:
        lines.append(f"Missed: {_rate(decision.missed, decision.other_images, 'other image', ends)}.")
    missed = sorted((one for one in decision.by_class if one.missed), key=lambda one: -one.missed)
    if missed and len(decision.by_class) > 1:
        named = ", ".join(f"{one.name} {one.missed:,} of {one.images:,}" for one in missed[:MOST_NAMED])
        lines.append(f"Misses by class: {named}{' and more' * (len(missed) > MOST_NAMED)}.")
    if ends := decision.false_alarm_rate_interval:
        noun = f"{decision.normal!r} image"
        lines.append(f"False alarms: {_rate(decision.false_alarms, decision.normal_images, noun, ends)}.")
    if decision.supported:
        lines.append(
            f"The threshold was chosen to miss at most {_target(decision)}, with 95% assurance, from "
            f"{counted(decision.specimens, 'specimen')}."
        )
    return lines


def rate_warnings(decision: Decision) -> list[str]:
    lines = []
    if not decision.supported:
        lines.append(
            f"The data cannot support a miss rate of {_target(decision)}: that takes {decision.specimens_needed:,} "
            f"separate specimens of the other classes in training, and there are about {decision.specimens:,}. "
            f"The threshold misses none of them, which vouches only for {decision.vouched_miss_rate:.1%}."
        )
    if decision.miss_rate_interval and decision.miss_rate_interval[0] > decision.max_miss:
        lines.append("The test set misses more than the target.")
    if (decision.false_alarm_rate or 0) > 0.5:
        lines.append("At this target the model rejects most normal images. A higher --max-miss would reject fewer.")
    return lines


def _target(decision: Decision) -> str:
    return f"{100 * decision.max_miss:g}%"


def _rate(count: int, total: int, noun: str, ends: list[float]) -> str:
    return f"{count:,} of {counted(total, noun)}, {count / total:.1%} (95% interval {ends[0]:.1%} to {ends[1]:.1%})"
