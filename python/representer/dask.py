"""Fitting, predicting and verifying on rows that a Dask cluster holds. Install it with the `dask` extra."""

from contextlib import AbstractContextManager
from typing import Any, TypeAlias, TypeVar

import dask.array as da
import numpy as np
from dask.base import is_dask_collection
from dask.delayed import delayed
from distributed import Client, get_client
from sklearn import kernel_ridge
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from . import _auditing
from ._certificate import Verification
from ._cluster import Shards, sharded
from ._conventions import kernel_of
from ._fitting import DEFAULT_TOL, Saving
from ._input import Array, MatrixLike

__all__ = ["fit", "predict", "verify"]

# A Dask array or frame.
Collection: TypeAlias = Any
Estimator = TypeVar("Estimator")


def fit(
    estimator: Estimator, X: Collection, y: Any, client: Client | None = None, *, sample_weight: Any = None
) -> Estimator:
    """Fit one of our estimators, whose rows stay on the workers, and return it with its usual certificate.

    `y` and `sample_weight` may be Dask collections or in memory, in the order of the rows. The `...CV`
    estimators spread their search over the workers. By default the `client` is the current one.
    A block that is computed again, after a worker is lost, must give the same rows in the same order.
    """
    if not isinstance(estimator, Saving):
        raise TypeError(f"{type(estimator).__name__} is not an estimator of representer's; transform X beforehand")
    _require_built_in(estimator)
    with _held(X, y, sample_weight, client) as (rows, (targets, weights)):
        fitted: Estimator = estimator.fit(rows, targets, weights)  # type: ignore[attr-defined]
        return fitted


def predict(estimator: Any, X: Collection) -> Collection:
    """The predictions, block by block and not yet computed: a Dask array, or a series for a frame."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    _, last = _auditing.unwrapped(estimator)
    check_is_fitted(last)
    targets = last.dual_coef_.shape[1:] if isinstance(last, kernel_ridge.KernelRidge) else ()
    nothing = np.empty((0, *targets), getattr(last, "classes_", np.empty(0)).dtype)
    shared = delayed(estimator, traverse=False, pure=False)
    X = _in_row_blocks(X)
    if not isinstance(X, da.Array):
        return X.map_partitions(_predict_frame, shared, nothing, meta=_labelled(nothing, X._meta))
    shape = {"chunks": (X.chunks[0], targets)} if targets else {"drop_axis": 1}
    return da.map_blocks(_predict_block, X, shared, nothing, meta=nothing, **shape)


def verify(
    estimator: Any,
    X: Collection,
    y: Any,
    client: Client | None = None,
    *,
    sample_weight: Any = None,
    tol: float = DEFAULT_TOL,
) -> Verification:
    """As `representer.verify`, with the kernel sums on the workers."""
    steps, last = _auditing.unwrapped(estimator)
    _require_built_in(last)
    with _held(X, y, sample_weight, client, steps) as (rows, (targets, weights)):
        return _auditing.verify(last, rows, targets, weights, tol=tol)


def _require_built_in(estimator: Any) -> None:
    kernel, is_ridge = getattr(estimator, "kernel", None), isinstance(estimator, kernel_ridge.KernelRidge)
    name = kernel_of(kernel, 1, estimator.degree, 0)["kernel"] if is_ridge else kernel
    if name == "precomputed" or callable(kernel) or callable(getattr(estimator, "bias", None)):
        raise ValueError("a cluster computes only the built-in kernels and biases; fit this one on one machine")


def _in_row_blocks(X: Collection) -> Collection:
    if not is_dask_collection(X):
        raise TypeError(f"X is of the type {type(X).__name__}, not a Dask array or frame; use the estimator itself")
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but it has {X.ndim} dimension(s)")
    return X.rechunk({1: -1}) if isinstance(X, da.Array) and X.numblocks[1] > 1 else X


def _held(
    X: Collection, y: Any, weights: Any, client: Client | None, steps: list[Pipeline] | None = None
) -> AbstractContextManager[tuple[Shards, list[Any]]]:
    X = _in_row_blocks(X)
    try:
        client = client or get_client()
    except ValueError:
        raise ValueError("there is no Dask client; start one with distributed.Client(), or pass `client`") from None
    blocks = list(np.ravel(X.to_delayed())) if isinstance(X, da.Array) else X.to_delayed()
    if steps:
        shared = delayed(steps, traverse=False, pure=False)
        blocks = [delayed(_transform)(shared, block) for block in blocks]
    return sharded(client, blocks, y, weights)


def _transform(steps: list[Pipeline], block: MatrixLike) -> MatrixLike:
    return _auditing.transformed(steps, block) if block.shape[0] else None


def _predict_block(block: MatrixLike, estimator: Any, nothing: Array) -> Array:
    return np.asarray(estimator.predict(block)) if block.shape[0] else nothing


def _predict_frame(frame: Any, estimator: Any, nothing: Array) -> Any:
    return _labelled(_predict_block(frame, estimator, nothing), frame)


def _labelled(values: Array, frame: Any) -> Any:
    import pandas as pd

    return pd.DataFrame(values, frame.index) if values.ndim == 2 else pd.Series(values, frame.index, name="prediction")
