"""One column holds years. scikit-learn's SVC reports success, short of the optimum."""

import numpy as np
from sklearn import svm

import representer

random = np.random.default_rng(0)
X = np.column_stack([random.uniform(2005, 2020, 100), random.normal(size=100)])
y = (X[:, 0] - 2012) / 4 + X[:, 1] + random.normal(0, 0.7, 100) > 0

print(representer.verify(svm.SVC(kernel="linear").fit(X, y), X, y), end="\n\n")
print(representer.SVC(kernel="linear").fit(X, y).certificate_)
