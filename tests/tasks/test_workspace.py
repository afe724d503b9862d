import pytest

from imgsweep.errors import InputError
from imgsweep.pipeline.extraction import Extractor
from imgsweep_tasks.reach import ANYWHERE
from imgsweep_tasks.store import Store
from imgsweep_tasks.workspace import Workspace


def test_only_the_users_own_machine_reads_a_folder_that_a_feature_names(tmp_path):
    extractor = Extractor("embedding", 1, {"model": str(tmp_path / "network")})
    assert Workspace(Store(tmp_path), reach=ANYWHERE).admit(extractor) is extractor
    with pytest.raises(InputError, match="without --broker"):
        Workspace(Store(tmp_path)).admit(extractor)
