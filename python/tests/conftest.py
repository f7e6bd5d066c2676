import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def root():
    return Path(__file__).resolve().parents[2]


@pytest.fixture
def wavy():
    """Makes seeded rows, with a noisy target or that many classes."""

    def make(rows=120, classes=0, seed=0):
        random = np.random.default_rng(seed)
        X = random.normal(size=(rows, 3))
        y = np.sin(2 * X[:, 0]) + 0.5 * X[:, 2] + random.normal(0, 0.3, rows)
        return X, np.digitize(y, np.quantile(y, np.linspace(0, 1, classes + 1)[1:-1])) if classes else y

    return make


@pytest.fixture
def command(tmp_path):
    def run(*words):
        line = [sys.executable, "-m", "representer", *map(str, words)]
        return subprocess.run(line, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    return run
