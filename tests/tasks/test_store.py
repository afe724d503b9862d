import os
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from imgsweep.errors import ImgsweepError, InputError
from imgsweep_orchestrator.cli.manage import clean
from imgsweep_tasks.store import LostEntry, Store, StoreError
from imgsweep_tasks.store.entry import MAPPED_FROM
from imgsweep_tasks.unit import key_of
from tests.windows import windows  # noqa: F401

KEY = key_of("any")
ARRAYS = arrays.arrays(st.sampled_from("?Bifd"), arrays.array_shapes(min_dims=0, min_side=0))


@given(st.dictionaries(st.text(), ARRAYS, max_size=4), st.dictionaries(st.text(), st.integers() | st.text()))
def test_what_is_put_comes_back(tmp_path_factory, content, result):
    store = Store(tmp_path_factory.mktemp("store"))
    store.put(KEY, result, {name: array.T for name, array in content.items()})
    back = store.arrays(KEY)
    assert store.result(KEY) == result and list(back) == list(content)
    for name, array in content.items():
        np.testing.assert_array_equal(back[name], array.T, strict=True)
        assert not back[name].flags.writeable


@given(size=st.sampled_from([10, MAPPED_FROM]), where=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_a_damaged_entry_never_gives_wrong_numbers(tmp_path_factory, size, where, cut):
    store, values = Store(tmp_path_factory.mktemp("store")), np.arange(size)
    store.put(KEY, {"score": 1}, {"values": values})
    path = store.folder / "entries" / KEY
    content = bytearray(path.read_bytes())
    place = int(where * len(content))
    in_padding = store.header(KEY)["end"] <= place < len(content) - values.nbytes
    content[place] ^= 0x10
    path.write_bytes(content[:place] if cut else content)
    if in_padding and not cut:
        assert np.array_equal(store.arrays(KEY)["values"], values)
    else:
        with pytest.raises(LostEntry):
            store.arrays(KEY)
        assert store.header(KEY) is None


def test_a_wary_store_looks_past_the_header(tmp_path):
    store = Store(tmp_path)
    store.put(KEY, {}, {"values": np.arange(100)})
    path = tmp_path / "entries" / KEY
    path.write_bytes(path.read_bytes()[:-1])
    assert store.header(KEY)
    store.wary = True
    assert store.header(KEY) is None and not path.exists()


@pytest.mark.parametrize("key", ["../id", "/etc", "", KEY + "\n", KEY.upper(), 7])
def test_only_keys_name_files(tmp_path, key):
    store = Store(tmp_path)
    for use in (store.header, store.arrays, store.discard, lambda key: store.put(key, {}, {})):
        with pytest.raises(ImgsweepError, match="is not a key"):
            use(key)


def test_identity_follows_the_store_and_outlasts_a_clean(tmp_path):
    identity = Store(tmp_path / "a").identity()
    moved = Store((tmp_path / "a").rename(tmp_path / "b"))
    moved.clear()
    assert moved.identity() == identity != Store(tmp_path / "a").identity()


def test_a_file_is_no_store(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="--store"):
        Store(tmp_path / "file").identity()


LARGE = {"values": np.arange(MAPPED_FROM)}


@pytest.mark.usefixtures("windows")
def test_on_windows_a_damaged_entry_is_discarded_though_it_was_mapped(tmp_path):
    store = Store(tmp_path)
    store.put(KEY, {}, LARGE)
    path = tmp_path / "entries" / KEY
    path.write_bytes(path.read_bytes()[:-1] + b"!")
    with pytest.raises(LostEntry):
        store.arrays(KEY)
    assert not path.exists()


@pytest.mark.usefixtures("windows")
def test_on_windows_two_runs_store_one_entry_while_it_is_mapped(tmp_path):
    store = Store(tmp_path)
    store.put(KEY, {}, LARGE)
    mapped = store.arrays(KEY)
    store.put(KEY, {}, LARGE)
    assert list(store.sizes()) == [KEY] and np.array_equal(mapped["values"], store.arrays(KEY)["values"])


@pytest.mark.usefixtures("windows")
def test_on_windows_a_damaged_entry_is_replaced_once_its_reader_lets_go(tmp_path):
    store = Store(tmp_path)
    store.identity()
    (tmp_path / "entries" / KEY).write_bytes(b"damaged")
    reader = (tmp_path / "entries" / KEY).open("rb")
    threading.Timer(0.1, reader.close).start()
    store.put(KEY, {"score": 1}, {})
    assert store.result(KEY) == {"score": 1}


@pytest.mark.usefixtures("windows")
def test_on_windows_clean_frees_what_no_run_is_using_and_says_what_is_left(tmp_path):
    store = Store(tmp_path)
    store.identity()
    for key in (key_of(1), KEY, key_of(2)):
        store.put(key, {}, LARGE)
    mapped = store.arrays(KEY)
    with pytest.raises(StoreError, match="could not delete 1 of"):
        clean(str(tmp_path), dry=False)
    assert list(store.sizes()) == [KEY]
    del mapped
    assert "Freed" in clean(str(tmp_path), dry=False)[-1]


def test_clean_deletes_nothing_from_a_folder_that_was_never_a_store(tmp_path):
    mine = [tmp_path / "entries" / KEY, tmp_path / "id" / "passport.png"]
    for path in mine:
        path.parent.mkdir()
        path.write_text("mine")
    with pytest.raises(InputError, match="is not a store"):
        clean(str(tmp_path), dry=False)
    assert all(path.exists() for path in mine)
    assert "0 entries" in clean(str(tmp_path / "none"), dry=False)[0] and not (tmp_path / "none").exists()


def test_a_store_that_is_handed_over_a_moment_later_is_used(tmp_path, monkeypatch):
    may_write = iter([False, False, True])
    monkeypatch.setattr(os, "access", lambda *_: next(may_write))
    assert Store(tmp_path).identity() and Store(tmp_path).exists()


def test_copies_of_some_arrays_depend_on_those_alone(tmp_path):
    store, key = Store(tmp_path), key_of("two arrays")
    store.put(key, {}, {"first": np.arange(9), "last": np.arange(9)})
    path = tmp_path / "entries" / key
    path.write_bytes(path.read_bytes()[:-1] + b"x")
    np.testing.assert_equal(store.copies([key], ["first"]), [{"first": np.arange(9)}])
    with pytest.raises(LostEntry):
        store.copies([key], ["last"])
