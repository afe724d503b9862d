"""Scans of one patient are alike, so they stay on one side of every split."""

from dataclasses import replace

import numpy as np

from imgsweep.names import counted
from imgsweep.reading.dataset import Dataset, number_groups
from imgsweep.reading.files import File
from imgsweep.reading.listing import DICOM_SUFFIXES, PICTURE_SUFFIXES, is_dicom, suffix
from imgsweep.s3 import S3Error, side_by_side

_PATIENT_ID = 0x00100020


def group_by_patient(dataset: Dataset) -> Dataset:
    """By the PatientID of any DICOM files, of which only the headers are read."""
    if isinstance(dataset.images, np.ndarray):
        return dataset
    scans = [row for row, name in enumerate(dataset.names) if not name.lower().endswith(PICTURE_SUFFIXES)]
    if not scans:
        return dataset
    files = dataset.images
    each = side_by_side if files[0].in_s3 else map
    found = dict(zip(scans, each(lambda row: _patient(dataset.names[row], files[row]), scans), strict=True))
    patients = [found.get(row) for row in range(len(dataset))]
    count = len(set(patients) - {None})
    if not count:
        return dataset
    if count == 1:
        note = "All DICOM files have one PatientID, which cannot keep patients apart. Use --group if paths can."
        return replace(dataset, notes=[*dataset.notes, note])
    note = f"The DICOM files are of {counted(count, 'patient')}; each stays on one side of every split."
    return replace(dataset, groups=number_groups(patients), notes=[*dataset.notes, note])


def _patient(name: str, file: File) -> str | None:
    if suffix(name) not in DICOM_SUFFIXES and not is_dicom(file):
        return None
    from pydicom.filereader import read_partial

    from imgsweep.reading.decoders.settings import lenient

    try:
        with lenient, file.open() as stream:
            header = read_partial(stream, lambda tag, *_: tag > _PATIENT_ID, force=True)  # type: ignore[arg-type]
            return str(header.get("PatientID") or "").strip() or None
    except S3Error:
        raise
    except Exception:  # the survey says what is wrong with a damaged file
        return None
