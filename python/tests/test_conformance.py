"""scikit-learn's own checks and tests."""

import re
import subprocess
import sys

from sklearn.utils.estimator_checks import parametrize_with_checks

import representer as r

ESTIMATORS = [
    r.SVC(),
    r.SVR(),
    r.KernelRidge(),
    r.KernelRegressor(),
    r.KernelRegressor(loss="huber", bias="linear"),
    r.KernelClassifier(),
    r.KernelClassifier(loss="logistic"),
    r.KernelRegressorCV(),
    r.KernelClassifierCV(),
]

# Their tests of probability=True, of negative weights and of alpha=0.
REFUSED = {
    "test_probability",
    "test_hasattr_predict_proba",
    "test_probability_raises_futurewarning",
    "test_svc",
    "test_unsorted_indices",
    "test_sparse_svc_clone_with_callable_kernel",
    "test_negative_weights_svc_leave_two_labels",
    "test_negative_weight_equal_coeffs",
    "test_kernel_ridge_singular_kernel",
}
THEIR_TESTS = """
import pytest, representer, sklearn.kernel_ridge, sklearn.svm
sklearn.svm.SVC, sklearn.svm.SVR = representer.SVC, representer.SVR
sklearn.kernel_ridge.KernelRidge = representer.KernelRidge
modules = ["sklearn.svm.tests.test_svm", "sklearn.svm.tests.test_sparse", "sklearn.tests.test_kernel_ridge"]
pytest.main(["-q", "--tb=no", "-p", "no:cacheprovider", "--pyargs", *modules])
"""


@parametrize_with_checks(ESTIMATORS)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_drop_ins_pass_their_tests_but_for_what_is_refused(tmp_path):
    output = subprocess.run([sys.executable, "-c", THEIR_TESTS], cwd=tmp_path, capture_output=True, text=True).stdout
    assert set(re.findall(r"^(?:FAILED|ERROR) \S*::(\w+)", output, re.MULTILINE)) <= REFUSED
    assert int(re.search(r"(\d+) passed", output)[1]) > 200
