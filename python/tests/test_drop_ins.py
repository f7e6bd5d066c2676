"""The drop-ins against scikit-learn at a tight tolerance."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import kernel_ridge, svm
from sklearn.exceptions import ConvergenceWarning

import representer as r

KERNELS = [{}, {"kernel": "linear"}, {"kernel": "poly", "coef0": 1, "gamma": "auto", "degree": 2}]


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def assert_same_attributes(ours, theirs):
    assert ours.certificate_.certified
    for name in ["support_", "n_support_", "support_vectors_", "dual_coef_", "intercept_", "coef_"]:
        assert hasattr(ours, name) == hasattr(theirs, name)
        if hasattr(ours, name):
            mine, other = getattr(ours, name), getattr(theirs, name)
            assert (sparse.issparse(mine), mine.dtype) == (sparse.issparse(other), other.dtype), name
            # LIBSVM's kernel is rounded to 32 bits.
            assert_allclose(dense(mine), dense(other), atol=2e-3 if name == "dual_coef_" else 1e-4, err_msg=name)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", KERNELS)
def test_svc(wavy, kernel, classes, form):
    (X, y), new = wavy(classes=classes), wavy(500, seed=1)[0]
    y, settings = np.array(list("dbca"))[y], {"C": 2.3, "class_weight": {"b": 1.7}, **kernel}
    ours, theirs = r.SVC(**settings).fit(form(X), y), svm.SVC(**settings, tol=1e-10).fit(form(X), y)
    assert_same_attributes(ours, theirs)
    for change in [{}, {"break_ties": True}, {"break_ties": False, "decision_function_shape": "ovo"}]:
        assert_array_equal(ours.set_params(**change).predict(new), theirs.set_params(**change).predict(new))
        assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=2e-4)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", [*KERNELS, {"gamma": 0}, {"kernel": "poly", "degree": 0}])
def test_svr(wavy, kernel, form):
    X, y = wavy()
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) if kernel else None
    ours = r.SVR(**kernel).fit(form(X), y, weights)
    theirs = svm.SVR(**kernel, tol=1e-10).fit(form(X), y, weights)
    assert_same_attributes(ours, theirs)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4)


@pytest.mark.parametrize(
    "kernel", ["linear", "rbf", "poly", "laplacian", "cosine", "chi2", lambda x, z: np.minimum(x, z).sum()]
)
def test_kernel_ridge(wavy, kernel):
    X, y = wavy(60)
    X, Y, weights = abs(X), np.c_[y, y**2], np.arange(60) % 3
    ours, theirs = (
        kind([0.5, 2], kernel=kernel, gamma=0.4).fit(X, Y, weights + 1)
        for kind in (r.KernelRidge, kernel_ridge.KernelRidge)
    )
    assert ours.certificate_.certified
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=1e-9)
    assert_allclose(ours.predict(X + 1), theirs.predict(X + 1), atol=1e-9)


def test_a_tight_tolerance_agrees_on_many_rows(wavy):
    X, y = wavy(2000)
    for kind, target in ((r.SVC, y > 0), (r.SVR, y)):
        assert_same_attributes(kind(tol=1e-10).fit(X, target), getattr(svm, kind.__name__)(tol=1e-9).fit(X, target))


@pytest.mark.parametrize("kind", [r.SVC, r.SVR, r.KernelRidge])
def test_only_tol_differs_among_the_parameters(kind):
    theirs = getattr(svm, kind.__name__, kernel_ridge.KernelRidge)
    ours, others = (
        [(p.name, p.default, p.kind) for p in inspect.signature(one).parameters.values() if p.name != "tol"]
        for one in (kind, theirs)
    )
    assert ours == others


def test_a_class_without_weight_keeps_its_columns_and_is_never_predicted(wavy):
    X, y = wavy(classes=3)
    model = r.SVC().fit(X, y, y != 0)
    without = r.SVC().fit(X[y != 0], y[y != 0])
    assert_array_equal(model.predict(X), without.predict(X))
    assert_array_equal(model.decision_function(X).argmax(1), model.predict(X))
    assert_array_equal(model.support_, np.flatnonzero(y)[without.support_])
    assert model.n_support_[0] == 0 and r.verify(model, X, y, y != 0).certified


def test_an_infinite_c_gives_the_hard_margin(wavy):
    X, y = wavy(40, classes=2)
    model = r.SVC(C=np.inf, gamma=1).fit(X, y)
    assert (model.decision_function(X) * (2 * y - 1)).min() == pytest.approx(1)
    assert r.verify(model, X, y).certified


def test_max_iter_limits_the_steps(wavy):
    with pytest.warns(ConvergenceWarning):
        model = r.SVC(max_iter=5).fit(*wavy(classes=3))
    assert (list(model.n_iter_), model.fit_status_, model.certificate_.stopped) == ([5] * 3, 1, "iteration-limit")


@pytest.mark.parametrize(
    ("estimator", "weight", "alternative"),
    [
        (r.SVC(kernel="sigmoid"), 1, "rbf"),
        (r.KernelRidge(kernel="sigmoid"), 1, "rbf"),
        (r.SVC(probability=True), 1, "CalibratedClassifierCV"),
        (r.KernelRidge(alpha=0), 1, "small one"),
        (r.SVR(), -1, "0 or more"),
        (r.SVC(kernel="poly", coef0=-1), 1, "coef0 0 or more"),
    ],
)
def test_what_cannot_be_certified_names_the_alternative(wavy, estimator, weight, alternative):
    X, y = wavy(classes=2)
    with pytest.raises(ValueError, match=alternative):
        estimator.fit(X, y, np.r_[weight, np.ones(119)])
