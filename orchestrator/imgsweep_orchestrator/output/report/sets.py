"""Which sets of copies and of relatives a report shows, and which of their images."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from imgsweep_orchestrator.output.results import ImageSet, Results

MOST_SETS = 24  # of a kind
MOST_MEMBERS = 48  # of a set


@dataclass(frozen=True)
class ShownSet:
    rows: list[int]
    tally: list[tuple[int, int]]  # each label and how many of the whole set have it, the commonest first


def more_than_copies(results: Results) -> list[ImageSet]:
    """The sets of relatives that are not just a set of copies."""
    copies = {frozenset(one.images) for one in results.duplicates}
    return [one for one in results.relatives if frozenset(one.images) not in copies]


def shown_sets(sets: Sequence[ImageSet], row_of: Mapping[str, int], classes: Sequence[str]) -> list[ShownSet]:
    """Those with conflicting labels come first, then the largest."""
    label_of = {name: label for label, name in enumerate(classes)}
    shown = []
    for one in sorted(sets, key=lambda one: (not one.conflicting, -len(one.images)))[:MOST_SETS]:
        tally = [(label_of[label], count) for label, count in Counter(one.labels).most_common()]
        shown.append(ShownSet([row_of[name] for name in _each_label_first(one)[:MOST_MEMBERS]], tally))
    return shown


def _each_label_first(one: ImageSet) -> list[str]:
    firsts: dict[str, str] = {}
    for label, name in zip(one.labels, one.images, strict=True):
        firsts.setdefault(label, name)
    return list(dict.fromkeys([*firsts.values(), *one.images]))
