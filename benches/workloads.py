"""The problems that fits are timed on, and a judge that shares nothing with any solver."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Array, encoded, standardised
from scipy import sparse
from sklearn.datasets import load_svmlight_file
from sklearn.metrics.pairwise import rbf_kernel

# An array or a sparse matrix.
Matrix = Any
Source = Callable[[Path], tuple[Matrix, Array]]

FASHION = Path("/usr/share/datasets/fashion-mnist")
JUDGED_ENTRIES = 20_000_000


@dataclass(frozen=True)
class Workload:
    """Without `gamma` the kernel is linear. Only the squared loss has no bias."""

    source: Source
    loss: str
    c: float
    gamma: float | None
    epsilon: float = 0.0

    def gap(self, x: Matrix, y: Array, a: Array, b: float) -> float:
        """The relative duality gap of the coefficients `a` and the constant `b`."""
        if self.gamma is None:
            h = x @ (x.T @ a)
        else:
            centres, step = x[a != 0], JUDGED_ENTRIES // np.count_nonzero(a)
            blocks = (rbf_kernel(x[i : i + step], centres, gamma=self.gamma) for i in range(0, len(y), step))
            h = np.concatenate([block @ a[a != 0] for block in blocks])
        residuals, penalty = y - h - b, a @ h / 2
        losses, conjugates = {
            "hinge": (np.maximum(y * residuals, 0), np.zeros(1)),
            "epsilon-insensitive": (np.maximum(abs(residuals) - self.epsilon, 0), self.epsilon * abs(a)),
            "squared": (residuals**2 / 2, a**2 / (2 * self.c)),
        }[self.loss]
        primal = self.c * losses.sum() + penalty
        return float(1 - (a @ y - conjugates.sum() - penalty) / primal)


def table(file: str, column: str, target: Callable[[Any], Array] = standardised) -> Source:
    def read(folder: Path) -> tuple[Array, Array]:
        frame = pd.read_csv(folder / file).dropna()
        y = target(frame.pop(column).to_numpy())
        return np.ascontiguousarray(encoded(frame)), y

    return read


def signs(positive: str) -> Callable[[Any], Array]:
    return lambda labels: np.where(labels == positive, 1.0, -1.0)


def heart(folder: Path) -> tuple[Array, Array]:
    x, y = load_svmlight_file(folder / "heart_scale")
    return x.toarray(), y


def fashion(_: Path) -> tuple[Array, Array]:
    def contents(name: str, header: int) -> Any:
        return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, offset=header)

    images, classes = contents("train-images-idx3-ubyte.gz", 16), contents("train-labels-idx1-ubyte.gz", 8)
    return images.reshape(-1, 784)[:15_000] / 255, 1 - 2.0 * (classes[:15_000] % 2)


def documents(_: Path) -> tuple[Matrix, Array]:
    """Bags of 100 words, whose frequencies follow Zipf's law."""
    random, shape = np.random.default_rng(0), (20_000, 50_000)
    odds = 1 / (10 + np.arange(shape[1]))
    words = random.choice(shape[1], 100 * shape[0], p=odds / odds.sum())
    counts = sparse.csr_matrix((np.ones(len(words)), (np.arange(len(words)) // 100, words)), shape)
    x = sparse.csr_matrix(counts.multiply(1 / sparse.linalg.norm(counts, axis=1)[:, None]))
    topic = x @ random.normal(size=shape[1])
    return x, np.sign(topic - np.median(topic) + random.normal(0, 0.1, shape[0]))


def gaussian(rows: int, columns: int, boundary: Callable[[Array, np.random.Generator], Array], noise: float) -> Source:
    def draw(_: Path) -> tuple[Array, Array]:
        random = np.random.default_rng(0)
        x = random.normal(size=(rows, columns))
        return x, np.sign(boundary(x, random) + random.normal(0, noise, rows))

    return draw


SPAM = table("spam.csv.gz", "type", signs("spam"))
LETTER = table("letter.csv.gz", "lettr", lambda y: pd.factorize(y, sort=True)[0].astype(float))
WINE = table("wine.csv.gz", "quality")
CALIFORNIA = table("california.csv.gz", "median_house_value")
DIAMONDS = table("diamonds.csv.gz", "price", lambda y: standardised(np.log(y)))
CURVED = gaussian(500_000, 10, lambda x, _: x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3], 0.05)
FLAT = gaussian(1_000_000, 50, lambda x, random: x @ random.normal(size=50), 2)

REAL = {
    "heart": Workload(heart, "hinge", 1, 1 / 13),
    "spam": Workload(SPAM, "hinge", 10, 1 / 57),
    "adult": Workload(table("adult.csv.gz", "income", signs(">50K")), "hinge", 1, 0.05),
    "shuttle": Workload(table("shuttle.csv.gz", "Class", signs("Rad.Flow")), "hinge", 100, 1 / 9),
    "fashion": Workload(fashion, "hinge", 10, 0.015),
    "letter-26": Workload(LETTER, "hinge", 10, 1 / 8),
    "spam-linear": Workload(SPAM, "hinge", 10, None),
    "concrete-stiff": Workload(table("concrete.csv", "compressive_strength"), "epsilon-insensitive", 1000, 1 / 8, 0.05),
    "wine-stiff": Workload(WINE, "epsilon-insensitive", 100, 1 / 11, 0.1),
    "california": Workload(CALIFORNIA, "epsilon-insensitive", 10, 1 / 8, 0.1),
    "diamonds": Workload(DIAMONDS, "epsilon-insensitive", 1, 0.05, 0.1),
    "wine-ridge": Workload(WINE, "squared", 1, 1 / 11),
    "california-ridge": Workload(CALIFORNIA, "squared", 10, 1 / 8),
}
SYNTHETIC = {
    "sparse": Workload(documents, "hinge", 10, 0.5),
    "sparse-linear": Workload(documents, "hinge", 1, None),
    "large": Workload(CURVED, "hinge", 10, 0.1),
    "tall-linear": Workload(FLAT, "hinge", 1, None),
}
