"""What a fit says of itself, to read or to plot."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ._input import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

NAMED_ROWS = 5


@dataclass(frozen=True, repr=False, eq=False)
class Diagnosis:
    """The result of `diagnose`. Each array has an entry for every training row.

    Attributes
    ----------
    df : the degrees of freedom. `df_standard_error` is None unless that is an estimate, and
        `df_is_one_sided` says whether a row on a corner of the loss makes it a matter of convention.
    sigma2, gcv, cp, aic, bic : the noise variance and the criteria; None for classes, or if the fit interpolates.
    prediction, loo_prediction : the value or label from the fit, and from the fit without the row.
    loo_decision : the decision values behind `loo_prediction`.
    loo_is_exact : where it is false, the leave-one-out value is an estimate, which can be far off.
    leverage : how much the row's fit follows its own target.
    influence : how far leaving the row out moves its fit.
    """

    df: float
    df_standard_error: float | None
    df_is_one_sided: bool
    sigma2: float | None
    gcv: float | None
    cp: float | None
    aic: float | None
    bic: float | None
    target: Array
    weight: Array
    prediction: Array
    loo_prediction: Array
    loo_decision: Array
    loo_is_exact: Array
    leverage: Array
    influence: Array
    is_classifier: bool

    def _error(self, prediction: Array) -> str:
        if self.is_classifier:
            return f"{np.average(prediction != self.target, weights=self.weight):.2%} wrong"
        return f"root mean squared error {np.average((prediction - self.target) ** 2, weights=self.weight) ** 0.5:.4g}"

    def _influential(self) -> Array:
        rows = np.argsort(-self.influence, kind="stable")[:NAMED_ROWS]
        return np.asarray(rows[self.influence[rows] > 0])

    def summary(self) -> str:
        """The main figures, as text."""
        doubt = "" if self.df_standard_error is None else f" ± {self.df_standard_error:.2g}"
        estimates = int((~self.loo_is_exact).sum())
        criteria = {"noise variance": self.sigma2, "GCV": self.gcv, "Cp": self.cp, "AIC": self.aic, "BIC": self.bic}
        facts = {
            "degrees of freedom": f"{self.df:.6g}{doubt} on {np.count_nonzero(self.weight)} rows",
            "training fit": self._error(self.prediction),
            "leaving one out": self._error(self.loo_prediction)
            + f" (an estimate on {estimates} rows)" * bool(estimates),
            **{name: f"{value:.6g}" for name, value in criteria.items() if value is not None},
            "most influential rows": ", ".join(map(str, self._influential())) or "none",
        }
        return "\n".join(f"{name:<23}{value}" for name, value in facts.items())

    __repr__ = summary

    def plot(self) -> "Figure":
        """Three panels: errors with and without leaving rows out, and each row's leverage and influence."""
        try:
            from matplotlib import pyplot
        except ImportError as error:
            raise ImportError("plots need matplotlib: install it, or this package's `plot` extra") from error
        figure, (errors, leverages, influences) = pyplot.subplots(1, 3, figsize=(13, 4), layout="constrained")
        (self._plot_classes if self.is_classifier else self._plot_residuals)(errors)
        errors.legend()
        for axes, name in ((leverages, "leverage"), (influences, "influence")):
            axes.plot(getattr(self, name), ".", markersize=4)
            axes.set(xlabel="row", ylabel=name)
        for row in self._influential():
            influences.annotate(str(row), (row, self.influence[row]), xytext=(3, 0), textcoords="offset points")
        figure.suptitle(f"{self.df:.4g} degrees of freedom")
        return figure

    def _fits(self) -> list[tuple[str, Array]]:
        return [("left out", self.loo_prediction), ("fitted", self.prediction)]

    def _plot_residuals(self, axes: "Axes") -> None:
        for name, prediction in self._fits():
            axes.plot(self.prediction, self.target - prediction, ".", markersize=4, label=name)
        axes.axhline(0, color="grey", linewidth=0.5)
        axes.set(xlabel="prediction", ylabel="residual")

    def _plot_classes(self, axes: "Axes") -> None:
        classes, codes = np.unique(self.target, return_inverse=True)
        positions, totals = np.arange(len(classes)), np.bincount(codes, self.weight)
        for shift, (name, prediction) in zip((-0.2, 0.2), self._fits(), strict=True):
            wrong = np.bincount(codes, self.weight * (prediction != self.target))
            axes.bar(positions + shift, 100 * wrong / np.where(totals > 0, totals, 1), 0.4, label=name)
        axes.set_xticks(positions, [str(label) for label in classes], parse_math=False)
        axes.set(xlabel="class", ylabel="% wrong")
