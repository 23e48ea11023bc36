import numpy as np
from sklearn.svm import LinearSVC

from lqpkit.detect.svm import ONE, Svm, to_bytes


def test_the_solution_is_liblinears():
    rng = np.random.default_rng(0)
    signs = np.repeat([1, -1], 150)
    rows = to_bytes(rng.normal(0.05 * signs[:, None], 0.3, (300, 40)))
    svm = Svm(40, np.zeros(1), 300)
    for chosen in (np.s_[:200], np.s_[200:]):  # the second solution starts from the first
        for sign in (1, -1):
            own = rows[chosen][signs[chosen] == sign]
            svm.add(own, np.ones((len(own), 1)), sign)
        weights, bias = svm.solve((0.1, 0.2), 1e-4, rng)
    peer = LinearSVC(loss="hinge", C=0.1, class_weight={1: 2}, tol=1e-7, max_iter=10**5)
    peer.fit(rows / ONE, signs)
    np.testing.assert_allclose([*weights, *bias], [*peer.coef_[0], *peer.intercept_], atol=2e-3)


def test_a_weight_stays_above_a_positive_prior():
    svm = Svm(1, np.array([0.25, 0.0]), 2)
    svm.add(np.zeros((1, 1), np.int8), np.array([[1.0, 1.0]]), -1)
    _, extras = svm.solve((100, 100), 1e-6, np.random.default_rng(0))
    np.testing.assert_allclose(extras, [0.25, -1.25], atol=1e-4)


def test_a_full_store_gives_up_its_easiest_negative():
    svm = Svm(1, np.zeros(0), 3)
    svm.add(np.array([[100]], np.int8), np.zeros((1, 0)), +1)
    svm.add(np.array([[-120], [-10]], np.int8), np.zeros((2, 0)), -1)
    svm.solve((1, 1), 1e-3, np.random.default_rng(0))
    svm.add(np.array([[5]], np.int8), np.zeros((1, 0)), -1)
    assert svm.rows[:, 0].tolist() == [100, 5, -10]
