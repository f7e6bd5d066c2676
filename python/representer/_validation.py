"""scikit-learn's checks, skipped for input that plainly passes them: they take longer than a small fit."""

from functools import cache
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_X_y, validate_data

from ._input import Array, Held, MatrixLike

MAX_REMEMBERED = 1000
FEW_CLASSES = 10
SIMPLE = (type(None), bool, int, float, str, np.float64, np.int64)

_valid_parameters: set[tuple[object, ...]] = set()


@cache
def _parameter_names(kind: Any) -> list[str]:
    return list(kind._get_param_names())


def check_parameters(estimator: Any) -> None:
    values = [getattr(estimator, name) for name in _parameter_names(estimator.__class__)]
    key = (type(estimator), *values, *map(type, values)) if all(type(value) in SIMPLE for value in values) else None
    if key not in _valid_parameters:
        estimator._validate_params()
        if key and len(_valid_parameters) < MAX_REMEMBERED:
            _valid_parameters.add(key)


def _is_plain(values: Any, ndim: int, dtypes: str) -> bool:
    if not (type(values) is np.ndarray and values.ndim == ndim and values.size and values.dtype.char in dtypes):
        return False
    return values.dtype.kind != "f" or bool(np.isfinite(values).all())


def training_data(estimator: Any, X: MatrixLike, y: Any, **rules: bool) -> tuple[MatrixLike, Array]:
    if _is_plain(X, 2, "d") and _is_plain(y, 1, "dil") and len(X) == len(y):
        estimator.n_features_in_ = X.shape[1]
        vars(estimator).pop("feature_names_in_", None)
        return X, y
    if isinstance(X, Held):
        validate_data(estimator, X.template, skip_check_array=True)
        # The targets pass the usual checks beside a stand-in for the rows.
        return X, check_X_y(np.zeros((X.shape[0], 1)), y, **rules)[1]
    X, y = validate_data(estimator, X, y, accept_sparse="csr", dtype=np.float64, **rules)
    return X, y


def new_rows(estimator: Any, X: MatrixLike) -> MatrixLike:
    if _is_plain(X, 2, "d") and X.shape[1] == estimator.n_features_in_ and not hasattr(estimator, "feature_names_in_"):
        return X
    if isinstance(X, Held):
        validate_data(estimator, X.template, skip_check_array=True, reset=False)
        return X
    return validate_data(estimator, X, accept_sparse="csr", dtype=np.float64, reset=False)


def classes_of(y: Array) -> tuple[Array, Array]:
    """The classes in ascending order, and each row's position among them."""
    classes = np.unique(y) if y.dtype.kind in "iuf" else None
    if classes is None or len(classes) > FEW_CLASSES or any(label % 1 for label in classes.tolist()):
        check_classification_targets(y)
        return np.unique(y, return_inverse=True)
    return classes, np.searchsorted(classes, y)
