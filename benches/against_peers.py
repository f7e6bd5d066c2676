"""Times our drop-ins, scikit-learn and scikit-learn-intelex in turn, through Python, on 2 threads.

Each is run in a process of its own, which is ended at the time limit.
"""

import argparse
import importlib
import multiprocessing
import os
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from common import Array, best_time, print_header, print_row
from scipy import sparse
from workloads import REAL, SYNTHETIC, Matrix, Workload

# The package of each contestant, and the type of its input.
CONTESTANTS = {
    "ours": ("representer", np.float64),
    "scikit-learn": ("sklearn.svm", np.float64),
    "intelex": ("sklearnex.svm", np.float64),
    "intelex f32": ("sklearnex.svm", np.float32),
}
PREDICTED_ROWS = 20_000


@dataclass(frozen=True)
class Result:
    fit: float
    predict: float
    # The coefficient of each row and the constant, where there is one machine.
    function: tuple[Array, float] | None


def estimator(package: str, workload: Workload) -> Any:
    kernel = {"kernel": "rbf", "gamma": workload.gamma} if workload.gamma else {"kernel": "linear"}
    if workload.loss == "squared":
        module = importlib.import_module(package.replace("svm", "kernel_ridge"))
        return module.KernelRidge(alpha=1 / workload.c, **kernel)
    module, shared = importlib.import_module(package), {"C": workload.c, "cache_size": 4000, **kernel}
    return module.SVC(**shared) if workload.loss == "hinge" else module.SVR(epsilon=workload.epsilon, **shared)


def function_of(model: Any, n_rows: int) -> tuple[Array, float] | None:
    if len(getattr(model, "classes_", [])) > 2:
        return None
    a, coefficients = np.zeros(n_rows), model.dual_coef_
    a[getattr(model, "support_", slice(None))] = (
        coefficients.toarray() if sparse.issparse(coefficients) else coefficients
    )
    return a, float(getattr(model, "intercept_", [0])[0])


def compete(package: str, name: str, x: Matrix, y: Array) -> Result:
    model, rows = estimator(package, (REAL | SYNTHETIC)[name]), x[:PREDICTED_ROWS]
    fit = best_time(lambda: model.fit(x, y))
    return Result(fit, best_time(lambda: model.predict(rows)), function_of(model, len(y)))


def race(name: str, x: Matrix, y: Array, limit: float) -> dict[str, Result | None]:
    """None stands for a contestant that ran out of time."""
    results: dict[str, Result | None] = {}
    for contestant, (package, dtype) in CONTESTANTS.items():
        if package == "sklearnex.svm" and (REAL | SYNTHETIC)[name].loss == "squared":
            continue
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            try:
                results[contestant] = pool.apply_async(compete, (package, name, x.astype(dtype), y)).get(limit)
            except multiprocessing.TimeoutError:
                results[contestant] = None
    return results


def ratios(results: dict[str, Result | None]) -> list[float | None]:
    """The fastest peer's time over ours: to fit given float64, to fit given either type, and to predict."""
    ours, peers = results["ours"], {name: result for name, result in results.items() if result and name != "ours"}
    if not (ours and peers):
        return [None] * 3
    doubles = [result for name, result in peers.items() if CONTESTANTS[name][1] == np.float64]
    return [
        min(peer.fit for peer in doubles) / ours.fit if doubles else None,
        min(peer.fit for peer in peers.values()) / ours.fit,
        min(peer.predict for peer in doubles) / ours.predict if doubles else None,
    ]


def line(name: str, x: Matrix, y: Array, results: dict[str, Result | None]) -> list[str]:
    def seconds(contestant: str) -> str:
        result = results.get(contestant)
        return f"{result.fit:.3g}" if result else "out of time" if contestant in results else ""

    def gap(result: Result | None) -> str:
        return f"{abs((REAL | SYNTHETIC)[name].gap(x, y, *result.function)):.0e}" if result and result.function else ""

    ours = results["ours"]
    floor = f"{ours.predict * max(1, len(y) / PREDICTED_ROWS):.2g}" if ours else ""
    speed = [f"{ratio:.1f}×" if ratio else "" for ratio in ratios(results)]
    peer = results.get("intelex") or results["scikit-learn"]
    return [name, floor, *map(seconds, CONTESTANTS), *speed, gap(ours), gap(peer)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the files that workloads.py names")
    parser.add_argument("workloads", nargs="*", help=f"by default the real ones; there are also {', '.join(SYNTHETIC)}")
    parser.add_argument("--limit", type=float, default=120, help="seconds for each contestant on each workload")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "2"

    print_header("Workload", "Floor", *CONTESTANTS, "Fit, f64", "Fit, any", "Predict", "Our gap", "Peer's gap")
    all_ratios = []
    for name in arguments.workloads or REAL:
        x, y = (REAL | SYNTHETIC)[name].source(arguments.folder)
        results = race(name, x, y, arguments.limit)
        all_ratios.append(ratios(results))
        print_row(line(name, x, y, results))
    known = ([ratio for ratio in column if ratio] for column in zip(*all_ratios, strict=True))
    means = [f"{geometric_mean(column):.1f}×" if column else "" for column in known]
    print_row(["Geometric mean", *[""] * (1 + len(CONTESTANTS)), *means, "", ""])


if __name__ == "__main__":
    main()
