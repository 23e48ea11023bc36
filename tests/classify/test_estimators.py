import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import lqpkit
from lqpkit import InputError, LQPTransformer
from lqpkit.classify import HistogramNeighbors, read_classes
from lqpkit.classify.linear import fit_linear
from lqpkit.classify.neighbors import distances


def test_the_transformer_works_in_a_grid_search_and_pickles(textures):
    dataset = read_classes(textures)
    pipeline = make_pipeline(LQPTransformer(geometry="disk3", normalize="l1"), HistogramNeighbors())
    search = GridSearchCV(pipeline, {"lqptransformer__words": [4, 16]}, cv=2, error_score="raise")
    search.fit(dataset.paths, dataset.labels)
    assert search.best_score_ > 0.9
    best = search.best_estimator_
    assert best[0].model_.bins == 2 * search.best_params_["lqptransformer__words"]
    images = np.stack([lqpkit.read_image(path) for path in dataset.paths])
    copy = pickle.loads(pickle.dumps(best))
    np.testing.assert_array_equal(copy[0].transform(images), best[0].transform(dataset.paths))
    with pytest.raises(NotFittedError):
        clone(best[0]).transform(images)


def test_each_band_is_normalised_alone(textures):
    paths = read_classes(textures).paths[:4]
    transformer = LQPTransformer("ltp", octaves=2).fit(paths)
    counts = np.array([transformer.model_.histogram(path) for path in paths]).reshape(4, 2, 118)
    expected = np.sqrt(counts / counts.sum(2, keepdims=True)).reshape(4, -1)
    np.testing.assert_allclose(transformer.transform(paths), expected, rtol=1e-6)
    assert len(set(transformer.get_feature_names_out())) == 236


def test_the_transformer_can_use_a_model_as_it_is(textures):
    path = read_classes(textures).paths[0]
    transformer = clone(LQPTransformer(model=lqpkit.load("default"), normalize="none"))
    expected = lqpkit.load("default").histogram(path)
    np.testing.assert_array_equal(transformer.fit_transform([path]), [expected])
    with pytest.raises(InputError, match="one or the other"):
        transformer.set_params(words=8).fit([path])


@pytest.mark.parametrize("images", [np.zeros((9, 9), np.uint8), "folder", iter([])])
def test_the_transformer_needs_a_sequence(images):
    with pytest.raises(InputError, match="sequence of images"):
        LQPTransformer().fit(images)


def test_distances_match_their_definitions():
    a, b = np.split(np.random.default_rng(0).poisson(1, (60, 37)).astype(np.float32), [35])
    np.testing.assert_allclose(distances(a, b, True), -additive_chi2_kernel(a, b), rtol=1e-5)
    np.testing.assert_array_equal(distances(a, b, False), -np.minimum(a[:, None], b).sum(2))


def test_the_majority_wins_and_a_tie_goes_to_the_nearest():
    known = [[10, 0], [9, 1], [8, 2], [7, 3]]
    for distance in ("chi2", "intersection"):
        voters = HistogramNeighbors(3, distance)
        assert voters.fit(known, list("zaab")).predict([[10, 0]]) == ["a"]
        assert voters.fit(known, list("zaba")).predict([[10, 0]]) == ["z"]


def test_the_linear_classifier_tends_to_plain_discriminant_analysis():
    rng, labels = np.random.default_rng(0), np.arange(300) % 3
    values = (rng.normal(size=(300, 6)) + np.eye(6)[labels]) @ rng.normal(size=(6, 6))
    weights, biases = fit_linear(values, labels, 1e-9)
    expected = LinearDiscriminantAnalysis().fit(values, labels).predict(values)
    np.testing.assert_array_equal((values @ weights.T + biases).argmax(1), expected)


def test_the_linear_classifier_is_the_same_with_more_bins_than_images():
    rng, labels = np.random.default_rng(0), np.arange(12) % 3
    values = rng.random((12, 20))
    wide, tall = (
        fit_linear(values, labels, 1),
        fit_linear(np.tile(values, (2, 1)), np.tile(labels, 2), 1),
    )
    np.testing.assert_allclose(wide[0], tall[0], rtol=1e-4)
    weights, biases = fit_linear(values[:3], labels[:3], 1)  # one image of each class
    assert (values[:3] @ weights.T + biases).argmax(1).tolist() == [0, 1, 2]
