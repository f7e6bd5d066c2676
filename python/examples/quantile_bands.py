"""A band that should hold 80% of new rows, from the pinball loss at two quantiles."""

import numpy as np

from representer import KernelRegressorCV

random = np.random.default_rng(0)
X = random.uniform(0, 6, (3000, 1))
y = np.sin(X[:, 0]) + random.normal(0, 0.1 + 0.1 * X[:, 0])
train, test = slice(1000), slice(1000, None)

low, high = (
    KernelRegressorCV(loss="pinball", quantile=quantile).fit(X[train], y[train]).predict(X[test])
    for quantile in (0.1, 0.9)
)
print(f"the band holds {np.mean((low <= y[test]) & (y[test] <= high)):.1%} of the new rows")
print(f"its width runs from {(high - low).min():.2f} to {(high - low).max():.2f}")
