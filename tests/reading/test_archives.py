import os
import pickle
import shutil
import sys
import tarfile

import pytest

from imgsweep.errors import InputError
from imgsweep.reading import archives
from imgsweep.reading.files import read_files
from imgsweep.reading.sources import open_dataset, open_images
from tests.making import labelled, write
from tests.windows import posix_only

PETS = ["pets/café/1.png", "pets/café/2.png", "pets/dog/1.png", "pets/dog/._1.png"]


@pytest.mark.parametrize("kind", ["tar", "gztar", "bztar", "xztar"])
def test_a_tar_reads_as_its_folder(tmp_path, kind):
    folder = write(tmp_path / "all", *PETS)
    os.link(folder / PETS[0], folder / "pets/dog/2.png")
    if sys.platform == "win32":  # where a symbolic link takes a privilege
        shutil.copy(folder / PETS[1], folder / "pets/dog/3.png")
    else:
        (folder / "pets/dog/3.png").symlink_to("../café/2.png")
    (folder / "pets/owl").mkdir()
    path = shutil.make_archive(tmp_path / "alone/pets", kind, folder)
    packed, plain = open_dataset(path), open_dataset(folder)
    assert (labelled(packed), packed.notes) == (labelled(plain), plain.notes)
    assert list(read_files(pickle.loads(pickle.dumps(packed.images)))) == list(read_files(plain.images))
    assert len(open_images([path])) == len(open_dataset(tmp_path / "alone")) == 5


@posix_only
def test_a_link_never_leads_out_of_the_archive(tmp_path):
    folder = write(tmp_path / "all", *PETS)
    (folder / "pets/café/3.png").symlink_to(write(tmp_path, "outside.png") / "outside.png")
    [image] = open_dataset(shutil.make_archive(tmp_path / "pets", "tar", folder)).skipped
    assert (image.path, image.reason) == ("pets/café/3.png", "broken link")


@pytest.mark.parametrize("kind", ["tar", "gztar"])
def test_a_tar_cut_short_is_never_read_in_part(tmp_path, kind):
    path = shutil.make_archive(tmp_path / "pets", kind, write(tmp_path / "all", *PETS))
    with tarfile.open(path) as archive:
        end = archive.getmembers()[-1].offset_data if kind == "tar" else os.path.getsize(path)  # noqa: PTH202
    for length in range((end - 1) // 128 * 128, 0, -128):
        os.truncate(path, length)
        with pytest.raises(InputError, match="not a readable tar archive"):
            open_dataset(path)


def test_only_a_compressed_tar_must_fit_in_memory(tmp_path, monkeypatch):
    folder = write(tmp_path / "all", *PETS)
    monkeypatch.setattr(archives, "MAX_ARRAY_BYTES", 2000)
    assert len(open_dataset(shutil.make_archive(tmp_path / "pets", "tar", folder))) == 3
    with pytest.raises(InputError, match="more than 2,000 bytes"):
        open_dataset(shutil.make_archive(tmp_path / "pets", "gztar", folder))


def test_a_zip_that_is_replaced_under_the_same_date_is_listed_anew(tmp_path):
    for count in (2, 3):
        folder = write(tmp_path / "all", *PETS[:count])
        path = shutil.make_archive(tmp_path / "pets", "zip", folder)
        os.utime(path, (0, 0))
        assert len(open_images([path])) == count
