"""What the benchmarks share."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[np.float64]

REPRESENTER = Path(__file__).resolve().parent.parent / "target" / "release" / "representer"


def standardised(values: Array) -> Array:
    deviation = values.std(0)
    return np.asarray((values - values.mean(0)) / np.where(deviation > 0, deviation, 1))


def encoded(frame: pd.DataFrame) -> Array:
    """Standardised numeric columns, then one-hot text columns."""
    numeric, text = frame.select_dtypes("number"), frame.select_dtypes(exclude="number")
    parts = [standardised(numeric.to_numpy(float))] + [pd.get_dummies(text[column]).to_numpy(float) for column in text]
    return np.hstack(parts)


def best_time(work: Callable[[], object], seconds: float = 1.0) -> float:
    """The best of the repeats that it takes to fill this time."""
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def print_row(cells: Iterable[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*names: str) -> None:
    print_row(names)
    print_row(["---"] * len(names))
