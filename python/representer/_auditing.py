"""`verify` and `diagnose`, for our estimators and scikit-learn's."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import kernel_ridge, svm
from sklearn.pipeline import Pipeline

from . import _representer as _core
from . import _ridge, _svm
from ._certificate import Verification
from ._diagnosis import Diagnosis
from ._estimators import KernelMachine
from ._fitting import DEFAULT_TOL, Run, Subject
from ._input import MatrixLike


def unwrapped(estimator: Any) -> tuple[list[Pipeline], Any]:
    """What transforms the rows first, in order, and the estimator inside any searches and pipelines."""
    if hasattr(estimator, "best_estimator_"):
        return unwrapped(estimator.best_estimator_)
    if not isinstance(estimator, Pipeline):
        return [], estimator
    steps, last = unwrapped(estimator[-1])
    return [estimator[:-1], *steps] if len(estimator) > 1 else steps, last


def transformed(steps: list[Pipeline], X: MatrixLike) -> MatrixLike:
    for step in steps:
        X = step.transform(X)
    return X


def _subjects(estimator: Any, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None) -> list[Subject]:
    if isinstance(estimator, KernelMachine):
        return [estimator._subject(X, y, sample_weight)]
    if isinstance(estimator, (svm.SVC, svm.SVR)):
        return [_svm.subject(estimator, X, y, sample_weight)]
    if isinstance(estimator, kernel_ridge.KernelRidge):
        return _ridge.subjects(estimator, X, y, sample_weight)
    kinds = "an estimator of representer's, or scikit-learn's SVC, SVR or KernelRidge"
    raise TypeError(f"{type(estimator).__name__} cannot be audited; give {kinds}")


def verify(
    estimator: Any,
    X: MatrixLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    tol: float = DEFAULT_TOL,
    rigorous: bool = False,
    n_jobs: int | None = None,
) -> Verification:
    """Check whether a fitted estimator is optimal for its training data, and if not, find out why.

    It takes our estimators and scikit-learn's `SVC`, `SVR` and `KernelRidge`, also at the end of a `Pipeline` or
    inside a search. `rigorous=True` adds a proof in interval arithmetic, which is far slower.
    """
    steps, estimator = unwrapped(estimator)
    X = transformed(steps, X)
    found = [
        _core.verify(subject.model, subject.data, Run(n_jobs, tol), rigorous)
        for subject in _subjects(estimator, X, y, sample_weight)
    ]
    return Verification._of_targets([Verification(**figures, **findings) for figures, findings in found])


def diagnose(
    estimator: Any,
    X: MatrixLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    exact_loo: bool = False,
    n_jobs: int | None = None,
) -> Diagnosis:
    """Degrees of freedom, leverages and leave-one-out predictions, at the optimum of the estimator's problem.

    It takes the estimators that `verify` does. `exact_loo=True` refits for each row whose leave-one-out
    prediction would otherwise be an estimate.
    """
    steps, estimator = unwrapped(estimator)
    X = transformed(steps, X)
    subject, *others = _subjects(estimator, X, y, sample_weight)
    if others:
        raise ValueError("diagnose takes one target; fit an estimator for each")
    # Under an infinite C the certificate is for whichever finite one the fit ended on.
    certificate = getattr(estimator, "certificate_", None) if getattr(estimator, "C", None) != np.inf else None
    run = Run(n_jobs, max(DEFAULT_TOL, certificate.tol if certificate else 0))
    found = _core.diagnose(subject.model, subject.data, run, certificate, exact_loo)
    found["target"], found["weight"] = subject.data.y, subject.data.weights
    if found["loo_decision"].shape[1] == 1:
        found["loo_decision"] = found["loo_decision"][:, 0]
    if subject.labels:
        found |= {name: subject.labels.decode(found[name]) for name in ("target", "prediction", "loo_prediction")}
    return Diagnosis(**found, is_classifier=subject.labels is not None)
