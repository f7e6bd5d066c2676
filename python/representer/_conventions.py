"""Between scikit-learn's parameters and attributes, and the core's models. It serves their estimators and ours."""

import json
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from ._fitting import DEFAULT_TOL
from ._input import Array, Labels, MatrixLike, floats, to_matrix
from ._representer import Model

TINY = float(np.finfo(float).tiny)


def kernel_of(name: object, gamma: float, degree: float, coef0: float) -> dict[str, Any]:
    """The core's kernel, with its parameters. "precomputed" stands for any that Python must compute."""
    if name == "sigmoid":
        raise ValueError(
            'the sigmoid kernel is not positive semidefinite, so no fit can be certified; use kernel="rbf"'
        )
    # The core has no constant kernel, but the least gamma gives one.
    gamma = max(float(gamma), TINY)
    if name in ("poly", "polynomial") and degree == 0:
        return {"kernel": "polynomial", "gamma": TINY, "coef0": 1.0, "degree": 1}
    if name in ("poly", "polynomial") and degree % 1 == 0:
        return {"kernel": "polynomial", "gamma": gamma, "coef0": float(coef0), "degree": int(degree)}
    if name in ("rbf", "laplacian"):
        return {"kernel": name, "gamma": gamma}
    return {"kernel": "linear" if name == "linear" else "precomputed"}


def dense(matrix: MatrixLike) -> Array:
    return floats(matrix.toarray() if sparse.issparse(matrix) else matrix)


def _model(
    parameters: dict[str, Any], classes: dict[str, Any] | None, width: int, rows: Array, X: MatrixLike, machines: Any
) -> Model:
    description = {"parameters": {**parameters, "tol": DEFAULT_TOL}, "classes": classes}
    vectors = rows[:, None] if parameters["kernel"] == "precomputed" else X
    return Model(json.dumps(description), width, rows.astype(np.uintp), to_matrix(vectors), machines)


def ridge_models(estimator: Any, kernel: dict[str, Any], alphas: Array) -> list[Model]:
    """One for each target."""
    X, models = estimator.X_fit_, []
    width = X.shape[0] if kernel["kernel"] == "precomputed" else X.shape[1]
    for alpha, coefficients in zip(alphas.tolist(), estimator.dual_coef_.reshape(X.shape[0], -1).T, strict=True):
        parameters, rows = {"loss": "squared", "bias": "none", "C": 1 / alpha, **kernel}, np.flatnonzero(coefficients)
        machine = None, np.arange(len(rows), dtype=np.uintp), floats(coefficients[rows]), np.empty(0)
        models.append(_model(parameters, None, width, rows, X if len(rows) == X.shape[0] else X[rows], [machine]))
    return models


def pairs(n_classes: int) -> list[tuple[int, int]]:
    """In the order of `intercept_`. A positive value is a vote for the first of a pair."""
    return list(combinations(range(n_classes), 2))


def svm_model(estimator: Any, least_weight: float = 1.0) -> Model:
    """The function of a fitted SVC or SVR. An infinite C becomes one that no row's coefficient reaches."""
    kernel = kernel_of(estimator.kernel, estimator._gamma, estimator.degree, estimator.coef0)
    coefficients, intercepts = dense(estimator._dual_coef_), floats(estimator._intercept_)
    positions = np.arange(len(estimator.support_), dtype=np.uintp)
    c = estimator.C if estimator.C < np.inf else 2 * np.abs(coefficients).max(initial=1) / least_weight
    parameters = {"bias": "constant", "C": float(c), **kernel}
    classes = None
    machines: list[tuple[Any, ...]] = []
    if hasattr(estimator, "classes_"):
        labels, counts = Labels.of(estimator.classes_), estimator._n_support
        if len(counts) != len(labels.numbers):
            raise ValueError("a class had no weight, so this estimator's attributes do not match its classes")
        weights = floats(estimator.class_weight_).tolist()
        classes = {"labels": labels.numbers.tolist(), "names": labels.names, "weights": weights}
        parameters["loss"] = "hinge"
        own = np.split(positions, np.cumsum(counts)[:-1])
        for (i, j), intercept in zip(pairs(len(counts)), intercepts, strict=True):
            values = np.concatenate([coefficients[j - 1, own[i]], coefficients[i, own[j]]])
            if values.any() or not len(positions):
                machines.append(((i, j), np.concatenate([own[i], own[j]]), -values, np.array([-intercept])))
    else:
        parameters |= {"loss": "epsilon-insensitive", "epsilon": float(estimator.epsilon)}
        machines.append((None, positions, floats(coefficients.ravel()), intercepts))
    width = estimator.shape_fit_[0 if kernel["kernel"] == "precomputed" else 1]
    vectors = estimator.support_vectors_ if len(positions) else np.empty((0, width))
    return _model(parameters, classes, width, estimator.support_, vectors, machines)


def svm_attributes(model: Model, codes: Array | None, n_classes: int) -> tuple[Array, Array, Array, Array]:
    """The support rows, their count in each class, their coefficients and the intercepts, in LIBSVM's layout."""
    rows = model.support_rows().astype(np.int32)
    if codes is None:
        ((_, _, coefficients, bias),) = model.machines()
        return rows, np.array([len(rows)] * 2, np.int32), coefficients[None], bias
    class_of = codes[rows]
    order = class_of.argsort(kind="stable")
    coefficients, counts = np.zeros((n_classes - 1, len(rows))), np.bincount(class_of, minlength=n_classes)
    # A class that had no weight loses to any that had.
    is_present = [count > 0 for count in counts.tolist()]
    intercepts = {(i, j): float(is_present[i] - is_present[j]) for i, j in pairs(n_classes)}
    for classes, support, values, bias in model.machines():
        i, j = classes or (0, 1)
        coefficients[np.where(class_of[support] == i, j - 1, i), support] = -values
        intercepts[i, j] = -bias[0]
    return rows[order], counts.astype(np.int32), coefficients.take(order, axis=1), np.array(list(intercepts.values()))
