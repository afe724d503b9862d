import pytest

from tests.support import write_class_folders


@pytest.fixture
def photos(tmp_path):
    return write_class_folders(tmp_path / "photos")
