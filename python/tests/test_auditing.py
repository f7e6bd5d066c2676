"""`verify` and `diagnose`."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import kernel_ridge, svm
from sklearn.metrics.pairwise import rbf_kernel

import representer as r

matplotlib.use("agg")


@pytest.mark.parametrize("kernel", ["rbf", "poly", "precomputed", rbf_kernel])
@pytest.mark.parametrize(("kind", "classes"), [(svm.SVC, 2), (svm.SVC, 3), (svm.SVR, 0)])
def test_their_svm_passes_when_tight_and_fails_when_loose(wavy, kind, classes, kernel):
    X, y = wavy(classes=classes)
    X = rbf_kernel(X) if kernel == "precomputed" else sparse.csr_array(X) if kernel == "poly" else X
    weights = 1 + np.arange(len(y)) % 2
    tight, loose = (kind(kernel=kernel, tol=tol).fit(X, y, weights) for tol in (1e-9, 0.05))
    best, found = r.verify(tight, X, y, weights, rigorous=True), r.verify(loose, X, y, weights)
    assert best.certified and best.proved and best.enclosure[0] <= best.objective <= best.enclosure[1] * (1 + 1e-6)
    assert not found.certified and "loose tolerance" in str(found)
    assert found.dual_objective <= best.objective <= found.objective
    assert found.optimum == pytest.approx(best.objective, rel=1e-6)


def test_the_objective_is_the_one_that_numpy_finds(wavy):
    X, y = wavy(classes=2)
    model = svm.SVC(C=5, gamma=0.7, class_weight={0: 2}).fit(X, y)
    a = model.dual_coef_[0]
    penalty = a @ rbf_kernel(model.support_vectors_, gamma=0.7) @ a / 2
    loss = 5 * (2 - y) @ np.maximum(0, 1 - (2 * y - 1) * model.decision_function(X))
    found = r.verify(model, X, y)
    assert (found.objective, found.dual_objective) == pytest.approx((loss + penalty, abs(a).sum() - penalty), rel=1e-10)


def test_zero_weights_do_not_confuse_the_audit_as_they_do_their_support(wavy):
    X, y = wavy(classes=2)
    weights = np.arange(len(y)) % 3
    assert r.verify(svm.SVC(tol=1e-9).fit(X, y, weights), X, y, weights).certified


def test_their_kernel_ridge_passes_until_timestamps_spoil_its_kernel(wavy, root):
    X, y = wavy()
    for kernel in ("rbf", "cosine"):
        assert r.verify(kernel_ridge.KernelRidge([1, 2], kernel=kernel).fit(X, np.c_[y, -y]), X, np.c_[y, -y]).certified
    table = pd.read_csv(root / "tests/data/trouble/timestamp-ridge.csv")
    y, settings = table.pop("y"), {"alpha": 0.01, "kernel": "rbf", "gamma": 0.0005}
    with pytest.warns(UserWarning, match="Singular"):
        found = r.verify(kernel_ridge.KernelRidge(**settings).fit(table, y), table, y)
    assert not found.certified and found.optimum == pytest.approx(33.0552287)
    assert r.KernelRidge(**settings).fit(table, y).certificate_.objective == pytest.approx(33.0552287)


def test_other_estimators_and_other_rows_are_refused(wavy):
    X, y = wavy(classes=2)
    with pytest.raises(TypeError, match="NuSVC cannot be audited"):
        r.verify(svm.NuSVC().fit(X, y), X, y)
    with pytest.raises(ValueError, match="sigmoid"):
        r.verify(svm.SVC(kernel="sigmoid").fit(X, y), X, y)
    model = r.SVC().fit(X, y)
    with pytest.raises(ValueError, match="label 2"):
        r.verify(model, X, 2 * y)
    with pytest.raises(ValueError, match="not fitted on these rows"):
        r.diagnose(model, X[:50], y[:50])
    assert "wrong data" in r.verify(model, X[:50], y[:50]).causes[0]


@pytest.mark.parametrize("kind", [r.KernelRidge, kernel_ridge.KernelRidge])
def test_the_diagnosis_of_ridge_is_its_hat_matrix(wavy, kind):
    X, y = wavy()
    found, kernel = r.diagnose(kind(0.5, kernel="rbf").fit(X, y), X, y), rbf_kernel(X)
    hat = np.linalg.solve(kernel + 0.5 * np.eye(len(y)), kernel)
    residuals = y - hat @ y
    assert_allclose(found.leverage, hat.diagonal(), atol=1e-10)
    assert_allclose(found.loo_prediction, y - residuals / (1 - hat.diagonal()), atol=1e-9)
    assert (found.df, found.gcv) == pytest.approx((hat.trace(), np.mean(residuals**2) / (1 - hat.trace() / 120) ** 2))
    assert f"{found.df:.6g} on 120 rows" in str(found) and len(found.plot().axes) == 3


def test_exact_leave_one_out_labels_are_those_of_refits(wavy):
    X, y = wavy(40, classes=3)
    y = np.array(["$a^$", "b", "c"])[y]
    found = r.diagnose(r.KernelClassifier(gamma=1).fit(X, y), X, y, exact_loo=True)
    refits = [r.KernelClassifier(gamma=1).fit(X, y, np.arange(40) != i).predict(X[[i]])[0] for i in range(40)]
    assert list(found.loo_prediction) == refits and found.gcv is None
    found.plot().canvas.draw()
