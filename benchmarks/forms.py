"""Each form of data, made at any size from a fixed seed. A maker fills a folder and returns the file to damage."""

import json
import shutil
import tarfile
from io import BytesIO

import numpy as np

from tests.making import dicom, encode, idx, scan, tiff, write, write_parquet, write_table

CLASSES = ("ant", "bée", "cow")


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, 256, shape).astype(dtype)


def images(folder, count, form="images/{row:03}.png"):
    """The same small picture under many names, and each one's name and class."""
    rows = [(form.format(row=row, label=CLASSES[row % 3]), CLASSES[row % 3]) for row in range(count)]
    write(folder, *(name for name, _ in rows), content=encode(noise(28, 28)))
    return rows


def plain_table(folder, count):
    rows = [(*row, ("train", "test")[at % 2], at // 2) for at, row in enumerate(images(folder, count))]
    return write_table(folder / "labels.csv", [("image", "label", "split", "group"), *rows])


def ids(folder, count):
    rows = [(at, label) for at, (_, label) in enumerate(images(folder, count))]
    return write_table(folder / "labels.csv", [("My labels",), (), ("id", "class"), *rows], delimiter=";")


def one_hot(folder, count):
    rows = [(name, *(int(own == label) for own in CLASSES)) for name, label in images(folder, count)]
    return write_table(folder / "labels.csv", [("filename", *CLASSES), *rows])


def label_studio(folder, count):
    header = "annotation_id", "annotator", "choice", "created_at", "image"
    named = enumerate(images(folder, count))
    rows = [(at, 1, label, "2024-01-01", f"/data/upload/1/{at:08x}-{name[7:]}") for at, (name, label) in named]
    return write_table(folder / "export.csv", [header, *rows])


def json_lines(folder, count):
    lines = (json.dumps({"file_name": name, "label": label}) for name, label in images(folder / "train", count))
    return write(folder, "train/metadata.jsonl", content="\n".join(lines).encode()) / "train/metadata.jsonl"


def path_list(folder, count):
    return write_table(folder / "train.txt", images(folder, count), delimiter=" ")


def workbook(folder, count):
    import openpyxl

    book = openpyxl.Workbook()
    for row in [("image", "label"), *images(folder, count)]:
        book.active.append(row)
    book.save(folder / "labels.xlsx")
    return folder / "labels.xlsx"


def pixel_columns(folder, count, side=28):
    rows = ([at % 3, *row] for at, row in enumerate(noise(count, side * side).tolist()))
    return write_table(folder / "train.csv", [["label", *(f"pixel{at}" for at in range(side * side))], *rows])


def pixel_cells(folder, count, side=28):
    rows = ([at % 3, " ".join(map(str, row)), "Training"] for at, row in enumerate(noise(count, side * side).tolist()))
    return write_table(folder / "fer.csv", [["emotion", "pixels", "Usage"], *rows])


def parquet(folder, count, side=28):
    contents = [encode(image) for image in noise(count, side, side)]
    return write_parquet(folder / "train.parquet", contents, [at % 3 for at in range(count)], list(CLASSES))


def idx_files(folder, count, side=28):
    write(folder, "train-labels-idx1-ubyte", content=idx(noise(count) % 3))
    return write(folder, "train-images-idx3-ubyte", content=idx(noise(count, side, side))) / "train-images-idx3-ubyte"


def npz(folder, count, side=28):
    np.savez(folder / "set.npz", images=noise(count, side, side, 5), labels=noise(count) % 3)
    return folder / "set.npz"


def tar(folder, count, name="set.tar", side=28):
    with tarfile.open(folder / name, "w:gz" if name.endswith("gz") else "w") as archive:
        for row, image in enumerate(noise(count, side, side)):
            member = tarfile.TarInfo(f"{CLASSES[row % 3]}/{row}.png")
            member.size = len(content := encode(image))
            archive.addfile(member, BytesIO(content))
    return folder / name


def zip_archive(folder, count):
    images(folder / "all", count, "{label}/{row}.png")
    shutil.make_archive(folder / "set", "zip", folder / "all")
    shutil.rmtree(folder / "all")
    return folder / "set.zip"


def tiff_files(folder, count, side=64):
    content = tiff(noise(side, side, 13, dtype=np.uint16), photometric="minisblack", planarconfig="contig")
    return write(folder, *(f"{CLASSES[row % 3]}/{row}.tif" for row in range(count)), content=content) / "ant/0.tif"


def dicom_files(folder, count, side=64):
    for row in range(count):
        dataset = scan(noise(side, side, dtype=np.uint16), PatientID=str(row // 2), RescaleSlope=2, RescaleIntercept=0)
        write(folder, f"{CLASSES[row % 3]}/{row}.dcm", content=dicom(dataset))
    return folder / "ant/0.dcm"
