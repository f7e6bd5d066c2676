"""A drop-in replacement for scikit-learn's KernelRidge."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import kernel_ridge
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from . import _representer as _core
from ._certificate import Certificate
from ._conventions import dense, kernel_of, ridge_models
from ._estimators import Kernel
from ._fitting import DEFAULT_TOL, Choices, Run, Saving, Subject, all_or_nothing
from ._input import Array, Data, MatrixLike, Rows, floats
from ._validation import check_parameters, new_rows, training_data


def _kernel(estimator: Any) -> dict[str, Any]:
    gamma = 1 / estimator.n_features_in_ if estimator.gamma is None else estimator.gamma
    return kernel_of(estimator.kernel, gamma, estimator.degree, estimator.coef0)


def _alphas(estimator: Any, n_targets: int) -> Array:
    alphas = floats(estimator.alpha).ravel()
    if len(alphas) not in (1, n_targets):
        raise ValueError(f"alpha has {len(alphas)} values, but there are {n_targets} targets")
    if not (alphas > 0).all():
        raise ValueError("alpha must be above 0 for a fit to be certified; use a small one, such as 1e-8")
    return np.broadcast_to(alphas, n_targets)


def _rows(estimator: Any, X: MatrixLike, training_rows: MatrixLike) -> Rows:
    if _kernel(estimator)["kernel"] == "precomputed":
        X = dense(estimator._get_kernel(X, training_rows))
    return Rows.of(X)


def _new_rows(estimator: Any, X: MatrixLike) -> Rows:
    check_is_fitted(estimator)
    return _rows(estimator, new_rows(estimator, X), estimator.X_fit_)


def _models(estimator: Any) -> list[_core.Model]:
    return ridge_models(estimator, _kernel(estimator), _alphas(estimator, estimator.dual_coef_[0].size))


def subjects(estimator: Any, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None) -> list[Subject]:
    """One for each target, for a KernelRidge of ours or of scikit-learn's."""
    rows, models = _new_rows(estimator, X), _models(estimator)
    targets = check_array(y, ensure_2d=False, input_name="y")
    columns = targets.reshape(len(targets), -1).T
    if len(columns) != len(models):
        raise ValueError(f"y has {len(columns)} targets, but the estimator was fitted on {len(models)}")
    return [Subject.of(model, rows, y, sample_weight, None) for model, y in zip(models, columns, strict=True)]


class KernelRidge(Saving, kernel_ridge.KernelRidge):
    """scikit-learn's `KernelRidge`, certified, and without the whole kernel matrix in memory.

    The parameters and attributes are its own, with `tol`, the relative duality gap, and `certificate_`, which is
    for the squared loss at `C = 1 / alpha`. The sigmoid kernel, negative weights and `alpha=0` are refused.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **kernel_ridge.KernelRidge._parameter_constraints,
        "tol": [Real],
    }

    def __init__(
        self,
        alpha: ArrayLike = 1,
        *,
        kernel: Kernel = "linear",
        gamma: float | None = None,
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        tol: float = DEFAULT_TOL,
    ) -> None:
        super().__init__(alpha, kernel=kernel, gamma=gamma, degree=degree, coef0=coef0, kernel_params=kernel_params)
        self.tol = tol

    def fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit and certify each target."""
        with all_or_nothing(self):
            run = self._fit(X, y, sample_weight)
        run.announce(self.certificate_)
        return self

    def _fit(self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None) -> Run:
        check_parameters(self)
        self._remember_target(y)
        X, targets = training_data(self, X, y, multi_output=True, y_numeric=True)
        columns, kernel, run = dense(targets).reshape(X.shape[0], -1).T, _kernel(self), Run(tol=self.tol)
        rows, name = _rows(self, X, None), kernel.pop("kernel")
        coefficients, models, certificates = np.zeros(columns.shape), [], []
        for alpha, column, found in zip(_alphas(self, len(columns)), columns, coefficients, strict=True):
            choices = Choices("squared", name, "none", {**kernel, "C": 1 / alpha})
            model, figures, _ = _core.fit(Data.of(rows, column, sample_weight), choices, run, "auto", None)
            found[model.support_rows()] = model.machines()[0][2]
            models.append(model)
            certificates.append(Certificate(**figures))
        # The models hold a copy of the rows, which must stay equal to these.
        self.dual_coef_, self.X_fit_ = coefficients.T.reshape(targets.shape), X if name == "precomputed" else X.copy()
        self.certificate_ = Certificate._of_targets(certificates)
        self._cache = models, _kernel(self), self.dual_coef_.copy()
        return run

    def __getstate__(self) -> dict[str, Any]:
        # The models only repeat the attributes.
        return {name: value for name, value in super().__getstate__().items() if name != "_cache"}

    def _current_models(self) -> list[_core.Model]:
        _, kernel, coefficients = getattr(self, "_cache", (None, None, np.empty(0)))
        if kernel != _kernel(self) or not np.array_equal(coefficients, self.dual_coef_):
            self._cache = _models(self), _kernel(self), self.dual_coef_.copy()
        return self._cache[0]

    def predict(self, X: MatrixLike) -> Array:
        """The predicted value of each row, with a column for each target if `y` had them."""
        rows = _new_rows(self, X)
        values = np.hstack([model.evaluate("machines", rows, Run()) for model in self._current_models()])
        return values if self.dual_coef_.ndim == 2 else values[:, 0]

    def _model_to_save(self) -> _core.Model:
        model, *others = self._current_models()
        if others or (self.kernel != "precomputed" and _kernel(self)["kernel"] == "precomputed"):
            raise ValueError("a model file cannot hold several targets, or this kernel; pickle the estimator")
        return model
