from contextlib import closing

from imgsweep_orchestrator.engine.progress import Progress
from imgsweep_orchestrator.engine.runners.local import LocalRunner
from imgsweep_orchestrator.engine.scheduler import Scheduler
from imgsweep_tasks.store import Store
from imgsweep_tasks.unit import Unit


def test_long_chains_start_first_and_then_large_units(tmp_path):
    """The steps do not exist, so each unit that is started fails at once."""
    small, large, first = (Unit(name, {}, memory=memory) for name, memory in (("small", 1), ("large", 9), ("first", 0)))
    with closing(LocalRunner(store=str(tmp_path), jobs=1, time_limit=60)) as runner:
        scheduler = Scheduler(Store(tmp_path), runner, Progress("", quiet=True))
        outcomes = scheduler.run([small, large, Unit("second", {}, needs=[first])])
    assert [span.unit for span in scheduler.computed.values()] == [first, large, small]
    assert outcomes[2].error == "there is no step 'first'"
