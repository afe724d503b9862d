import csv
import ntpath
import shutil
from pathlib import PureWindowsPath

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imgsweep.errors import InputError
from imgsweep.reading import finder
from imgsweep.reading.dataset import TEST, TRAIN, VAL, Skipped
from imgsweep.reading.listing import Listing
from imgsweep.reading.sources import open_dataset
from tests.making import labelled, write, write_table

EXPECTED = [("images/3.png", "007"), ("images/1.png", "NA"), ("images/é 2.png", "crème"), ("images/4.png", "007")]
CLEAN = "image,label\n" + "".join(f"{name},{label}\n" for name, label in EXPECTED)
BARE = CLEAN.replace("images/", "").replace(".png", "")
VARIANTS = {
    "clean": CLEAN.encode(),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "tabs": CLEAN.replace(",", "\t").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "titles": f"My labels\nBatch,3\n\n{CLEAN}".encode(),
    "titles above ids": f"My labels\nBatch,3\n\n{BARE}".encode(),
    "blank rows": CLEAN.replace("\n", "\n\n,\n").encode(),
    "header case": CLEAN.replace("image,label", "File Name,CLASS").encode(),
    "unknown headings": CLEAN.replace("image,label", "Bild,Art").encode(),
    "no header": CLEAN.partition("\n")[2].encode(),
    "spaces": CLEAN.replace(",", " ,\xa0").replace("\n", " \n").encode(),
    "backslashes": CLEAN.replace("/", "\\").encode(),
    "another machine": CLEAN.replace("images/", "C:\\data\\Images\\").encode(),
    "file names": CLEAN.replace("images/", "").encode(),
    "ids": BARE.encode(),
    "ids as floats": BARE.replace("3,", "3.0,").encode(),
    "decomposed accents": CLEAN.replace("é", "e\u0301").replace("è", "e\u0300").encode(),
    "row numbers": "".join(f"{n or ''},{row}\n" for n, row in enumerate(BARE.splitlines())).encode(),
    "decimal commas": CLEAN.replace(",", ";").replace("\n", ";1,5\n").replace("1,5", "width", 1).encode(),
}


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path, *[name for name, _ in EXPECTED])


def table(folder, text, name="labels.csv"):
    return write(folder, name, content=text.encode()) / name


@pytest.mark.parametrize("variant", VARIANTS)
def test_untidy_tables_read_as_the_clean_one(folder, variant):
    write(folder, "labels.csv", content=VARIANTS[variant])
    for data in (folder / "labels.csv", folder):
        dataset = open_dataset(data)
        assert (labelled(dataset), dataset.skipped) == (EXPECTED, [])


def test_a_workbook(folder):
    book = openpyxl.Workbook()
    for row in [["Labels"], [], ["ID", "Label"], [3, "007"], [1, "NA"], ["é 2", "crème"], [4.0, "007"]]:
        book.active.append(row)
    book.save(folder / "labels.xlsx")
    assert labelled(open_dataset(folder / "labels.xlsx")) == EXPECTED


def test_a_table_in_a_zip(tmp_path):
    table(write(tmp_path / "all/a/b", *[name for name, _ in EXPECTED]), BARE)
    dataset = open_dataset(shutil.make_archive(tmp_path / "data", "zip", tmp_path / "all"))
    assert labelled(dataset) == [(f"a/b/{name}", label) for name, label in EXPECTED]


def test_ambiguous_columns_are_listed_with_the_flag(folder):
    path = table(folder, "photo,mask,colour,shape\n1.png,3.png,red,round\n3.png,4.png,blue,flat\n")
    with pytest.raises(InputError, match=r"--label-column.*'colour', 'shape'"):
        open_dataset(path)
    assert labelled(open_dataset(path, label_column="Shape")) == [("images/1.png", "round"), ("images/3.png", "flat")]
    assert open_dataset(path, label_column="shape", image_column="mask").names == ["images/3.png", "images/4.png"]
    with pytest.raises(InputError, match="no single column 'size'"):
        open_dataset(path, label_column="size")
    with pytest.raises(InputError, match=r"--image-column.*'left', 'right'"):
        open_dataset(table(folder, "left,right,label\n1.png,3.png,a\n"))


def test_an_empty_label_column_is_not_replaced_by_another(folder):
    with pytest.raises(InputError, match="--label-column"):
        open_dataset(table(folder, "image,label,camera\n1.png,,a\n3.png,,b\n"))


def test_split_and_group_columns(folder):
    path = table(folder, "image,label,Split,group,site\n1,a,Train,p,x\n3,b,valid,,x\n4,a,TEST,p,y\né 2,b,train,,y\n")
    dataset = open_dataset(path)
    assert (dataset.parts.tolist(), dataset.groups.tolist()) == ([TRAIN, VAL, TEST, TRAIN], [0, 1, 0, 3])
    assert open_dataset(path, group="site").groups.tolist() == [0, 0, 2, 2]
    with pytest.raises(InputError, match=r"Row 3 of labels\.csv has the split 'later'"):
        open_dataset(table(folder, "image,label,split\n1,a,train\n3,b,later\n"))


def test_missing_images_and_labels_are_listed(tmp_path):
    write(tmp_path, "cats/1.png", "dogs/1.png", "dogs/2.png", "dogs/3.png")
    dataset = open_dataset(table(tmp_path, "image,label\ncats/1.png,c\ncats/2.png,c\ndogs/1.png,d\ndogs/2.png,\n"))
    assert labelled(dataset) == [("cats/1.png", "c"), ("dogs/1.png", "d")]
    assert dataset.skipped == [
        Skipped("cats/2.png", "no such image (row 3 of labels.csv)"),
        Skipped("dogs/2.png", "no label (row 5 of labels.csv)"),
    ]
    with pytest.raises(InputError, match="2 of the 3 images of class 'c'"):
        open_dataset(table(tmp_path, "image,label\ncats/1.png,c\ncats/2.png,c\ncats/3.png,c\ndogs/1.png,d\n"))


def test_an_id_with_two_images_is_ambiguous(folder):
    path = table(write(folder, "masks/1.png"), BARE)
    with pytest.raises(InputError, match=r"Row 3 .*'images/1.png', 'masks/1.png'.*--include"):
        open_dataset(path)
    assert labelled(open_dataset(path, include=["images"])) == EXPECTED


def test_a_table_for_each_part(tmp_path):
    write(tmp_path, "train/1.png", "train/2.png", "test/1.png")
    table(tmp_path, "id,label\n1,a\n2,b\n", "train.csv")
    table(tmp_path, "id,label\n1,a\n", "sample_submission.csv")
    table(tmp_path, "id\n1\n", "test.csv")
    dataset = open_dataset(tmp_path)
    assert (labelled(dataset), dataset.parts) == ([("train/1.png", "a"), ("train/2.png", "b")], None)
    table(tmp_path, "id,label\n1,b\n", "test.csv")
    dataset = open_dataset(tmp_path)
    assert (labelled(dataset)[2], dataset.parts.tolist()) == (("test/1.png", "b"), [TRAIN, TRAIN, TEST])


def test_class_folders_win_over_a_table_beside_them(tmp_path):
    table(write(tmp_path, "cat/1.png", "dog/2.png"), "image,owner\n1.png,x\n2.png,y\n")
    assert open_dataset(tmp_path).classes == ["cat", "dog"]
    assert open_dataset(tmp_path, label_column="owner").classes == ["x", "y"]


@pytest.fixture(scope="module")
def lasting_folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("table"), *[name for name, _ in EXPECTED])


PIECES = [*',;\t\n\r"/\\ \0', "image", "label", "split", "group", "train", "1.png", "3", "images", "..", "é", "\n"]
SCRAMBLED = st.lists(st.sampled_from(PIECES), max_size=30).map(lambda pieces: "".join(pieces).encode())


@given(
    start=st.sampled_from([b"", CLEAN.encode(), b"1,a\n"]),
    rest=SCRAMBLED | st.binary(),
    name=st.sampled_from(["t.csv", "t.csv", "t.csv", "t.xlsx"]),
)
def test_any_table_gives_a_data_set_or_our_error(lasting_folder, start, rest, name):
    write(lasting_folder, name, content=start + rest)
    try:
        dataset = open_dataset(lasting_folder / name)
    except InputError as error:
        assert name in str(error) or "class" in str(error)
    else:
        assert all(file.read() for file in dataset.images) and all(dataset.classes)


@given(
    st.lists(st.text('ab01é ,;"=<', min_size=1).map(str.strip).filter(bool), min_size=4, max_size=4),
    st.sampled_from(",;\t"),
)
def test_labels_come_back_as_written(lasting_folder, labels, delimiter):
    rows = [(name, label) for (name, _), label in zip(EXPECTED, labels, strict=True)]
    with (path := lasting_folder / "written.csv").open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=delimiter).writerows([("image", "label"), *rows])
    assert labelled(open_dataset(path)) == rows


@pytest.mark.parametrize("labels", [["α", "β"], ["≥5 µm", "<5 µm"], ["✓", "x"], ["猫", "犬"]])  # noqa: RUF001
def test_valid_utf8_is_always_utf8(folder, labels):
    dataset = open_dataset(table(folder, f"image,label\n1.png,{labels[0]}\n3.png,{labels[1]}\n"))
    assert [label for _, label in labelled(dataset)] == labels


def test_a_hidden_sheet_is_not_read(folder):
    book = openpyxl.Workbook()
    old = book.create_sheet("old")
    old.sheet_state = "hidden"
    for row in [("image", "label"), *EXPECTED]:
        book.active.append(row)
    for row in [("image", "label"), *[(name, "stale") for name, _ in EXPECTED * 2]]:
        old.append(row)
    book.save(folder / "labels.xlsx")
    assert labelled(open_dataset(folder)) == EXPECTED
    book.active["XFD1000000"] = "stray"
    book.save(folder / "labels.xlsx")
    with pytest.raises(InputError, match="1,000,000 rows of 16,384 cells"):
        open_dataset(folder)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("metadata.csv", "file_name,label\n1.png,{}\n2.png,{}\n"),
        ("metadata.jsonl", '{{"file_name": "1.png", "label": "{}"}}\n\n{{"label": ["{}"], "file_name": "2.png"}}\n'),
        ("labels.txt", "1.png {}\n2.png {}\n"),
    ],
)
def test_a_table_in_each_parts_folder(tmp_path, name, text):
    for part, labels in [("train", "ab"), ("validation", "ba"), ("test", "bb")]:
        table(write(tmp_path / part, "1.png", "2.png"), text.format(*labels), name)
    dataset = open_dataset(tmp_path)
    assert dataset.names == [f"{part}/{number}.png" for part in ("train", "validation", "test") for number in (1, 2)]
    assert (dataset.labels.tolist(), dataset.parts.tolist()) == ([0, 1, 1, 0, 1, 1], [0, 0, 1, 1, 2, 2])
    (tmp_path / "test/2.png").unlink()
    assert open_dataset(tmp_path).skipped[0].path == "2.png"  # and not another part's image of that name
    if name != "labels.txt":
        table(tmp_path / "train", "", name)
        with pytest.raises(InputError, match=f"train/{name} is empty"):
            open_dataset(tmp_path)


@pytest.mark.parametrize(
    ("yes", "no"), [("1", "0"), ("1.0", "0.0"), ("10e-1", "0.0E+00"), (" 1", " 0"), ("TRUE", "FALSE"), ("1", "")]
)
def test_one_hot_labels(folder, yes, no):
    classes = ["007", "NA", "crème"]
    rows = [[name, *(yes if own == label else no for own in classes)] for name, label in EXPECTED]
    assert labelled(open_dataset(write_table(folder / "a.csv", [["filename", *classes], *rows]))) == EXPECTED
    with_total = [["filename", *classes], *rows * 5, ["Total", 10, 5, 5]]
    assert labelled(open_dataset(write_table(folder / "a.csv", with_total))) == EXPECTED
    with_age = [["filename", *classes, "age"], *([*row, 40] for row in rows)]
    assert labelled(open_dataset(write_table(folder / "a.csv", with_age))) == EXPECTED


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("image,cat,dog\n1,1,0\n3,1,1\n", "Row 3 .* several labels: 'cat', 'dog'.*multi-label.*--label-column"),
        ("image,cat,dog\n1,1,0\n3,0,0\n", "1 row with no 1"),
        ('image,label\n1,"{""choices"": [""a"", ""b""]}"\n', "multi-label"),
        ("filename,class,xmin,ymin\n1.png,cat,0,0\n1.png,dog,5,5\n", "object detection"),
    ],
)
def test_several_labels_an_image_are_refused(folder, text, problem):
    with pytest.raises(InputError, match=problem):
        open_dataset(table(folder, text))


def test_lists_of_path_and_label(folder):
    table(folder, "images/3.png 0\nimages/é 2.png great tit\n", "train.txt")
    table(folder, "# path label\n./images/1.png   0\r\n", "val.txt")
    table(folder, "0 sparrow\n", "classes.txt")
    table(folder, "Birds\nSee 1.png for one\n", "train-notes.txt")
    dataset = open_dataset(folder)
    assert labelled(dataset) == [("images/3.png", "0"), ("images/é 2.png", "great tit"), ("images/1.png", "0")]
    assert dataset.parts.tolist() == [TRAIN, TRAIN, VAL]
    assert open_dataset(table(folder, "3 a\n1 b\n", "ids.txt")).names == ["images/3.png", "images/1.png"]


def test_ids_match_however_they_are_padded(tmp_path):
    path = table(write(tmp_path, "a/001.bmp", "a/2.bmp", "a/010.bmp"), "image ID,class label\n1,2\n002,1\n10.0,1\n")
    assert labelled(open_dataset(path)) == [("a/001.bmp", "2"), ("a/2.bmp", "1"), ("a/010.bmp", "1")]
    write(tmp_path, "a/01.bmp")
    with pytest.raises(InputError, match=r"Row 2 .*'a/001.bmp', 'a/01.bmp'"):
        open_dataset(path)


def test_label_studios_export(folder):
    cells = ["/data/upload/1/0a1b2c3d-3.png", "/data/local-files/?d=set%2F1.png", "/data/upload/1/ffffffff-é_2.png"]
    rows = [[row, 1, label, "2024", row, cell, 1.5] for row, (cell, (_, label)) in enumerate(zip(cells, EXPECTED))]  # noqa: B905
    header = ["annotation_id", "annotator", "choice", "created_at", "id", "image", "lead_time"]
    assert labelled(open_dataset(write_table(folder / "export.csv", [header, *rows]))) == EXPECTED[:3]


def test_absolute_paths_on_windows(monkeypatch):
    disk = {"D:/photos/1.png", "//server/share/2.png", "C:\\tables\\sub/3.png"}
    monkeypatch.setattr(finder, "join", ntpath.join)
    monkeypatch.setattr(finder, "fault", lambda path: None if path in disk else "no such file")
    looking = finder.Finder(Listing, lambda name: True, folder=PureWindowsPath("C:/tables"))
    for cell in ("D:\\photos\\1.png", "D:/photos/1.png", "\\\\server\\share\\2.png", "sub\\3.png"):
        assert looking.find(cell)
    assert {file.path for file in looking.found.files.values()} == disk


def test_classes_that_look_alike_are_named(folder):
    dataset = open_dataset(table(folder, "image,label\n1,Ant.\n3,ant\n4,2\né 2,2.0\n"))
    assert dataset.notes[-1].startswith("'2', '2.0', 'ant', 'Ant.' differ only")
