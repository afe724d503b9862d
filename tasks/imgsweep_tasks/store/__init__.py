"""The store keeps each unit's result by key, and alone says what is done. Deleting it loses only time."""

from pathlib import Path

from imgsweep_tasks.store.folder import LostEntry, Store, StoreError
from imgsweep_tasks.store.remote import RemoteStore

__all__ = ["LostEntry", "Store", "StoreError", "open_store"]


def open_store(location: str) -> Store:
    return RemoteStore(location) if "://" in location else Store(Path(location))
