"""Estimators from model files."""

import json

import numpy as np

from ._certificate import Certificate
from ._estimators import KernelClassifier, KernelRegressor
from ._fitting import Path
from ._input import Labels
from ._representer import Model


def load(path: Path) -> KernelRegressor | KernelClassifier:
    """A fitted estimator from a file that `save` or the `representer` command wrote.

    It predicts as the command does, with any scaling and encoding that the file holds. Its `certificate_` is
    the file's record; `verify` checks it again.
    """
    model, figures = Model.load(path)
    description = json.loads(model.description())
    parameters = {name: value for name, value in description["parameters"].items() if name != "range"}
    estimator: KernelRegressor | KernelClassifier
    if saved := description["classes"]:
        numbers, names = np.array(saved["labels"]), saved.get("names")
        are_whole = (numbers % 1 == 0).all() and np.abs(numbers).max() < 2**53
        classes = np.array(names) if names else numbers.astype(np.int64) if are_whole else numbers
        weights = dict(zip(classes.tolist(), saved["weights"], strict=True)) if set(saved["weights"]) != {1} else None
        estimator, labels = KernelClassifier(**parameters, class_weight=weights), Labels(classes, numbers, names)
    else:
        estimator, labels = KernelRegressor(**parameters), None
    estimator._adopt(model, Certificate(**figures), labels, None)

    table = description["data"] or {}
    estimator._target_name = table.get("target")
    estimator.n_features_in_ = len(table["columns"]) if "columns" in table else model.n_features()
    if table.get("has_header"):
        estimator.feature_names_in_ = np.array([column["name"] for column in table["columns"]], dtype=object)
    return estimator
