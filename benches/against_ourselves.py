"""Times our fits against each other, through Python: by loss, by kernel and bias, by threads, and by rows."""

import argparse
import multiprocessing
import resource
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from common import Array, best_time, print_header, print_row
from sklearn.svm import LinearSVC
from workloads import REAL, SYNTHETIC, Matrix, Workload

from representer import KernelClassifier, KernelRegressor

Changes = dict[str, Any]

SMOOTH_LOSSES: dict[str, dict[str, Changes]] = {
    "california": {
        "huber": {"delta": 0.5},
        "soft-epsilon-insensitive": {"epsilon": 0.1, "sharpness": 10},
        "symmetric-logistic": {"epsilon": 0.1},
        "ultraflat": {"epsilon": 0.1, "sharpness": 10},
    },
    "adult": {"soft-hinge": {}, "squared-hinge": {}, "logistic": {}, "exponential": {}},
}
KERNELS: dict[str, Changes] = {
    "laplacian": {"kernel": "laplacian"},
    **{f"matern {nu}": {"kernel": "matern", "nu": nu} for nu in (0.5, 1.5, 2.5)},
    **{f"polynomial {degree}": {"kernel": "polynomial", "degree": degree} for degree in (2, 3)},
    "linear": {"kernel": "linear", "gamma": None},
    "linear bias": {"bias": "linear"},
}
SIZES = {"large": [50_000, 100_000, 200_000, 500_000], "tall-linear": [125_000, 250_000, 500_000, 1_000_000]}


def estimator(workload: Workload, **changes: Any) -> Any:
    kernel = {"gamma": workload.gamma} if workload.gamma else {"kernel": "linear"}
    width = {"epsilon": workload.epsilon} if workload.epsilon and "loss" not in changes else {}
    settings = {"loss": workload.loss, "C": workload.c, "n_jobs": 2, **kernel, **width, **changes}
    is_classifier = workload.loss == "hinge" and settings["loss"] != "squared"
    return (KernelClassifier if is_classifier else KernelRegressor)(**settings)


def seconds(model: Any, x: Matrix, y: Array) -> float:
    return best_time(partial(model.fit, x, y))


def samples(folder: Path) -> Iterator[tuple[str, Workload, Matrix, Array]]:
    for name, rows in [("california", None), ("adult", 20_000)]:
        x, y = REAL[name].source(folder)
        yield name, REAL[name], x[:rows], y[:rows]


def losses(folder: Path) -> None:
    print_header("Data", "Loss", "Seconds", "Over squared")
    for name, workload, x, y in samples(folder):
        squared = seconds(estimator(workload, loss="squared"), x, y)
        for loss, changes in SMOOTH_LOSSES[name].items():
            taken = seconds(estimator(workload, loss=loss, **changes), x, y)
            print_row([name, loss, f"{taken:.2f}", f"{taken / squared:.1f}×"])


def kernels(folder: Path) -> None:
    print_header("Data", "In place of rbf", "Seconds", "Over rbf", "Support, over rbf's")
    for name, workload, x, y in samples(folder):
        usual = estimator(workload)
        rbf = seconds(usual, x, y)
        for label, changes in KERNELS.items():
            taken = seconds(model := estimator(workload, **changes), x, y)
            support = len(model.support_) / len(usual.support_)
            print_row([name, label, f"{taken:.2f}", f"{taken / rbf:.1f}×", f"{support:.2f}"])


def threads(folder: Path) -> None:
    print_header("Workload", "One thread, s", "Two, s", "Ratio")
    for name, rows in [
        ("diamonds", None),
        ("fashion", None),
        ("sparse", None),
        ("large", 100_000),
        ("tall-linear", 500_000),
    ]:
        workload = (REAL | SYNTHETIC)[name]
        x, y = workload.source(folder)
        one, two = (seconds(estimator(workload, n_jobs=count), x[:rows], y[:rows]) for count in (1, 2))
        print_row([f"{name}:{rows}" if rows else name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.1f}×"])


def at_size(name: str, rows: int, is_ours: bool) -> list[object]:
    workload = SYNTHETIC[name]
    x, y = workload.source(Path())
    model = estimator(workload) if is_ours else LinearSVC(loss="hinge", C=workload.c)
    start = time.perf_counter()
    with warnings.catch_warnings(action="error" if is_ours else "ignore"):
        model.fit(x[:rows], y[:rows])
    taken, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    support = f"{len(model.support_):,}" if is_ours else ""
    return [name if is_ours else f"{name}, LinearSVC", f"{rows:,}", support, f"{taken:.2f}", f"{peak:.2f}"]


def scale(_: Path) -> None:
    print_header("Workload", "Rows", "Support", "Seconds", "Peak GB")
    runs = [(name, rows, True) for name, sizes in SIZES.items() for rows in sizes]
    for run in [*runs, ("tall-linear", 1_000_000, False)]:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print_row(pool.apply(at_size, run))


def main() -> None:
    tables = {table.__name__: table for table in (losses, kernels, threads, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the files that workloads.py names")
    parser.add_argument("tables", nargs="*", help=f"some of {', '.join(tables)}; by default all")
    arguments = parser.parse_args()
    for name in arguments.tables or tables:
        tables[name](arguments.folder)
        print()


if __name__ == "__main__":
    main()
