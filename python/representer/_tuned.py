"""Estimators that choose their own C, gamma and width of the loss."""

import json
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, TypeAlias

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning

from . import _representer as _core
from ._estimators import Bias, Classifying, ClassWeight, Kernel, KernelMachine
from ._fitting import DEFAULT_TOL, Choices, Run
from ._input import Data

Grid: TypeAlias = Mapping[str, Iterable[float]] | None

# The others are searched for only if they are listed.
FIXED_BY_A_VALUE = ("C", "epsilon", "delta", "gamma")


def _numbers(name: str, values: Iterable[float]) -> list[float]:
    try:
        return [float(value) for value in values]
    except (TypeError, ValueError):
        raise ValueError(f"param_grid takes lists of numbers, but its {name} is {values!r}") from None


def _untried(model: _core.Model, n_rows: int) -> dict[str, Any]:
    """Stands for the trials of a search that ended before its first."""
    in_force = json.loads(model.description())["parameters"]
    parameters = {name: in_force[name] for name in FIXED_BY_A_VALUE if name in in_force}
    return {"parameters": parameters, "rows": n_rows, "score": None, "df": None, "validation": None, "chosen": True}


class Tuned(KernelMachine):
    """A search in place of one fit."""

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **KernelMachine._parameter_constraints,
        "criterion": [str],
        "df_cost": [Real],
        "param_grid": [Mapping, None],
    }

    def _solve(self, data: Data, choices: Choices, run: Run) -> tuple[_core.Model, dict[str, Any]]:
        listed = {name: _numbers(name, values) for name, values in (self.param_grid or {}).items()}
        fixed = {name: [value] for name, value in choices.parameters.items() if name in FIXED_BY_A_VALUE}
        if both := [name for name in listed if name in choices.parameters]:
            raise ValueError(f"{both[0]} has a value, and is in param_grid too; give one of the two")
        firsts = {name: values[0] for name, values in listed.items() if values}
        choices = replace(choices, parameters=choices.parameters | firsts)
        df_cost = getattr(self, "df_cost", 1.0)
        model, figures, text = _core.tune(data, choices, run, self.criterion, df_cost, list((fixed | listed).items()))
        search = json.loads(text)
        self._record(search["trials"] or [_untried(model, len(data.y))])
        self.validation_ = search["validation"]
        if search["stopped"]:
            message = f"the search ended early ({search['stopped']}), so these settings are only the best so far"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return model, figures

    def _record(self, trials: list[dict[str, Any]]) -> None:
        settings = [
            {name: int(value) if name == "degree" else value for name, value in trial["parameters"].items()}
            for trial in trials
        ]
        scores = np.array([np.inf if trial["score"] is None else trial["score"] for trial in trials])
        self.cv_results_ = {
            "params": settings,
            **{f"param_{name}": np.array([cell[name] for cell in settings]) for name in settings[0]},
            "n_rows": np.array([trial["rows"] for trial in trials]),
            "mean_test_score": -scores,
            "df": np.array([trial["df"] for trial in trials], dtype=float),
            "refit_error": np.array([(trial["validation"] or {}).get("value") for trial in trials], dtype=float),
        }
        self.best_index_ = [trial["chosen"] for trial in trials].index(True)
        self.best_params_, self.best_score_ = settings[self.best_index_], -scores[self.best_index_]


class KernelRegressorCV(RegressorMixin, Tuned):
    """`KernelRegressor` that chooses C, gamma, and epsilon or delta. One that is given a value is kept.

    Parameters
    ----------
    criterion : "auto" (the leave-one-out estimate, confirmed by refits), "loo", "cv", "gcv", "cp", "aic" or "bic".
    param_grid : lists of the values that some parameters may take, by name.
    df_cost : how many times the last four criteria count each degree of freedom.

    Attributes
    ----------
    best_params_, best_index_, best_score_ : the choice.
    cv_results_ : arrays with an entry for each trial. `mean_test_score` is minus the criterion, and
        compares only between trials of equal `n_rows`.
    validation_ : the error of refits on unseen rows: its `measure`, `value` and `standard_error`.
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
        criterion: str = "auto",
        param_grid: Grid = None,
        df_cost: float = 1.4,
        tol: float = DEFAULT_TOL,
        memory: float | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.loss, self.C, self.epsilon = loss, C, epsilon
        self.delta, self.sharpness, self.quantile = delta, sharpness, quantile
        self.kernel, self.gamma, self.degree = kernel, gamma, degree
        self.coef0, self.nu, self.bias = coef0, nu, bias
        self.criterion, self.param_grid, self.df_cost = criterion, param_grid, df_cost
        self.tol, self.memory, self.time_limit = tol, memory, time_limit
        self.n_jobs, self.verbose = n_jobs, verbose


class KernelClassifierCV(Classifying, Tuned):
    """`KernelClassifier` that chooses C and gamma, as `KernelRegressorCV` does, by "auto", "loo" or "cv"."""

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
        criterion: str = "auto",
        param_grid: Grid = None,
        tol: float = DEFAULT_TOL,
        memory: float | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.loss, self.C, self.sharpness = loss, C, sharpness
        self.kernel, self.gamma, self.degree = kernel, gamma, degree
        self.coef0, self.nu, self.bias = coef0, nu, bias
        self.class_weight, self.criterion, self.param_grid = class_weight, criterion, param_grid
        self.tol, self.memory, self.time_limit = tol, memory, time_limit
        self.n_jobs, self.verbose = n_jobs, verbose
