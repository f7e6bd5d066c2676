"""What the checker found."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Certificate:
    """How far a model can be from the optimum of `C * sum(w * loss) + ||h||**2 / 2`.

    With several classes or targets the objectives and gaps are sums, and the relative gap is the largest.

    Attributes
    ----------
    certified : whether `relative_gap` is within `tol`.
    objective : the model's objective.
    dual_objective : no model has a smaller one.
    gap : the most that the objective is above the optimum, with an allowance for rounding.
    relative_gap : the gap over the objective.
    error_bound : the most that the kernel part of the fit is off on a training row.
    stopped : why solving ended early, or None: "stalled", "iteration-limit" or "time-limit".
    """

    certified: bool
    objective: float
    dual_objective: float
    gap: float
    relative_gap: float
    error_bound: float
    tol: float
    stopped: str | None

    @classmethod
    def _of_targets(cls, parts: Sequence[Self]) -> Self:
        return replace(
            max(parts, key=lambda part: (not part.certified, part.relative_gap)),
            objective=sum(part.objective for part in parts),
            dual_objective=sum(part.dual_objective for part in parts),
            gap=sum(part.gap for part in parts),
            error_bound=max(part.error_bound for part in parts),
        )

    def __str__(self) -> str:
        verdict, side = ("Certified optimal", "within") if self.certified else ("NOT CERTIFIED", "above")
        return (
            f"{verdict}: the relative duality gap is {self.relative_gap:.1e}, {side} the tolerance {self.tol:g}. "
            f"The objective is {self.objective:.9g}, and no model's is below {self.dual_objective:.9g}."
        )


@dataclass(frozen=True)
class Verification(Certificate):
    """A certificate from `verify`, with what it found on the way.

    With several targets, these fields are those of the target that is furthest off.

    Attributes
    ----------
    feasible : whether the coefficients needed no repair for the dual bound.
    repair : the relative size of that repair.
    fixed_point_residual : 0 at the optimum.
    worst_rows : the positions of up to ten rows that hold most of the gap.
    optimum : the objective of our own solution, if the model is not certified.
    changed_predictions : how many training predictions that solution changes.
    causes : the likely reasons why the model falls short.
    enclosure : with `rigorous=True`, an interval that is proved to hold the optimum.
    proved : with `rigorous=True`, whether the model is proved to be within `tol`.
    """

    feasible: bool
    repair: float
    fixed_point_residual: float
    worst_rows: list[int]
    optimum: float | None
    changed_predictions: int | None
    causes: list[str]
    enclosure: tuple[float, float] | None
    proved: bool | None

    def __str__(self) -> str:
        lines = [super().__str__()]
        if self.optimum is not None:
            found = "The optimum" if self.stopped is None else "The best fit found"
            lines += [f"{found} has {self.optimum:.9g}, and changes {self.changed_predictions} training predictions."]
        lines += [f"A likely cause is {cause}." for cause in self.causes]
        if self.enclosure is not None:
            lines += [f"Proved: the optimum lies in {list(self.enclosure)}."]
        return "\n".join(lines)
