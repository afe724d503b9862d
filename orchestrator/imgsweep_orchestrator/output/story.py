"""What the summary says of a search: where it stopped short, and what more would pay."""

from imgsweep_orchestrator.output.results import SearchFacts
from imgsweep_orchestrator.output.shell import command_line
from imgsweep_orchestrator.search.allowance import Allowance
from imgsweep_orchestrator.search.driver import Story
from imgsweep_orchestrator.settings import Settings, arguments


def search_facts(story: Story, settings: Settings, allowance: Allowance) -> SearchFacts:
    notes, network = list(story.notes), story.network
    if story.stopped == "interrupt":
        notes.append("The search was interrupted, and this is the best so far. The same command goes on from here.")
    if story.stopped == "budget":
        notes.append("The budget ran out, and this is the best so far. Unfinished lines are listed as dropped.")
    if network and network.outcome == "unavailable":
        notes.append(
            f"The pretrained network was not tried, though on photos it often does far better: {network.reason}"
        )
    if network and network.outcome == "no gain":
        notes.append("The pretrained network did no better on a sample, so it was not run on all images.")
    if more := max(story.unafforded, network.work if network else 0):
        reason = "Some promising lines did not fit in the time."
        if network and network.outcome == "too costly":
            gain = (
                f" On a sample it gained {100 * network.gain:.0f} points." if network.gain and network.gain > 0 else ""
            )
            reason = f"The pretrained network did not fit in the time.{gain}"
        elif network and network.work:
            reason = "The pretrained network saw the images at a reduced size, to fit in the time."
        again = command_line("run", *arguments(settings), "--budget", allowance.budget_for(more))
        notes.append(f"{reason} To allow for it: {again}")
    return SearchFacts(rounds=story.rounds, stopped=story.stopped, notes=notes)
