import shutil
from dataclasses import replace

import joblib
import numpy as np
import pytest
from distributed import Client, get_task_stream
from PIL import Image

import lqpkit
from lqpkit import Feature, InputError, classify, presets
from lqpkit.classify import training
from lqpkit.classify.dataset import held_out

SMALL = Feature("hvda5", words=16, sub_words=8)
SMALL_OPTIONS = ["--geometry", "disk3", "--words", 16]


@pytest.fixture
def scratch(textures, tmp_path):
    return shutil.copytree(textures, tmp_path / "textures")


@pytest.mark.parametrize(
    "options", [["--classifier", "linear"], [], ["--distance", "intersection", "-k", 1]]
)
def test_train_then_predict_unseen_samples(cli, textures, scratch, tmp_path, options):
    for sample in scratch.glob("*/sample 2"):
        shutil.rmtree(sample)
    model = tmp_path / "model.npz"
    trained = cli("classify", "train", scratch, "-o", model, *SMALL_OPTIONS, *options, "--json")
    assert trained.json["classes"] == ["brick", "grass", "gravel"] and trained.json["images"] == 36
    found = cli("classify", "predict", model, *textures.glob("*/sample 2"), "--json")
    right = [f"{p['class']}/sample 2" in p["image"] for p in found.json["predictions"]]
    assert len(right) == 18 and sum(right) >= 17


def test_the_linear_head_is_plain_arrays(textures, tmp_path):
    classify.train(textures, lqpkit.load("default"), "linear").save(tmp_path / "m.npz")
    model, image = lqpkit.load(tmp_path / "m.npz"), textures / "grass/sample 1/2.png"
    counts, head = model.histogram(image), model.head
    scores = head.arrays["weights"] @ np.sqrt(counts / counts.sum()) + head.arrays["biases"]
    assert (
        [head.settings["classes"][scores.argmax()]] == classify.predict(model, image) == ["grass"]
    )
    broken = replace(model, head=replace(head, arrays={"weights": np.zeros((3, 7))}))
    with pytest.raises(InputError, match="damaged"):
        classify.predict(broken, image)


def test_the_best_preset_suits_small_and_even_flat_images(scratch):
    for sample in scratch.glob("*/sample 2"):
        shutil.rmtree(sample)
    (scratch / "flat").mkdir()
    for level in (0, 90, 255):
        Image.new("L", (28, 28), level).save(scratch / "flat" / f"{level}.png")
    features = [replace(feature, words=24, sub_words=6) for feature in presets.best]
    knn = classify.Classifier("knn", neighbors=1)
    results = classify.compare(scratch, features, [knn, "linear"], repeats=1)
    assert min(result.accuracy for result in results) > 80
    assert len({(feature.color, feature.pixel_bits) for feature in presets.best}) == 1
    assert not any(feature.direct for feature in presets.best)


@pytest.mark.parametrize("protocol", ["halves", "samples"])
def test_codebooks_never_see_the_test_side(textures, protocol, monkeypatch):
    seen = []

    def spy(images, *arguments, **options):
        seen.append(set(images))
        return lqpkit.learn(images, *arguments, **options)

    monkeypatch.setattr(training, "learn", spy)
    dataset = classify.read_classes(textures)
    result = classify.evaluate(dataset, Feature("hv3", words=8), protocol=protocol, repeats=6)
    paths, folds = np.array(dataset.paths), held_out(dataset, protocol, 6)
    assert seen == [set(paths[~test]) for test in folds]
    tested = [[9, 9, 9]] * 6 if protocol == "halves" else [[6, 6, 6]] * 3
    assert result.confusions.sum(2).tolist() == tested
    assert len({test.tobytes() for test in folds}) == len(folds)


def test_samples_are_left_out_whole_whatever_their_names(scratch):
    (scratch / "grass/sample 0").rename(scratch / "grass/lawn")
    dataset = classify.read_classes(scratch)
    folds = held_out(dataset, "samples")
    assert [set(dataset.samples[test]) for test in folds] == [
        {"lawn", "sample 0"},
        {"sample 1"},
        {"sample 2"},
    ]


def test_evaluate_draws_the_confusion_matrix(cli, scratch, tmp_path):
    (scratch / "grass").rename(scratch / r"$\grass é$")
    picture = tmp_path / "confusion.png"
    options = ["--preset", "ltp", "--protocol", "samples", "--confusion", picture, "--json"]
    found = cli("classify", "evaluate", scratch, *options).json
    assert found["accuracy"] == pytest.approx(100 * np.trace(found["confusion"]) / 54)
    assert found["accuracy"] > 90
    with Image.open(picture) as image:
        assert len(image.getcolors(1 << 24)) > 10


def test_sweep_crosses_the_values(cli, textures):
    options = ["--geometry", "hv3,disk3", "--words", 4, "--words", 8, "--tau", "2,9", "--json"]
    outcome = cli("classify", "sweep", textures, *options, "--repeats", 1)
    rows = outcome.json["results"]
    assert [(row["geometry"], row["tau"], row["words"]) for row in rows] == [
        (geometry, tau, words)
        for geometry in ("hv3", "disk3")
        for tau in (2, 9)
        for words in (4, 8)
    ]
    alone = classify.evaluate(textures, Feature("disk3", tau=9, words=8), repeats=1)
    assert (rows[-1]["accuracy"], rows[-1]["table_bits"]) == (alone.accuracy, 2 * 256 * 3)
    assert "table kbit" in outcome.stderr


@pytest.mark.parametrize("command", ["train", "evaluate", "predict"])
def test_an_unreadable_image_is_named(cli, textures, scratch, tmp_path, command):
    victim, model = scratch / "gravel/sample 1/3.png", tmp_path / "m.npz"
    victim.write_bytes(victim.read_bytes()[:300])
    classify.train(textures, "lbp").save(model)
    arguments = {
        "train": [scratch, "-o", model, "--preset", "lbp"],
        "evaluate": [scratch, *SMALL_OPTIONS],
        "predict": [model, scratch],
    }
    outcome = cli("classify", command, *arguments[command])
    assert outcome.status == 2 and str(victim) in outcome.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate {}/brick --protocol samples", "CLASS/SAMPLE/image"),
        ("evaluate {} --repeats 0", "repeats"),
        ("evaluate {} -k 40", "40 neighbours"),
        ("evaluate {} --confusion out.doc", "suffix"),
        ("evaluate {} --model default --tau 3", "its own features"),
        ("predict default {}", "holds no classifier"),
    ],
)
def test_bad_requests_get_one_line(cli, textures, arguments, message):
    outcome = cli("classify", *(word.format(textures) for word in arguments.split()))
    assert outcome.status == 2 and message in outcome.stderr and outcome.stderr.count("\n") == 1


def test_one_class_is_refused(textures):
    with pytest.raises(InputError, match="two or more classes"):
        classify.train(textures / "brick/sample 0")


def test_a_dask_cluster_gives_the_same_model(textures):
    expected = classify.train(textures, SMALL, n_jobs=1)
    cluster = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1"}
    with Client(dashboard_address=None, **cluster), joblib.parallel_config("dask"):
        with get_task_stream() as stream:
            found = classify.train(textures, SMALL)
            predicted = classify.predict(found, textures / "brick")
    assert len(stream.data) >= 6 and predicted == ["brick"] * 18
    np.testing.assert_array_equal(
        found.head.arrays["histograms"], expected.head.arrays["histograms"]
    )
