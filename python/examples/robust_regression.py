"""One target in ten is wild. The squared loss follows them; Huber's does not."""

import numpy as np

from representer import KernelRegressorCV

random = np.random.default_rng(0)
X = random.uniform(-3, 3, (400, 1))
y = np.sinc(X[:, 0]) + random.normal(0, 0.05, 400)
y[:40] += random.normal(0, 5, 40)

grid = np.linspace(-3, 3, 200)[:, None]
for loss in ("squared", "huber"):
    model = KernelRegressorCV(loss=loss).fit(X, y)
    error = np.sqrt(np.mean((model.predict(grid) - np.sinc(grid[:, 0])) ** 2))
    print(f"{loss:8} distance from the true curve {error:.3f}, certified: {model.certificate_.certified}")
