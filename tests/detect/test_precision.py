import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve

from lqpkit.detect.boxes import overlaps, suppress, vote
from lqpkit.detect.precision import Curve, match


def curve(hits, objects):
    return Curve(-np.arange(len(hits), dtype=float), np.array(hits, bool), objects)


@pytest.mark.parametrize(
    ("hits", "objects", "eleven", "area"),
    [
        ([1, 1], 2, 1, 1),
        ([], 3, 0, 0),
        ([0, 0], 1, 0, 0),
        ([0, 1], 1, 1 / 2, 1 / 2),
        ([1], 2, 6 / 11, 1 / 2),
        ([1, 0, 1], 2, (6 + 5 * 2 / 3) / 11, (1 + 2 / 3) / 2),
        ([1, 0, 0, 1, 1], 4, (3 + 5 * 3 / 5) / 11, (1 + 2 * 3 / 5) / 4),
        ([1, 1, 1], 10, 4 / 11, 3 / 10),  # a recall of exactly 0.3 reaches that point
    ],
)
def test_average_precision_of_known_cases(hits, objects, eleven, area):
    assert curve(hits, objects).ap == pytest.approx(100 * eleven)
    assert curve(hits, objects).ap_all_points == pytest.approx(100 * area)


def test_the_curve_is_scikit_learns():
    ours = curve(hits := np.random.default_rng(0).random(200) < 0.4, hits.sum())
    precision, recall, _ = precision_recall_curve(ours.hits, ours.scores)
    np.testing.assert_allclose(ours.precision, precision[-2::-1])
    np.testing.assert_allclose(ours.recall, recall[-2::-1])


def test_repeats_are_false_and_difficult_objects_count_neither_way():
    truth = np.array([[0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]], float)
    boxes = np.array([[1, 0, 11, 10], truth[0], truth[1], truth[1], [40, 0, 45, 10]])
    judged = match(boxes, np.array([4, 5, 3, 2, 1.0]), truth, np.array([False, True, False]))
    assert judged.scores.tolist() == [5, 4, 1]
    assert judged.hits.tolist() == [True, False, False]  # an overlap of just half is too little
    assert judged.objects == 2


def test_an_image_without_objects_adds_only_false_detections():
    empty = match(np.array([[0, 0, 5, 5.0]]), np.ones(1), np.zeros((0, 4)), np.zeros(0, bool))
    assert Curve.joined([curve([1], 1), empty]).ap == pytest.approx(50)


def test_overlap():
    others = np.array([[0, 0, 2, 2], [1, 1, 3, 3], [3, 3, 4, 4.0]])
    np.testing.assert_allclose(overlaps(others[:1], others), [[1, 1 / 7, 0]])


def test_only_a_box_that_remains_suppresses():
    boxes = np.array([[8, 0, 18, 10], [4, 0, 14, 10], [0, 0, 10, 10], [1, 1, 3, 3.0]])
    assert suppress(boxes, np.array([1, 2, 3, 0.0]), 0.5).tolist() == [2, 0]


def test_close_boxes_vote_and_far_ones_do_not():
    boxes = np.array([[0, 0, 10, 10], [2, 0, 12, 10], [7, 0, 17, 10.0]])
    np.testing.assert_allclose(vote(boxes, np.ones(3), np.array([0])), [[1, 0, 11, 10]])
