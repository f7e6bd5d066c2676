"""Compares `representer tune` with a five-fold grid search, and `diagnose` with `fit`.

Usage: tuning.py DATA_FOLDER speed|quality|diagnose [DATA_SET ...]

The folder holds the files named in TABLES. Needs NumPy, pandas, scikit-learn and a release build.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from common import REPRESENTER, Array, encoded, standardised
from sklearn import datasets
from sklearn.model_selection import GridSearchCV, KFold, train_test_split
from sklearn.svm import SVC, SVR

# The file, its target, and whether that is an amount.
TABLES = {
    "concrete": ("concrete.csv", "compressive_strength", True),
    "wine": ("wine.csv.gz", "quality", True),
    "mcycle": ("mcycle.csv", "accel", True),
    "california": ("california.csv.gz", "median_house_value", True),
    "pima": ("pima.csv", "diabetes", False),
    "spam": ("spam.csv.gz", "type", False),
    "letter": ("letter.csv.gz", "lettr", False),
    "shuttle": ("shuttle.csv.gz", "Class", False),
}
BUNDLED: dict[str, tuple[Callable[[], tuple[Array, Array]], bool]] = {
    "diabetes": (lambda: datasets.load_diabetes(return_X_y=True), True),
    "friedman2": (lambda: datasets.make_friedman2(600, noise=60, random_state=0), True),
    "friedman3": (lambda: datasets.make_friedman3(600, noise=0.1, random_state=0), True),
    "cancer": (lambda: datasets.load_breast_cancer(return_X_y=True), False),
    "digits": (lambda: datasets.load_digits(return_X_y=True), False),
    "circles": (lambda: datasets.make_circles(2666, noise=0.1, random_state=0), False),
    "hastie": (lambda: datasets.make_hastie_10_2(1200, random_state=0), False),
}
# A number after a colon takes a sample of that many rows.
SPEED = "concrete spam pima:334 diabetes cancer pima digits circles shuttle:2666 spam:2666 letter:2666"
QUALITY = "concrete wine mcycle pima spam friedman2 friedman3 digits circles hastie shuttle:2666"
SPLITS = 5
OUR_RUNS = 3


@dataclass(frozen=True)
class Split:
    x: Array
    y: Array
    test_x: Array
    test_y: Array
    is_regression: bool

    def grid(self) -> dict[str, list[float]]:
        grid = {"C": [0.1, 1, 10, 100, 1000], "gamma": [4.0**power / self.x.shape[1] for power in range(-2, 3)]}
        return grid | {"epsilon": [0.03, 0.1, 0.3]} if self.is_regression else grid

    def grid_flags(self) -> list[str]:
        lists = self.grid().items()
        return [f"-{'' if name == 'C' else '-'}{name}={','.join(map(str, values))}" for name, values in lists]


def load(folder: Path, name: str) -> tuple[Array, Array, bool]:
    base, _, rows = name.partition(":")
    if base in BUNDLED:
        make, is_regression = BUNDLED[base]
        x, y = make()
        x = standardised(x)
    else:
        file, target, is_regression = TABLES[base]
        frame = pd.read_csv(folder / file).dropna()
        frame = frame.sample(int(rows), random_state=0) if rows else frame
        y = frame.pop(target).to_numpy()
        x = encoded(frame)
    return x, standardised(y) if is_regression else np.unique(y, return_inverse=True)[1].astype(float), is_regression


def split(folder: Path, name: str, seed: int, is_wild: bool = False) -> Split:
    """If wild, 5% of the training targets get noise of ten deviations, or the next label."""
    x, y, is_regression = load(folder, name)
    train_x, test_x, train_y, test_y = train_test_split(x, y, test_size=0.25, random_state=seed)
    if is_wild:
        random = np.random.default_rng(seed)
        rows = random.choice(len(train_y), len(train_y) // 20, replace=False)
        wild = train_y[rows] + 10 * random.standard_normal(len(rows))
        train_y[rows] = wild if is_regression else (train_y[rows] + 1) % (y.max() + 1)
    return Split(train_x, train_y, test_x, test_y, is_regression)


def run(*words: object) -> tuple[float, str]:
    start = time.perf_counter()
    output = subprocess.run([REPRESENTER, *map(str, words)], check=True, stdout=subprocess.PIPE, text=True).stdout
    return time.perf_counter() - start, output


def write(path: Path, x: Array, y: Array) -> Path:
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(path, index=False)
    return path


def error(data: Split, predicted: Array) -> float:
    """The mean squared error, or the percentage of wrong labels."""
    return float(np.mean((predicted - data.test_y) ** 2 if data.is_regression else 100.0 * (predicted != data.test_y)))


def tune(data: Split, scratch: Path, flags: list[str], runs: int = 1) -> tuple[float, float]:
    """The seconds of the whole process, and the test error."""
    train, test = write(scratch / "train.csv", data.x, data.y), write(scratch / "test.csv", data.test_x, data.test_y)
    loss, model = "epsilon-insensitive" if data.is_regression else "hinge", scratch / "model.json"
    command = ["tune", train, "-o", model, "--quiet", "--threads=2", "--scale=none", "--loss", loss, *flags]
    seconds = statistics.median(run(*command)[0] for _ in range(runs))
    return seconds, error(data, np.array(run("predict", model, test)[1].split()[1:], float))


def grid_search(data: Split) -> tuple[float, float]:
    folds = KFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(SVR() if data.is_regression else SVC(), data.grid(), cv=folds, n_jobs=2)
    start = time.perf_counter()
    search.fit(data.x, data.y)
    return time.perf_counter() - start, error(data, search.predict(data.test_x))


def speed(folder: Path, scratch: Path, names: list[str]) -> Iterator[str]:
    yield "Data | Rows | GridSearchCV, s | Same grid, s | Ratio | No flags, s | Ratio | Test errors, in that order"
    # So that starting its workers is not held against it.
    grid_search(split(folder, "mcycle", 0))
    for name in names or SPEED.split():
        data = split(folder, name, 0)
        theirs, ours = grid_search(data), [tune(data, scratch, flags, OUR_RUNS) for flags in (data.grid_flags(), [])]
        times = " | ".join(f"{seconds:.2f} | {theirs[0] / seconds:.0f}×" for seconds, _ in ours)
        errors = ", ".join(f"{error:.3g}" for _, error in [theirs, *ours])
        yield f"{name} | {len(data.y):,} | {theirs[0]:.2f} | {times} | {errors}"


def quality(folder: Path, scratch: Path, names: list[str]) -> Iterator[str]:
    yield "Data | Grid search | tune | Difference | With wild targets: grid search | tune | Difference"
    for name in names or QUALITY.split():
        cells = [name]
        for is_wild in (False, True):
            splits = [split(folder, name, seed, is_wild) for seed in range(SPLITS)]
            grid = statistics.mean(tune(data, scratch, [*data.grid_flags(), "--criterion=cv"])[1] for data in splits)
            ours = statistics.mean(tune(data, scratch, [])[1] for data in splits)
            difference = f"{ours / grid - 1:+.1%}" if splits[0].is_regression else f"{ours - grid:+.2f}"
            cells += [f"{grid:.3g}", f"{ours:.3g}", difference]
        yield " | ".join(cells)


def diagnose(folder: Path, scratch: Path, names: list[str]) -> Iterator[str]:
    yield "Data | fit, s | diagnose, s | Ratio | df"
    for name in names or ["california"]:
        data, model = write(scratch / "data.csv", *load(folder, name)[:2]), scratch / "model.json"
        fit = ["fit", data, "-o", model, "--scale=none", "-C10", "--gamma=0.125", "--epsilon=0.1", "--quiet"]
        runs = [(run(*fit)[0], *run("diagnose", model, data, "--json")) for _ in range(OUR_RUNS)]
        fitting, diagnosing = statistics.median(one[0] for one in runs), statistics.median(one[1] for one in runs)
        yield f"{name} | {fitting:.2f} | {diagnosing:.2f} | {diagnosing / fitting:.2f} | {json.loads(runs[0][2])['df']}"


def main() -> None:
    tables = {"speed": speed, "quality": quality, "diagnose": diagnose}
    if len(sys.argv) < 3 or sys.argv[2] not in tables:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        for number, row in enumerate(tables[sys.argv[2]](Path(sys.argv[1]), Path(scratch), sys.argv[3:])):
            print(f"| {row} |", flush=True)
            if number == 0:
                print("| --- " * (row.count("|") + 1) + "|")


if __name__ == "__main__":
    main()
