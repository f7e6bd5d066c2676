"""Drop-in replacements for scikit-learn's SVC and SVR.

They inherit its parameters and the shapes of its outputs. Fitting and every kernel
sum are the core's.
"""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn import svm
from sklearn.base import BaseEstimator
from sklearn.utils import check_consistent_length, column_or_1d, compute_class_weight
from sklearn.utils.validation import check_is_fitted

from . import _representer as _core
from ._certificate import Certificate
from ._conventions import dense, kernel_of, pairs, svm_attributes, svm_model
from ._estimators import ClassWeight, Kernel
from ._fitting import DEFAULT_MEMORY, DEFAULT_TOL, Choices, Run, Saving, Subject, all_or_nothing
from ._input import Array, Data, Labels, MatrixLike, Rows, row_weights
from ._validation import check_parameters, classes_of, new_rows, training_data

# What the model is built from. Replacing one of them changes the predictions, as in scikit-learn.
SOURCES = ("_dual_coef_", "_intercept_", "support_vectors_", "kernel", "degree", "coef0")


class _SupportVectorMachine(Saving, BaseEstimator):
    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit and certify. A weight of k counts as k copies of the row, also in `gamma="scale"`."""
        check_parameters(self)
        self._refuse_probability()
        with all_or_nothing(self):
            run = self._fit(X, y, sample_weight)
        if 0 <= self.max_iter <= self._num_iter.max():
            self.fit_status_ = 1
            self._warn_from_fit_status()
        run.announce(self.certificate_)
        return self

    def _fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Run:
        self._remember_target(y)
        if sparse.issparse(X) and self.kernel == "precomputed":
            raise TypeError("Sparse precomputed kernels are not supported; pass X.toarray()")
        if callable(self.kernel):
            check_consistent_length(X, y)
            targets = column_or_1d(y, warn=True)
        else:
            X, targets = training_data(self, X, y)
        labels, codes = self._find_classes(targets) if isinstance(self, svm.SVC) else (None, None)
        rows = Rows.of(self._training_matrix(X, len(targets)))
        data = Data.of(rows, labels.numbers[codes] if labels else targets, sample_weight, labels)
        if sample_weight is not None:
            _require_weight(data, labels)
        memory, steps = max(self.cache_size, DEFAULT_MEMORY), None if self.max_iter < 0 else self.max_iter
        run = Run(tol=self.tol, memory=memory, max_iterations=steps, verbose=self.verbose)
        try:
            model, figures, iterations = _core.fit(data, self._choices(X, labels), run, "auto", None)
        except ValueError as error:
            if "overflow" not in str(error):
                raise
            raise ValueError(f"The dual coefficients or intercepts are not finite: {error}") from None
        self._adopt(model, X, codes, iterations)
        self.shape_fit_ = getattr(X, "shape", (len(targets),))
        self.certificate_ = Certificate(**figures)
        self.fit_status_ = int(not self.certificate_.certified)
        return run

    def _refuse_probability(self) -> None:
        alternative = 'use CalibratedClassifierCV(SVC(), ensemble=False), or KernelClassifier(loss="logistic")'
        if isinstance(self, svm.SVC) and self.probability != "deprecated":
            if self.probability:
                raise ValueError(f"probability=True is deprecated and not supported; {alternative}")
            warnings.warn("the `probability` parameter is deprecated; leave it out", FutureWarning, stacklevel=3)

    def _training_matrix(self, X: MatrixLike, n_rows: int) -> MatrixLike:
        self._training_rows = X if callable(self.kernel) else None
        if not callable(self.kernel):
            return X
        matrix = self._compute_kernel(X)
        # scikit-learn lets a single value pass here, and refuses it in `predict`.
        return np.full((n_rows, n_rows), matrix) if matrix.shape == (1, 1) else matrix

    def _compute_kernel(self, X: MatrixLike) -> MatrixLike:
        if not callable(self.kernel):
            return X
        matrix = dense(self.kernel(X, self._training_rows))
        if matrix.ndim != 2:
            raise ValueError(f"the kernel must give a matrix, but it gave the shape {matrix.shape}")
        return matrix

    def _find_classes(self, y: Array) -> tuple[Labels, Array]:
        classes, codes = classes_of(y)
        if len(classes) < 2:
            raise ValueError(f"y holds only one class, {classes[0]}; there must be two or more")
        self.classes_, self.class_weight_ = classes, np.ones(len(classes))
        if self.class_weight is not None:
            self.class_weight_ = compute_class_weight(self.class_weight, classes=classes, y=y)
        return Labels.of(classes), codes

    def _choices(self, X: MatrixLike, labels: Labels | None) -> Choices:
        is_named = isinstance(self.gamma, str)
        gamma = self.gamma if not is_named else 1.0 if callable(self.kernel) else 1 / X.shape[1]
        kernel = kernel_of(self.kernel, gamma, self.degree, self.coef0)
        return Choices(
            "hinge" if labels else "epsilon-insensitive",
            kernel.pop("kernel"),
            "constant",
            {**kernel, "epsilon": self.epsilon} | ({"C": self.C} if self.C < np.inf else {}),
            pools_gamma=self.gamma == "scale" and kernel.get("gamma") == gamma,
            forbids_slack=self.C == np.inf,
            class_weights=list(zip(labels.numbers.tolist(), self.class_weight_.tolist(), strict=True))
            if labels
            else [],
        )

    def _adopt(self, model: _core.Model, X: MatrixLike, codes: Array | None, iterations: list[int]) -> None:
        n_classes = 0 if codes is None else len(self.classes_)
        self.support_, self._n_support, coefficients, self._intercept_ = svm_attributes(model, codes, n_classes)
        has_vectors = isinstance(self.kernel, str) and self.kernel != "precomputed"
        self.support_vectors_ = vectors = X[self.support_] if has_vectors else np.empty((0, 0))
        self._sparse = sparse.issparse(vectors)
        self._dual_coef_ = type(vectors)(coefficients) if self._sparse else coefficients
        sign = -1 if n_classes == 2 else 1
        self.dual_coef_, self.intercept_ = sign * self._dual_coef_, sign * self._intercept_ + 0.0
        self._gamma = model.gamma() or 0.0
        self._probA, self._probB, self._effective_probability = np.empty(0), np.empty(0), False
        self._fitted_pairs = [0]
        if n_classes > 2:
            contests = {tuple(classes or ()) for classes, *_ in model.machines()}
            self._fitted_pairs = [k for k, pair in enumerate(pairs(n_classes)) if pair in contests]
        self._num_iter = np.zeros(len(self._intercept_), np.int32)
        self._num_iter[self._fitted_pairs] = [min(count, 2**31 - 1) for count in iterations]
        self.n_iter_ = self._num_iter if isinstance(self, svm.SVC) else int(self._num_iter[0])
        self._cache = model, [getattr(self, name) for name in SOURCES]

    def __getstate__(self) -> dict[str, Any]:
        # The model only repeats the attributes.
        return {name: value for name, value in super().__getstate__().items() if name != "_cache"}

    def _current_model(self) -> _core.Model:
        sources = [getattr(self, name) for name in SOURCES]
        if not hasattr(self, "_cache") or any(new is not old for new, old in zip(sources, self._cache[1], strict=True)):
            self._cache = svm_model(self), sources
        return self._cache[0]

    def _model_to_save(self) -> _core.Model:
        if getattr(self, "break_ties", False) and len(self.classes_) > 2:
            raise ValueError("a model file cannot hold break_ties=True; pickle the estimator")
        return self._current_model()

    def _validate_for_predict(self, X: MatrixLike) -> MatrixLike:
        check_is_fitted(self)
        if callable(self.kernel):
            return X
        X, name = new_rows(self, X), type(self).__name__
        # The core could cope, but these are scikit-learn's rules, in its words.
        if sparse.issparse(X) and not self._sparse:
            raise ValueError(f"cannot use sparse input in {name!r} trained on dense data")
        if self.n_support_.sum() != len(self.support_):
            raise ValueError(f"The internal representation of {name} was altered")
        return X

    def _dense_decision_function(self, X: MatrixLike) -> Array:
        values = self._current_model().evaluate("machines", Rows.of(X), Run())
        if not isinstance(self, svm.SVC):
            return values
        decisions = np.tile(self._intercept_, (len(values), 1))
        decisions[:, self._fitted_pairs] = -values
        return decisions

    def _dense_predict(self, X: MatrixLike) -> Array:
        X = self._compute_kernel(X)
        if len(self._intercept_) == 1:
            values = self._dense_decision_function(X)[:, 0]
            return values <= 0 if isinstance(self, svm.SVC) else values
        numbers = self._current_model().evaluate("prediction", Rows.of(X), Run())[:, 0]
        return np.searchsorted(Labels.of(self.classes_).numbers, numbers)

    _sparse_decision_function, _sparse_predict = _dense_decision_function, _dense_predict


def _require_weight(data: Data, labels: Labels | None) -> None:
    """The core would refuse these too, but code that was written for scikit-learn knows its wording."""
    present = data.y[data.weights > 0]
    if not len(present):
        raise ValueError("Invalid input - all samples have zero or negative weights. Give some row a weight.")
    if labels and (present == present[0]).all():
        raise ValueError("Invalid input - all samples with positive weights belong to the same class.")


def subject(estimator: Any, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Subject:
    """For an SVC or SVR of ours or of scikit-learn's."""
    check_is_fitted(estimator)
    X = estimator._compute_kernel(X) if callable(estimator.kernel) else new_rows(estimator, X)
    weights = row_weights(sample_weight, X.shape[0])
    if not (isinstance(estimator, _SupportVectorMachine) or estimator.support_vectors_.shape[0] or weights.all()):
        raise ValueError(
            "under zero weights scikit-learn misnumbers the support rows of a kernel matrix; drop those rows and refit"
        )
    costs = np.outer(np.unique(weights), getattr(estimator, "class_weight_", [1.0]))
    model = svm_model(estimator, costs[costs > 0].min(initial=1))
    labels = Labels.of(estimator.classes_) if isinstance(estimator, svm.SVC) else None
    return Subject.of(model, Rows.of(X), y, sample_weight, labels)


class SVC(_SupportVectorMachine, svm.SVC):
    """scikit-learn's `SVC`, solved to a certified optimum.

    The parameters and attributes are its own, but `tol` is the relative duality gap, and `certificate_` says
    how far the fit can be from the optimum. `cache_size` counts above 800 MB. `shrinking` and `random_state`
    have no effect. The sigmoid kernel, negative weights and `probability=True` are refused.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = "deprecated",
        tol: float = DEFAULT_TOL,
        cache_size: float = 200,
        class_weight: ClassWeight = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            C=C,
            kernel=kernel,
            degree=degree,
            gamma=gamma,
            coef0=coef0,
            shrinking=shrinking,
            probability=probability,
            tol=tol,
            cache_size=cache_size,
            class_weight=class_weight,
            verbose=verbose,
            max_iter=max_iter,
            decision_function_shape=decision_function_shape,
            break_ties=break_ties,
            random_state=random_state,
        )


class SVR(_SupportVectorMachine, svm.SVR):
    """scikit-learn's `SVR`, solved to a certified optimum. It differs as our `SVC` does."""

    def __init__(
        self,
        *,
        kernel: Kernel = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = DEFAULT_TOL,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        super().__init__(
            kernel=kernel,
            degree=degree,
            gamma=gamma,
            coef0=coef0,
            tol=tol,
            C=C,
            epsilon=epsilon,
            shrinking=shrinking,
            cache_size=cache_size,
            verbose=verbose,
            max_iter=max_iter,
        )
