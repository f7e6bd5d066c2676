"""Our own estimators: their input, their parameters and their place in scikit-learn."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import representer as r


def line(X):
    return np.c_[np.ones(X.shape[0]), X]


def half_rbf(X, Z):
    return rbf_kernel(X, Z, gamma=0.5)


def test_every_reference_case_is_certified_at_its_optimum(root):
    for case in json.loads((root / "tests/data/reference.json").read_text()):
        loss, kernel = dict(case["loss"]), dict(case["kernel"])
        name = loss.pop("name")
        kind = r.KernelClassifier if "hinge" in name or name in ("logistic", "exponential") else r.KernelRegressor
        model = kind(loss=name, kernel=kernel.pop("name"), bias=case["bias"], C=case["C"], **loss, **kernel)
        certificate = model.fit(case["x"], case["y"], case.get("weights")).certificate_
        assert certificate.certified
        assert certificate.objective == pytest.approx(case["expected"]["objective"], rel=1e-8), case["name"]


def unsorted_with_duplicates(X):
    halves = sparse.csr_array(X[:, ::-1] / 2)
    columns = X.shape[1] - 1 - halves.indices
    return sparse.csr_array((halves.data.repeat(2), columns.repeat(2), 2 * halves.indptr), X.shape)


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)


FORMS = [np.asfortranarray, lambda X: X[::-1].copy()[::-1], unaligned, np.ndarray.tolist, pd.DataFrame]
FORMS += [sparse.csc_matrix, sparse.coo_array, unsorted_with_duplicates]
FORMS += [lambda X, kind=kind: X.astype(kind) for kind in (np.float16, np.float32, np.int8, ">f8", object)]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", [r.KernelRegressor, r.SVR, r.KernelRidge])
def test_any_form_of_the_same_rows_gives_the_same_fit(wavy, kind, form):
    X, y = wavy()
    X = np.round(2 * X)
    assert_allclose(kind().fit(form(X), y).predict(form(X)), kind().fit(X, y).predict(X), atol=1e-10)


def test_sparse_rows_stay_sparse():
    X = sparse.csr_array(([1.0, 2.0, 3.0], [0, 5, 2_000_000_000], [0, 1, 2, 3]), (3, 2_000_000_001))
    for model in (r.KernelClassifier(C=10), r.SVC(C=10, gamma=1)):
        assert list(model.fit(X, [0, 1, 1]).predict(X)) == [0, 1, 1]
        assert sparse.issparse(model.support_vectors_)


@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-3.0, 8.0], [2**60, 2**60 + 1]])
@pytest.mark.parametrize("kind", [r.KernelClassifier, r.SVC])
def test_labels_keep_their_type(wavy, kind, labels):
    X, y = wavy(classes=2)
    named = pd.Series(np.array(labels)[y], dtype="category" if labels[0] == "no" else None)
    model = kind(gamma=0.5, class_weight={labels[1]: 3}).fit(X, named)
    assert model.predict(X).tolist() == [labels[k] for k in kind(gamma=0.5).fit(X, y, 1 + 2 * y).predict(X)]
    assert r.verify(model, X, named).certified


def test_a_callable_or_precomputed_kernel_and_a_callable_bias_match_the_built_in_ones(wavy):
    (X, y), new = wavy(classes=3), wavy(seed=1)[0]
    expected = r.KernelClassifier(loss="logistic", gamma=0.5, bias="linear").fit(X, y).predict_proba(new)
    for parts in ({"gamma": 0.5}, {"kernel": half_rbf}):
        model = pickle.loads(pickle.dumps(r.KernelClassifier(loss="logistic", bias=line, **parts).fit(X, y)))
        assert_allclose(model.predict_proba(new), expected, atol=1e-8)
        assert model.bias_coef_.shape == (3, 4) and r.verify(model, X, y).certified
    scores = [
        cross_val_score(r.KernelClassifier(**parts), rows, y)
        for parts, rows in [({"gamma": 0.5}, X), ({"kernel": "precomputed"}, half_rbf(X, X))]
    ]
    assert_array_equal(*scores)


def test_the_attributes_are_the_function(wavy):
    X, y = wavy()
    model = r.KernelRegressor(loss="huber").fit(X, y)
    kernel = rbf_kernel(X, model.support_vectors_, gamma=model.parameters_["gamma"])
    assert_allclose(kernel @ model.dual_coef_[0] + model.intercept_, model.predict(X), atol=1e-12)
    assert_array_equal(model.support_vectors_, X[model.support_])


def test_a_warm_start_saves_steps_and_changes_nothing(wavy):
    steps = np.zeros(2)
    for X, y in (wavy(1500, seed=seed) for seed in range(4)):
        warm = r.KernelRegressor(C=10, warm_start=True).fit(X, y).set_params(C=11).fit(X, y)
        cold = clone(warm).fit(X, y)
        steps += warm.n_iter_, cold.n_iter_
        assert warm.certificate_.objective == pytest.approx(cold.certificate_.objective, rel=2e-6)
    assert steps[0] < steps[1]
    assert warm.fit(X[:50, :2], y[:50]).certificate_ == clone(warm).fit(X[:50, :2], y[:50]).certificate_


@pytest.mark.parametrize("kind", [r.SVC, r.KernelClassifier])
def test_it_works_in_a_pipeline_a_search_and_a_calibration(wavy, kind):
    X, y = wavy(classes=3)
    name = kind.__name__.lower()
    search = GridSearchCV(make_pipeline(StandardScaler(), kind()), {f"{name}__C": [1e-3, 10]}, n_jobs=2).fit(X, y)
    assert search.best_params_ == {f"{name}__C": 10} and r.verify(search, X, y).certified
    probabilities = CalibratedClassifierCV(kind(), ensemble=False).fit(X, y).predict_proba(X)
    assert (probabilities.argmax(1) == y).mean() > 0.7


def test_tuning_keeps_to_its_grid_and_gives_the_fit_of_its_choice(wavy):
    X, y = wavy()
    tuned = r.KernelRegressorCV(epsilon=0.2, criterion="cv", param_grid={"C": [0.01, 3], "gamma": np.array([0.3, 30])})
    tuned.fit(X, y)
    assert tuned.best_params_ == {"C": 3, "gamma": 0.3, "epsilon": 0.2}
    assert len(pd.DataFrame(tuned.cv_results_)) == 4 and tuned.best_score_ == tuned.cv_results_["mean_test_score"].max()
    assert_allclose(tuned.predict(X), r.KernelRegressor(**tuned.best_params_).fit(X, y).predict(X), atol=1e-9)
    assert 0.3 < tuned.validation_["value"] < y.std()


def test_an_unfinished_fit_warns_and_says_so(wavy):
    with pytest.warns(ConvergenceWarning, match="time_limit"):
        model = r.KernelRegressor(time_limit=0).fit(*wavy())
    assert (model.certificate_.certified, model.certificate_.stopped) == (False, "time-limit")


def test_a_parameter_that_does_not_apply_draws_a_warning(wavy):
    with pytest.warns(UserWarning, match="gamma does not apply"):
        r.KernelRegressor(kernel="linear", gamma=1).fit(*wavy())


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (r.KernelRegressor(C=-1), "C must be"),
        (r.KernelRegressor(C="1"), "'C' parameter"),
        (r.KernelRegressor(loss="hinge"), "cannot take the loss"),
        (r.KernelRegressor(loss="l2"), "choose from squared"),
        (r.KernelRegressor(kernel="cubic-spline"), "one feature"),
        (r.KernelRegressor(kernel=lambda X, Z: -X @ Z.T), "not positive semidefinite"),
        (r.KernelRegressor(kernel=lambda X, Z: X), "should give"),
        (r.KernelRegressor(bias=lambda X: X[:2]), "2 rows of values"),
        (r.KernelRegressor(n_jobs=0), "n_jobs"),
        (r.KernelRegressor(time_limit=-1), "time_limit"),
        (r.KernelClassifier(class_weight={7: 2}), "which y lacks"),
        (r.KernelClassifierCV(criterion="gcv"), "for regression"),
        (r.KernelRegressorCV(param_grid={"loss": ["huber"]}), "loss"),
    ],
)
def test_bad_settings_give_a_value_error_that_names_them(wavy, estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*wavy(classes=2))


def test_a_linear_bias_under_a_callable_kernel_is_linear_in_the_features(wavy):
    (X, y), (new, _) = wavy(), wavy(seed=1)
    called = r.KernelRegressor(kernel=rbf_kernel, bias="linear").fit(X, y)
    named = r.KernelRegressor(gamma=1 / 3, bias="linear").fit(X, y)
    assert_allclose(pickle.loads(pickle.dumps(called)).predict(new), named.predict(new), atol=1e-8)
    with pytest.raises(ValueError, match="linear bias"):
        r.KernelRegressor(kernel="precomputed", bias="linear").fit(rbf_kernel(X), y)


@pytest.mark.parametrize("kind", [r.SVC, r.KernelRidge, r.KernelClassifier, r.KernelRegressor])
def test_a_failed_refit_changes_nothing(wavy, kind):
    X, y = wavy(classes=2)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = kind().fit(frame, y)
    before = model.predict(frame)
    with pytest.raises(ValueError, match="weight"):
        model.fit(frame.iloc[:, ::-1], y + 5, sample_weight=np.r_[-1, np.ones(len(y) - 1)])
    assert_array_equal(model.predict(frame), before)


@pytest.mark.parametrize("kind", [r.KernelRegressorCV, r.KernelClassifierCV])
def test_a_search_with_no_time_for_a_trial_still_gives_a_model(wavy, kind):
    X, y = wavy(classes=2)
    with pytest.warns(ConvergenceWarning):
        model = kind(time_limit=1e-9).fit(X, y)
    assert model.best_params_["C"] == model.parameters_["C"] and len(model.predict(X)) == len(y)


def test_a_search_ignores_what_does_not_apply_and_refuses_what_conflicts(wavy):
    for unused in ({"gamma": 1}, {"param_grid": {"gamma": [1, 2]}}):
        with pytest.warns(UserWarning, match="gamma does not apply"):
            assert r.KernelRegressorCV(kernel="linear", **unused).fit(*wavy()).certificate_.certified
    with pytest.raises(ValueError, match="C has a value"):
        r.KernelRegressorCV(C=5, param_grid={"C": [1, 2]}).fit(*wavy())
