from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import lqpkit
from lqpkit import Feature, InputError
from lqpkit.detect import Recipe, evaluate, load_detector, read_dataset, train, voc_layout
from lqpkit.detect.boxes import overlaps
from lqpkit.detect.dataset import Sample
from lqpkit.detect.stage import Stage
from lqpkit.detect.star import reflect
from lqpkit.detect.svm import Svm
from lqpkit.detect.unboxed import mark_unboxed

QUICK = Recipe("fhog", (Feature("disk3", words=16),), passes=2)


@pytest.fixture(scope="module")
def splits(voc):
    at = voc_layout(voc)
    return [read_dataset(at["images"], at["annotations"], at[s]) for s in ("image_set", "test_set")]


def test_a_single_root_is_symmetric_and_finds_new_objects(splits):
    detector = train(splits[0], QUICK)
    [component] = detector.components
    mirrored = reflect(component.root, detector.features.mirror([], 8))
    np.testing.assert_allclose(mirrored, component.root, atol=1e-6)
    assert evaluate(detector, splits[1]).ap > 90


def test_a_root_with_a_codebook_for_each_cell(splits, tmp_path):
    recipe = replace(QUICK, features="lqp-cells", lqp=(Feature("disk3", words=6),), margin=0)
    train(splits[0], replace(recipe, height=32)).save(tmp_path / "cells.npz")
    assert evaluate(tmp_path / "cells.npz", splits[1]).ap > 80


def test_a_mirrored_pair_learns_which_way_objects_face(splits):
    detector = train(splits[0], replace(QUICK, features="lqp+fhog", parts=2))
    assert evaluate(detector, splits[1]).ap > 90
    for sample in splits[1]:
        image = lqpkit.read_image(sample.image, "rgb")
        plain, mirrored = (detector.detect(pixels, -1)[:1] for pixels in (image, image[:, ::-1]))
        assert plain.parts.shape == (1, 2, 4)
        assert plain.components[0] != mirrored.components[0]


@pytest.mark.parametrize("stop", [2, 5])
def test_interruptions_and_threads_change_nothing(splits, tmp_path, monkeypatch, stop):
    recipe, samples = replace(QUICK, features="lqp", parts=1), splits[0][:5]
    train(samples, recipe).save(tmp_path / "whole.npz")
    run_pass, passes = Stage.run_pass, []

    def interrupted(stage, number, title):
        passes.append(number)
        if len(passes) == stop + 1:
            raise KeyboardInterrupt
        run_pass(stage, number, title)

    monkeypatch.setattr(Stage, "run_pass", interrupted)
    monkeypatch.setattr("lqpkit.strips._threads", 3)
    with pytest.raises(KeyboardInterrupt):
        train(samples, recipe, checkpoint=tmp_path / "state")
    train(samples, recipe, checkpoint=tmp_path / "state").save(tmp_path / "resumed.npz")
    assert passes == [*range(stop + 1), *range(stop, 6)]
    assert (tmp_path / "resumed.npz").read_bytes() == (tmp_path / "whole.npz").read_bytes()


def test_another_runs_checkpoint_is_not_used(splits, tmp_path):
    train(splits[0][:4], QUICK, checkpoint=tmp_path)
    resumed, fresh = (train(splits[0][4:8], QUICK, checkpoint=at) for at in (tmp_path, None))
    np.testing.assert_array_equal(resumed.components[0].root, fresh.components[0].root)


def test_the_memory_limit_holds_or_is_refused(splits, monkeypatch):
    add, sizes = Svm.add, []
    monkeypatch.setattr(
        Svm, "add", lambda svm, *rest: (sizes.append(svm.rows.nbytes), add(svm, *rest))
    )
    assert evaluate(train(splits[0], replace(QUICK, memory=0.001)), splits[1]).ap > 90
    assert max(sizes) < 1e6
    with pytest.raises(InputError, match="memory limit of at least"):
        train(splits[0], replace(QUICK, memory=0.0001))


def test_six_components_survive_the_file(splits, tmp_path):
    detector = train(splits[0][:9], replace(QUICK, components=6, passes=1), model=None)
    detector.save(tmp_path / "six.npz")
    found, again = (
        d.detect(splits[1][0].image, -1) for d in (detector, load_detector(tmp_path / "six.npz"))
    )
    assert len(detector.components) == 6 and len(found)
    assert found.records() == again.records()


def test_objects_without_a_box_are_found_and_not_learned_as_background(splits, tmp_path):
    samples, hidden = [], []
    for left, right in zip(splits[0][::2], splits[0][1::2], strict=True):
        pixels = np.hstack([lqpkit.read_image(each.image, "rgb") for each in (left, right)])
        Image.fromarray(pixels).save(tmp_path / left.image.name)
        samples.append(replace(left, image=tmp_path / left.image.name))
        hidden.append(right.boxes("flag")[0] + (160, 0, 160, 0))
    background = Sample(splits[1][0].image)
    *marked, untouched = mark_unboxed([*samples, background], train(splits[0], QUICK), 1)
    assert untouched == background
    for sample, box in zip(marked, hidden, strict=True):
        boxes, difficult = sample.boxes("flag")
        assert difficult.tolist() == [False, True] and overlaps(boxes[1:], box) > 0.5

    def typical_score(recipe):
        detector = train(samples, recipe)
        return np.median([detector.detect(each.image, -9).scores[0] for each in splits[1]])

    assert typical_score(replace(QUICK, unboxed=1)) > typical_score(QUICK) + 0.1
