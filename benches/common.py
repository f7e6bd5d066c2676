"""What the benchmarks share."""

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
