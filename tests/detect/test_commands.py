import shutil

import numpy as np
import pytest
from PIL import Image
from skimage import data

import lqpkit
from lqpkit.detect import load_detector


def dataset(voc, split):
    folders = "--images", voc / "JPEGImages", "--annotations", voc / "Annotations"
    return *folders, "--image-set", voc / f"ImageSets/Main/{split}.txt"


def test_train_run_and_evaluate(cli, voc, tmp_path):
    flag, picture, plot = tmp_path / "flag.npz", tmp_path / "boxes.png", tmp_path / "curve.png"
    trained = cli(
        "detect",
        "train",
        *dataset(voc, "trainval"),
        "--model",
        "default",
        "--passes",
        2,
        "-o",
        flag,
    )
    assert trained.status == 0 and "Pass 2 of 2" in trained.stderr
    assert list(tmp_path.iterdir()) == [flag]
    assert lqpkit.load(flag).features == lqpkit.load("default").features

    result = cli("detect", "evaluate", flag, *dataset(voc, "test"), "--plot", plot, "--json").json
    assert result["ap"] > 85 and result["ap_all_points"] > 85 and result["objects"] == 8
    assert Image.open(plot).width > 400

    photo = voc / "JPEGImages/000001.jpg"
    best = cli("detect", "run", flag, photo, "-o", picture, "--json").json["detections"][0]
    left, top, _, bottom = np.rint(best["box"]).astype(int).tolist()
    assert best["label"] == "flag"
    assert Image.open(picture).getpixel((left, (top + bottom) // 2 + 5)) == (255, 59, 48)


def test_compare_prints_a_table_and_keeps_its_detectors(cli, voc, tmp_path):
    arguments = "detect", "compare", "hog", "lbp", "--voc", voc, "--passes", 1, "-o", tmp_path
    first, again = cli(*arguments), cli(*arguments, "--json")
    assert "Pass" in first.stderr and "Pass" not in again.stderr
    assert [row["features"] for row in again.json["results"]] == ["hog", "lbp"]
    assert f"| lbp      | {again.json['results'][1]['ap']:.1f}" in first.stdout


@pytest.mark.parametrize("name", ["person", "person-root"])
@pytest.mark.parametrize("size", [(1, 1), (47, 300), (300, 111)])
def test_an_image_smaller_than_the_window_gives_no_detections(cli, tmp_path, name, size):
    Image.fromarray(data.astronaut()).resize(size).save(tmp_path / "small.png")
    outcome = cli("detect", "run", name, tmp_path / "small.png", "--threshold", -9, "--json")
    assert (outcome.status, outcome.json) == (0, {"detections": []})


def test_person_root_fits_the_hardware():
    [band], [component] = lqpkit.load("person-root").bands, load_detector("person-root").components
    assert (band.feature.color, band.feature.words, band.feature.direct) == ("grey", 100, False)
    assert component.root.shape[2] == 201 and not len(component.parts)


def test_bad_input_is_one_line(cli, voc, tmp_path):
    photo = shutil.copy(voc / "JPEGImages/000001.jpg", tmp_path)
    (tmp_path / "000001.xml").write_text("<annotation>\n<object>\n</annotation>")
    here = "--images", tmp_path, "--annotations", tmp_path
    train = "train", *dataset(voc, "test"), "-o", tmp_path / "out.npz"
    for arguments, cause in [
        (("run", "default", photo), "not a detector"),
        (("run", "person-root", photo, "-o", photo), "would replace"),
        (("run", "person-root", photo, "-o", tmp_path / "a.doc"), "picture format"),
        (("run", "person-root", photo, "--levels", 0), "levels must be"),
        (("evaluate", "person-root", *here), "000001.xml, line 3"),
        (("evaluate", "person-root", *dataset(voc, "test")), "no 'person'"),
        ((*train, "--features", "sift"), "not 'sift'"),
        ((*train, "--parts", 8, "--components", 1), "components must be"),
        ((*train, "--features", "hog", "--height", 256), "large enough"),
        (("compare", "--voc", voc, "--test-set", voc / "ImageSets/Main/trainval.txt"), "in both"),
    ]:
        outcome = cli("detect", *arguments)
        assert outcome.status == 2 and cause in outcome.stderr.splitlines()[-1]
