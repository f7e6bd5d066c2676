"""A cubic smoothing spline whose smoothness is chosen by generalised cross-validation."""

import numpy as np

from representer import KernelRegressorCV, diagnose

random = np.random.default_rng(0)
X = np.sort(random.uniform(0, 10, (150, 1)), axis=0)
y = np.sin(X[:, 0]) + 0.2 * X[:, 0] + random.normal(0, 0.3, 150)

spline = KernelRegressorCV(loss="squared", kernel="cubic-spline", criterion="gcv").fit(X, y)
diagnosis = diagnose(spline, X, y)
print(diagnosis)
diagnosis.plot().savefig("spline.png")
