import pytest
from PIL import Image

from lqpkit import InputError
from lqpkit.detect.annotations import Annotation, read_annotations
from lqpkit.detect.dataset import choose_label, read_dataset

XML = """<annotation>
  <filename>wrong.txt</filename>
  <object>
    <name>Person</name>
    <part><name>head</name><bndbox><xmin>3</xmin><ymin>3</ymin></bndbox></part>
    <bndbox><xmin>1</xmin><ymin>2</ymin>
      <xmax>10.5</xmax><ymax>20</ymax></bndbox>
  </object>
  <object><name>dog</name><difficult>1</difficult>
    <bndbox><xmax>9</xmax><xmin>5</xmin><ymin>5</ymin><ymax>9</ymax></bndbox>
  </object>
</annotation>
"""
TEXT = """# PASCAL Annotation Version 1.00
Database : "Rhône-Alpes"
Objects with ground truth : 2 { "PASpersonWalking" "PASdogLeftDifficult" }
# Top left pixel co-ordinates : (1, 1)
Bounding box for object 1 "PASpersonWalking" (Xmin, Ymin) - (Xmax, Ymax) : (1, 2) - (10.5, 20)
Bounding box for object 2 "PASdogLeftDifficult" (Xmin, Ymin) - (Xmax, Ymax) : (5, 5) - (9, 9)
"""
OBJECTS = Annotation("person", (0, 1, 10.5, 20)), Annotation("dog", (4, 4, 9, 9), True)


def read(folder, name, text, encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return read_annotations(folder / name)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.xml", XML, "utf-8"),
        ("a.XML", XML, "utf-16"),
        ("a.txt", TEXT, "latin-1"),
        ("a.txt", TEXT, "utf-8-sig"),
    ],
)
def test_both_formats_give_the_same_objects(tmp_path, name, text, encoding, newline):
    assert read(tmp_path, name, text.replace("\n", newline), encoding) == OBJECTS


def test_inria_counts_from_zero(tmp_path):
    assert read(tmp_path, "a.txt", TEXT.replace("(1, 1)", "(0, 0)"))[1].box == (5, 5, 10, 10)


def test_a_repeated_object_counts_once(tmp_path):
    objects = XML[XML.index("<object>") : XML.index("</annotation>")]
    assert read(tmp_path, "a.xml", f"<annotation>{objects * 2}</annotation>") == OBJECTS


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("a.xml", "10.5", "ten", "line 7: xmax"),
        ("a.xml", "10.5", "nan", "line 7: xmax"),
        ("a.xml", "<ymax>20</ymax>", "", "line 6: <bndbox> has no <ymax>"),
        ("a.xml", "</part>", "", "line 8: bad XML"),
        ("a.xml", "<xmax>9", "<xmax>2", "line 10: the box ends before"),
        ("a.xml", "<difficult>1", "<difficult>maybe", "line 9: difficult"),
        ("a.txt", "(9, 9)", "(9,", "line 6: expected"),
        ("a.txt", "(5, 5)", "(5, y)", "line 6: ymin"),
        ("a.txt", "truth : 2", "truth : 3", "line 3: 3 objects"),
        ("a.txt", TEXT, "0 0.5 0.5 0.1 0.2", "line 1: this is not"),
    ],
)
def test_a_fault_names_its_file_and_line(tmp_path, name, old, new, message):
    with pytest.raises(InputError, match=f"{name}, {message}"):
        read(tmp_path, name, (XML if name == "a.xml" else TEXT).replace(old, new))


@pytest.fixture
def folder(tmp_path):
    for name in ("a", "b.1", "c d"):
        Image.new("L", (4, 4)).save(tmp_path / f"{name}.png")
        (tmp_path / f"{name}.xml").write_text(XML)
    return tmp_path


def test_image_sets_take_names_paths_and_class_lists(folder):
    (folder / "set.txt").write_text("c d -1\n\nTrain\\pos\\b.1.png\nb.1\n")
    samples = read_dataset(folder, folder, folder / "set.txt")
    assert [sample.image.name for sample in samples] == ["c d.png", "b.1.png"]
    assert choose_label(samples, None) == "person"
    with pytest.raises(InputError, match="no 'cat'; choose --class from person"):
        choose_label(samples, "cat")


def test_nothing_is_skipped_silently(folder):
    (folder / "set.txt").write_text("a\nmissing\n")
    with pytest.raises(InputError, match=r"set\.txt, line 2: 'missing'"):
        read_dataset(folder, folder, folder / "set.txt")
    (folder / "a.png").unlink()
    with pytest.raises(InputError, match="no image named a"):
        read_dataset(folder, folder)
