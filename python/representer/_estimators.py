"""Estimators for any loss, kernel and bias."""

import json
import warnings
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from . import _representer as _core
from ._certificate import Certificate
from ._conventions import dense
from ._fitting import DEFAULT_TOL, Choices, Run, Saving, Subject, all_or_nothing
from ._input import Array, Data, Labels, MatrixLike, Rows, floats, from_matrix
from ._validation import check_parameters, classes_of, new_rows, training_data

Kernel: TypeAlias = str | Callable[[MatrixLike, MatrixLike], MatrixLike]
Bias: TypeAlias = str | Callable[[MatrixLike], ArrayLike] | None
ClassWeight: TypeAlias = Literal["balanced"] | Mapping[Any, float] | None

NUMBERS = ("C", "epsilon", "delta", "sharpness", "quantile", "gamma", "degree", "coef0", "nu")
CLASSIFICATION_LOSSES = ("hinge", "soft-hinge", "squared-hinge", "logistic", "exponential")


class KernelMachine(Saving, BaseEstimator):
    """What regression and classification share, tuned or not."""

    # Types alone: the core checks the ranges and the names.
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **{name: [Real, None] for name in (*NUMBERS, "memory", "time_limit")},
        "degree": [Integral, None],
        "loss": [str],
        "kernel": [str, callable],
        "bias": [str, callable, None],
        "class_weight": [str, Mapping, None],
        "tol": [Real],
        "solver": [str],
        "n_jobs": [Integral, None],
        "warm_start": ["boolean"],
        "verbose": ["verbose"],
    }
    _labels: Labels | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit and certify. A weight of k counts as k copies of the row."""
        with all_or_nothing(self):
            run = self._fit(X, y, sample_weight)
        for name in NUMBERS:
            is_given = getattr(self, name, None) is not None or name in (getattr(self, "param_grid", None) or {})
            if is_given and name not in self.parameters_:
                warnings.warn(f"{name} does not apply to this loss and kernel, so it is ignored", stacklevel=2)
        run.announce(self.certificate_)
        return self

    def _fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Run:
        check_parameters(self)
        self._remember_target(y)
        is_classifier = isinstance(self, ClassifierMixin)
        X, y = training_data(self, X, y, y_numeric=not is_classifier)
        labels = None
        if is_classifier:
            classes, codes = classes_of(y)
            labels = Labels.of(classes)
            y = labels.numbers[codes]
        training_rows = X.copy() if callable(self.kernel) else None
        run = Run(self.n_jobs, self.tol, self.memory, self.time_limit, verbose=self.verbose)
        data = Data.of(self._rows(X, training_rows), y, sample_weight, labels)
        model, figures = self._solve(data, self._choices(labels), run)
        self._adopt(model, Certificate(**figures), labels, training_rows)
        return run

    def _solve(self, data: Data, choices: Choices, run: Run) -> tuple[_core.Model, dict[str, Any]]:
        start = getattr(self, "_model", None) if self.warm_start else None
        model, figures, iterations = _core.fit(data, choices, run, self.solver, start)
        self.n_iter_ = sum(iterations)
        return model, figures

    def _choices(self, labels: Labels | None) -> Choices:
        loss = self.loss.replace("_", "-")
        if (loss in CLASSIFICATION_LOSSES) != (labels is not None):
            losses = f"the losses for classes are {', '.join(CLASSIFICATION_LOSSES)}"
            raise ValueError(f"{type(self).__name__} cannot take the loss {self.loss!r}; {losses}")
        weights = getattr(self, "class_weight", None)
        if isinstance(weights, str) and weights != "balanced":
            raise ValueError(f'class_weight must be "balanced", a dict or None, but it is {weights!r}')
        if self.degree is not None and self.degree < 0:
            raise ValueError(f"degree must be at least 1, but it is {self.degree}")
        return Choices(
            loss,
            "precomputed" if callable(self.kernel) else "polynomial" if self.kernel == "poly" else self.kernel,
            None if self._own_basis() else self.bias,
            {name: value for name in NUMBERS if (value := getattr(self, name, None)) is not None},
            balances_classes=weights == "balanced",
            class_weights=labels.weighed(weights) if labels and isinstance(weights, Mapping) else [],
        )

    def _adopt(self, model: _core.Model, certificate: Certificate, labels: Labels | None, rows: MatrixLike) -> None:
        description = json.loads(model.description())
        columns = (description["data"] or {}).get("columns", [])
        self._model, self._labels, self._training_rows = model, labels, rows
        self._has_text_columns = any(column["kind"] == "text" for column in columns)
        self._fills_gaps = (description["data"] or {}).get("missing") == "impute"
        self.certificate_, self.parameters_ = certificate, description["parameters"]
        self.support_ = model.support_rows().astype(np.intp)
        if self._own_basis():
            self.parameters_["bias"] = self.bias
        if labels is not None:
            self.classes_ = labels.classes

    @property
    def support_vectors_(self) -> MatrixLike:
        """The rows of `support_`."""
        check_is_fitted(self)
        if self._training_rows is not None:
            return self._training_rows[self.support_]
        is_precomputed = self.parameters_["kernel"] == "precomputed"
        return np.empty((0, 0)) if is_precomputed else from_matrix(self._model.support_vectors())

    @property
    def dual_coef_(self) -> Array:
        """The signed coefficients: a row for each machine, and a column for each support vector."""
        check_is_fitted(self)
        machines = self._model.machines()
        coefficients = np.zeros((len(machines), len(self.support_)))
        for row, (_, support, values, _) in zip(coefficients, machines, strict=True):
            row[support] = values
        return coefficients

    @property
    def bias_coef_(self) -> Array:
        """The coefficients of the bias: a row for each machine."""
        check_is_fitted(self)
        return np.array([bias for *_, bias in self._model.machines()])

    @property
    def intercept_(self) -> Array:
        """Each machine's constant."""
        if callable(self.bias):
            raise AttributeError("a bias of your own has no intercept; see bias_coef_")
        return np.asarray(self.bias_coef_[:, :1].sum(axis=1))

    def _own_basis(self) -> Callable[[MatrixLike], ArrayLike] | None:
        # With a callable kernel the core never sees the features.
        if self.bias == "linear" and callable(self.kernel):
            return lambda X: np.c_[np.ones(X.shape[0]), dense(X)]
        return self.bias if callable(self.bias) else None

    def _rows(self, X: MatrixLike, training_rows: MatrixLike) -> Rows:
        basis = None
        if own_basis := self._own_basis():
            basis = floats(check_array(own_basis(X), ensure_2d=False, input_name="the bias"))
            if len(basis) != X.shape[0]:
                raise ValueError(f"the bias gave {len(basis)} rows of values for {X.shape[0]} rows of X")
            basis = basis.reshape(len(basis), -1)
        if training_rows is not None:
            wanted = (X.shape[0], training_rows.shape[0])
            X = check_array(self.kernel(X, training_rows), accept_sparse="csr", input_name="the kernel")
            if X.shape != wanted:
                raise ValueError(f"the kernel gave a matrix of the shape {X.shape}, and should give {wanted}")
        return Rows.of(X, basis)

    def _new_rows(self, X: MatrixLike) -> Rows:
        check_is_fitted(self)
        if hasattr(X, "to_csv") and (self._has_text_columns or (self._fills_gaps and X.isna().any(axis=None))):
            # Row numbers keep a row of empty cells from passing for a blank line.
            batches = self._model.encode(X.reset_index(drop=True).to_csv().encode())
            X = sparse.vstack([sparse.csr_array(from_matrix(batch)) for batch in batches])
        elif self._has_text_columns:
            raise TypeError("this model was fitted on a table with text columns, so X must be a pandas DataFrame")
        else:
            X = new_rows(self, X)
        return self._rows(X, self._training_rows)

    def _evaluate(self, output: Literal["prediction", "decision", "probability"], X: MatrixLike) -> Array:
        rows = self._new_rows(X)
        values = self._model.evaluate(output, rows, Run(self.n_jobs))
        return values[:, 0] if values.shape[1] == 1 else values

    def predict(self, X: MatrixLike) -> Array:
        """The predicted value or label of each row."""
        values = self._evaluate("prediction", X)
        return self._labels.decode(values) if self._labels else values

    def _model_to_save(self) -> _core.Model:
        return self._model

    def _subject(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Subject:
        rows = self._new_rows(X)
        return Subject.of(self._model, rows, y, sample_weight, self._labels)


class Classifying(ClassifierMixin, KernelMachine):
    """What only a classifier predicts."""

    def decision_function(self, X: MatrixLike) -> Array:
        """For two classes, f(x), which is positive for the second. For more, a score for each; the largest wins."""
        return self._evaluate("decision", X)

    @available_if(lambda self: self.loss == "logistic")
    def predict_proba(self, X: MatrixLike) -> Array:
        """The probability of each class. Only the logistic loss has it."""
        return self._evaluate("probability", X)

    @available_if(lambda self: self.loss == "logistic")
    def predict_log_proba(self, X: MatrixLike) -> Array:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))


class KernelRegressor(RegressorMixin, KernelMachine):
    """Kernel regression under any convex loss, with a certificate of optimality.

    It minimises `C * sum(w * loss(y - f(x))) + ||h||**2 / 2` over `f = h + bias`. Features are not scaled.
    A parameter left at None gets a default that suits the data; s is the spread of the target.

    Parameters
    ----------
    loss : "epsilon-insensitive", "squared", "huber", "pinball", "soft-epsilon-insensitive",
        "symmetric-logistic" or "ultraflat".
    C : the weight of the loss. 1 for "squared" and "huber", else s.
    epsilon, delta, sharpness, quantile : the loss's parameters: 0.1 s, 0.5 s, 10/s and 0.5.
    kernel : "rbf", "linear", "polynomial", "laplacian", "matern", "cubic-spline", "precomputed", or a
        function of two matrices of rows that gives their kernel matrix.
    gamma, degree, coef0, nu : the kernel's parameters: 1 over the sum of the features' variances, 3, 1 and 1.5.
    bias : "constant", "none", "linear", or a function of X that gives a column for each basis function.
        By default "constant", but "linear" for the spline.
    tol : the relative duality gap to certify.
    solver : "auto", or for small problems a reference: "fixed-point", "smooth" or "dual-qp".
    memory, time_limit : megabytes for the solver's matrices (800), and seconds (no limit).
    n_jobs : threads; by default all cores.
    warm_start : start from the last fit, if that was on the same rows.
    verbose : print progress.

    Attributes
    ----------
    certificate_ : how far the fit can be from the optimum.
    parameters_ : every value in force.
    support_, support_vectors_, dual_coef_, bias_coef_, intercept_ : the fitted function.
    """

    def __init__(
        self,
        *,
        loss: str = "epsilon-insensitive",
        C: float | None = None,
        epsilon: float | None = None,
        delta: float | None = None,
        sharpness: float | None = None,
        quantile: float | None = None,
        kernel: Kernel = "rbf",
        gamma: float | None = None,
        degree: int | None = None,
        coef0: float | None = None,
        nu: float | None = None,
        bias: Bias = None,
        tol: float = DEFAULT_TOL,
        memory: float | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
        solver: str = "auto",
        warm_start: bool = False,
    ) -> None:
        self.loss, self.C, self.epsilon = loss, C, epsilon
        self.delta, self.sharpness, self.quantile = delta, sharpness, quantile
        self.kernel, self.gamma, self.degree = kernel, gamma, degree
        self.coef0, self.nu, self.bias = coef0, nu, bias
        self.tol, self.memory, self.time_limit = tol, memory, time_limit
        self.n_jobs, self.verbose, self.solver = n_jobs, verbose, solver
        self.warm_start = warm_start


class KernelClassifier(Classifying):
    """Kernel classification under any convex loss, with a certificate of optimality.

    More than two classes are fitted one against one. All else is as for `KernelRegressor`.

    Parameters
    ----------
    loss : "hinge", "soft-hinge", "squared-hinge", "exponential", or "logistic", which gives probabilities.
    C, sharpness : 1, and 2 for "soft-hinge".
    class_weight : "balanced", or a dict from labels to weights.
    """

    def __init__(
        self,
        *,
        loss: str = "hinge",
        C: float | None = None,
        sharpness: float | None = None,
        kernel: Kernel = "rbf",
        gamma: float | None = None,
        degree: int | None = None,
        coef0: float | None = None,
        nu: float | None = None,
        bias: Bias = None,
        class_weight: ClassWeight = None,
        tol: float = DEFAULT_TOL,
        memory: float | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
        solver: str = "auto",
        warm_start: bool = False,
    ) -> None:
        self.loss, self.C, self.sharpness = loss, C, sharpness
        self.kernel, self.gamma, self.degree = kernel, gamma, degree
        self.coef0, self.nu, self.bias = coef0, nu, bias
        self.class_weight, self.tol, self.memory = class_weight, tol, memory
        self.time_limit, self.n_jobs, self.verbose = time_limit, n_jobs, verbose
        self.solver, self.warm_start = solver, warm_start
