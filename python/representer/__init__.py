"""Kernel machines with any convex loss, and a certificate of optimality for every fit."""

from importlib import import_module
from typing import TYPE_CHECKING

from . import _threads
from ._representer import VERSION

if TYPE_CHECKING:
    from ._auditing import diagnose, verify
    from ._certificate import Certificate, Verification
    from ._diagnosis import Diagnosis
    from ._estimators import KernelClassifier, KernelRegressor
    from ._loading import load
    from ._ridge import KernelRidge
    from ._svm import SVC, SVR
    from ._tuned import KernelClassifierCV, KernelRegressorCV

__version__ = VERSION
__all__ = [
    "SVC",
    "SVR",
    "Certificate",
    "Diagnosis",
    "KernelClassifier",
    "KernelClassifierCV",
    "KernelRegressor",
    "KernelRegressorCV",
    "KernelRidge",
    "Verification",
    "diagnose",
    "load",
    "verify",
]
_MODULES = ["_certificate", "_estimators", "_svm", "_ridge", "_tuned", "_loading", "_diagnosis", "_auditing"]

_threads.register()


def __getattr__(name: str) -> object:
    # On first use, so that the command does not wait a second for scikit-learn.
    for module in _MODULES if name in __all__ else []:
        if hasattr(found := import_module(f".{module}", __name__), name):
            return globals().setdefault(name, getattr(found, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
