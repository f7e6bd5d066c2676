"""What every estimator hands to the core, and what it does with the answer."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Self, TypeAlias

from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_is_fitted

from . import _threads
from ._certificate import Certificate
from ._input import Data, Labels, MatrixLike, Rows
from ._representer import Model

DEFAULT_TOL = 1e-6
DEFAULT_MEMORY = 800

Path: TypeAlias = str | PathLike[str]


@dataclass(frozen=True)
class Choices:
    """The problem to pose. Parameters that are left out get the core's defaults."""

    loss: str
    kernel: str
    bias: str | None
    parameters: dict[str, float]
    pools_gamma: bool = False
    forbids_slack: bool = False
    balances_classes: bool = False
    class_weights: list[tuple[float, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Run:
    """How to do a piece of work."""

    n_jobs: int | None = None
    tol: float = DEFAULT_TOL
    memory: float | None = None
    time_limit: float | None = None
    max_iterations: int | None = None
    verbose: bool | int = False

    @property
    def threads(self) -> int:
        return _threads.count(self.n_jobs)

    @property
    def report(self) -> Callable[[object], None] | None:
        return (lambda message: print(f"[representer] {message}", flush=True)) if self.verbose else None

    def announce(self, certificate: Certificate, note: str = "") -> None:
        """Tells of the result. A `note` is a warning even if the fit is certified."""
        if self.report:
            self.report(certificate)
        remedies = {"time-limit": "Raise time_limit", "stalled": "Scale the features, regularise more"}
        if not certificate.certified:
            remedy = remedies.get(certificate.stopped or "", "Allow more iterations")
            note = f"{note} The fit ended early ({certificate.stopped}). {certificate} {remedy}, or raise tol."
        if note:
            warnings.warn(note.strip(), ConvergenceWarning, stacklevel=4)


@dataclass(frozen=True)
class Subject:
    """A model with its training data, as `verify` and `diagnose` take them."""

    model: Model
    data: Data
    labels: Labels | None

    @classmethod
    def of(cls, model: Model, rows: Rows, y: ArrayLike, weights: ArrayLike | None, labels: Labels | None) -> Self:
        targets = column_or_1d(y)
        return cls(model, Data.of(rows, labels.encode(targets) if labels else targets, weights, labels), labels)


@contextmanager
def all_or_nothing(estimator: object) -> Iterator[None]:
    """A fit that fails leaves the estimator as it was."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        estimator.__dict__ = before
        raise


class Saving:
    """Writes the command's model file."""

    certificate_: Certificate
    _target_name: str | None

    def _model_to_save(self) -> Model:
        raise NotImplementedError

    def _remember_target(self, y: MatrixLike) -> None:
        name = getattr(y, "name", None)
        self._target_name = name if isinstance(name, str) else None

    def save(self, path: Path) -> None:
        """Write the model file that the `representer` command and `representer.load` read."""
        check_is_fitted(self)
        if any(callable(getattr(self, part, None)) for part in ("kernel", "bias")):
            raise ValueError("a model file cannot hold a callable kernel or bias; pickle the estimator")
        names: Any = getattr(self, "feature_names_in_", None)
        self._model_to_save().save(path, self.certificate_, None if names is None else list(names), self._target_name)
