import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image
from skimage import data
from threadpoolctl import threadpool_limits

import lqpkit
from lqpkit import Feature, InputError, strips
from lqpkit.learning.counting import Draft, count_inputs

PHOTOS = [data.camera()[100:260, 150:350], data.gravel()[:120, :150], data.brick()[:99, :77]]
SMALL = Feature(words=12, sub_words=8)


def arrays(model):
    return [
        array.tolist()
        for band in model.bands
        for codebook in band.codebooks
        for array in (*codebook.tables, *codebook.centres, codebook.frequent)
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mes photos é")
    for number, photo in enumerate(PHOTOS):
        Image.fromarray(photo).save(folder / f"{number}.PNG")
    (folder / "notes.txt").write_text("not an image")
    return folder


def test_the_seed_alone_decides_the_model(folder):
    expected = arrays(lqpkit.learn(PHOTOS, SMALL, n_jobs=1))
    with threadpool_limits(3):
        assert arrays(lqpkit.learn(PHOTOS[::-1], SMALL, n_jobs=3)) == expected
    assert arrays(lqpkit.learn(folder, SMALL)) == expected
    assert arrays(lqpkit.learn(iter(PHOTOS), SMALL)) == expected
    assert arrays(lqpkit.learn(folder.glob("*.PNG"), SMALL)) == expected
    assert arrays(lqpkit.learn(PHOTOS, SMALL, seed=1)) != expected


def test_an_array_is_one_image_or_a_stack():
    feature, image = Feature("disk3", words=8, color="rgb"), data.astronaut()[:60, :70]
    assert arrays(lqpkit.learn(image, feature)) == arrays(lqpkit.learn([image], feature))
    for stack in (np.stack([image, image[::-1]]), np.stack([image[..., 0], image[..., 1]])):
        assert arrays(lqpkit.learn(stack, feature)) == arrays(lqpkit.learn(list(stack), feature))


def test_each_octave_and_feature_has_its_own_codebooks():
    two = Feature("disk3", words=10, octaves=2)
    model = lqpkit.learn(PHOTOS, [lqpkit.presets.lbp[0], two, SMALL])
    assert [band.feature.bins for band in model.bands] == [59, 20, 20, 24]
    assert [band.octave for band in model.bands] == [0, 0, 1, 0]
    assert arrays(lqpkit.Model(model.bands[1:3])) == arrays(lqpkit.learn(PHOTOS, two))
    assert arrays(lqpkit.Model(model.bands[1:2])) != arrays(lqpkit.Model(model.bands[2:3]))


@pytest.mark.parametrize("geometry", ["circ5", "hvda5cs", "square5cs"])
def test_counts_equal_those_of_the_model_s_patterns(geometry, monkeypatch):
    quantizer = "ternary" if geometry == "square5cs" else "split"
    feature = Feature(geometry, quantizer, words=4, coder="table", color="rgb", octaves=2)
    image = data.astronaut()[:91, 100:203]
    model = lqpkit.learn(image, feature)
    monkeypatch.setattr(strips, "STRIP_PIXELS", 2000)
    counts = count_inputs([Draft(feature, 1)], [image, image], "", 1)
    for half, codebook in enumerate(model.bands[1].codebooks):
        patterns = model.patterns(image, band=1)[:, half].ravel().astype(int)
        expected = np.bincount(patterns, minlength=feature.possible_patterns)
        np.testing.assert_array_equal(counts[0, half, 0], 2 * expected)
        assert expected[codebook.frequent].tolist() == sorted(expected[expected > 0])[::-1]


def test_a_cascade_s_words_are_the_means_of_their_inputs():
    feature = Feature("disk7", "binary", words=10, sub_words=8)
    model = lqpkit.learn(PHOTOS[1], feature)
    centres = model.bands[0].codebooks[0].centres[-1]
    digits = 256.0 * model.digits(PHOTOS[1]).reshape(-1, 48)[:, feature.tree[-1].digits]
    codes = model.codes(PHOTOS[1]).ravel()
    means = np.array([digits[codes == word].mean(0) for word in range(10)])
    assert np.abs(means - centres).mean() < 0.06 * 256


def test_memory_does_not_grow_with_the_images():
    def peak(count):
        rng = np.random.default_rng(0)
        images = (rng.integers(256, size=(256, 512), dtype=np.uint8) for _ in range(count))
        tracemalloc.start()
        lqpkit.learn(images, Feature("disk7", "binary", words=4, sub_words=2), n_jobs=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(140) * 1.1 > peak(280)


@pytest.mark.parametrize(
    "feature",
    [Feature(), Feature("disk3", words=2), Feature("disk3", "binary", words=2, symmetry="both")],
)
def test_too_few_patterns_are_refused(feature):
    with pytest.raises(InputError, match=r"fewer distinct patterns \(1\b.*than words"):
        lqpkit.learn(np.full((40, 40), 7, np.uint8), feature)


def test_patterns_are_counted_whole_and_not_leaf_by_leaf():
    image = np.random.default_rng(0).integers(2, size=(12, 12), dtype=np.uint8) * 255
    digits = lqpkit.load("default").digits(image)[0].reshape(2, -1, 24)
    distinct = min(len(np.unique(half, axis=0)) for half in digits)
    assert lqpkit.learn(image, Feature(words=distinct, sub_words=8)).bins == 2 * distinct
    with pytest.raises(InputError, match=rf"\({distinct}\)"):
        lqpkit.learn(image, Feature(words=distinct + 1, sub_words=8))


@pytest.mark.parametrize(
    ("images", "message"), [([], "no images"), ([np.zeros((4, 40), np.uint8)], "smaller than")]
)
def test_unusable_images_are_refused(images, message):
    with pytest.raises(InputError, match=message):
        lqpkit.learn(images)


def test_the_default_model_is_as_documented():
    model = lqpkit.load("default")
    assert model.features == (Feature("disk5", "split", 5, 100),)
    assert not model.features[0].direct
    assert model.histogram(data.coins()).all()


def test_the_command_concatenates_features(cli, folder, tmp_path):
    options = ["--geometry", "hv3", "--offsets", "1,0 0,-1.5 -2,0", "--tau", 2, "--tau", 9]
    outcome = cli("learn", folder, "-o", tmp_path / "m.npz", *options, "--words", 6, "--json")
    assert outcome.json["bins"] == 24
    assert lqpkit.load(tmp_path / "m.npz").features == (
        Feature("hv3", tau=2, words=6),
        Feature([(1, 0), (0, -1.5), (-2, 0)], tau=9, words=6),
    )


def test_options_change_a_preset_and_fixed_tables_need_no_images(cli, tmp_path):
    assert cli("learn", "--preset", "ltp", "--color", "rgb", "-o", tmp_path / "m.npz").status == 0
    model = lqpkit.load(tmp_path / "m.npz")
    assert (model.bins, model.features[0].color, model.features[0].inclusive) == (118, "rgb", True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--tau 2 --tau 5 --words 9 --words 8 --words 7", "--tau gives 2 but --words gives 3"),
        ("--tau x", "not a number"),
        ("--tau 2,5", "takes 1 tau"),
        ("--preset lbp --words 30", "59 words"),
        ("--geometry disk7 --coder table", "cascade"),
        ("missing.png", "missing.png does not exist"),
    ],
)
def test_bad_options_get_one_line(cli, folder, tmp_path, options, message):
    outcome = cli("learn", folder, "-o", tmp_path / "m.npz", *options.split())
    assert outcome.status == 2 and message in outcome.stderr
    assert outcome.stderr.count("\n") == 1 and not (tmp_path / "m.npz").exists()


def test_presets_and_options_load_without_numpy():
    modules = "lqpkit.presets, lqpkit_cli.commands.learn, lqpkit_cli.commands.classify"
    script = f"import sys, {modules}; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
