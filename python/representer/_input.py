"""Arrays, weights and labels in the forms that the core takes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import check_array

Array: TypeAlias = NDArray[Any]
# An array, a sparse matrix, a frame or nested lists.
MatrixLike: TypeAlias = Any
# Dense, or the row starts, columns, values and width of a sparse matrix.
Matrix: TypeAlias = Array | tuple[Array, Array, Array, int]

MAX_COLUMNS = 2**32


class Held(ABC):
    """Stands for X where a cluster holds its rows. Indexing it, or copying it, fetches them."""

    shape: tuple[int, int]
    # The number of rows in each shard.
    sizes: list[int]
    # With no rows, but the columns and their names.
    template: MatrixLike

    @abstractmethod
    def __getitem__(self, rows: Array) -> MatrixLike: ...

    def copy(self) -> MatrixLike:
        return self[np.arange(self.shape[0])]


class Rows(NamedTuple):
    x: Matrix | Held
    basis: Array | None = None

    @classmethod
    def of(cls, X: MatrixLike, basis: Array | None = None) -> Self:
        return cls(X if isinstance(X, Held) else to_matrix(X), basis)


@dataclass(frozen=True)
class Data:
    rows: Rows
    y: Array
    weights: Array
    class_names: list[str] | None

    @classmethod
    def of(cls, rows: Rows, y: ArrayLike, sample_weight: ArrayLike | None, labels: "Labels | None" = None) -> Self:
        """`y` holds the numbers that stand for any labels."""
        targets = floats(y)
        return cls(rows, targets, row_weights(sample_weight, len(targets)), labels.names if labels else None)


def floats(values: ArrayLike) -> Array:
    array = np.ascontiguousarray(values, np.float64)
    return array if array.flags.aligned else array.copy()


def to_matrix(X: MatrixLike) -> Matrix:
    if not sparse.issparse(X):
        return floats(X)
    if X.shape[1] > MAX_COLUMNS:
        raise ValueError(f"X has {X.shape[1]} columns, above the limit of {MAX_COLUMNS}")
    X = X.tocsr()
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X.indptr.astype(np.uintp), X.indices[: X.nnz].astype(np.uint32), floats(X.data[: X.nnz]), X.shape[1]


def from_matrix(matrix: Matrix) -> MatrixLike:
    if not isinstance(matrix, tuple):
        return matrix
    starts, columns, values, width = matrix
    return sparse.csr_array((values, columns.astype(np.int64), starts.astype(np.int64)), (len(starts) - 1, width))


def row_weights(sample_weight: ArrayLike | None, n_rows: int) -> Array:
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = floats(check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"))
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, but there are {n_rows} rows")
    return weights


@dataclass(frozen=True)
class Labels:
    """Classes of any type, and the numbers that stand for them in the core and in a model file."""

    classes: Array
    numbers: Array
    names: list[str] | None

    @classmethod
    def of(cls, classes: Array) -> Self:
        are_numbers = classes.dtype.kind in "iuf" and all(abs(label) < 2**53 for label in classes.tolist())
        if are_numbers:
            return cls(classes, floats(classes), None)
        return cls(classes, floats(np.arange(len(classes))), [str(label) for label in classes])

    def encode(self, y: Array) -> Array:
        position = {label: k for k, label in enumerate(self.classes.tolist())}
        present, codes = np.unique(y, return_inverse=True)
        if unknown := [label for label in present.tolist() if label not in position]:
            raise ValueError(f"y has the label {unknown[0]!r}, which the estimator was not fitted on")
        return floats(self.numbers[[position[label] for label in present.tolist()]][codes])

    def weighed(self, weights: Mapping[Any, float]) -> list[tuple[float, float]]:
        """A label that is absent is an error, unless every class has a weight, as in a fold that lacks one."""
        classes = self.classes.tolist()
        pairs = [
            (number, float(weights[label]))
            for number, label in zip(self.numbers, classes, strict=True)
            if label in weights
        ]
        if len(pairs) < min(len(weights), len(classes)):
            raise ValueError(
                f"class_weight names {[label for label in weights if label not in classes]}, which y lacks"
            )
        return pairs

    def decode(self, numbers: Array) -> Array:
        return np.asarray(self.classes[np.searchsorted(self.numbers, numbers)])
