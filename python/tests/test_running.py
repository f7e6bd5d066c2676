"""Threads, processes, Ctrl-C and progress."""

import multiprocessing
import signal
import subprocess
import sys
import threading

import pytest
from joblib import Parallel, delayed
from threadpoolctl import threadpool_info, threadpool_limits

import representer as r
from representer import _threads

# It would run for many minutes.
LONG_FIT = """
import numpy, representer
X = numpy.random.default_rng(0).normal(size=(300_000, 10))
try:
    representer.SVR(C=100, verbose=True).fit(X[:, 1:], X[:, 0])
except KeyboardInterrupt:
    print("interrupted", representer.SVC().fit([[0], [1]], [0, 1]).certificate_.certified)
"""


def objective(X, y):
    return r.SVR().fit(X, y).certificate_.objective


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_progress_is_shown_and_ctrl_c_stops_the_fit():
    with subprocess.Popen([sys.executable, "-c", LONG_FIT], stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline().startswith("[representer] gap")
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=120)[0].endswith("interrupted True\n")
        finally:
            child.kill()


def test_other_threads_run_during_a_fit(wavy):
    X, y = wavy(4000)
    inside, interval = [], sys.getswitchinterval()
    worker = threading.Thread(target=objective, args=(X, y))
    # Now only a release of the lock lets this thread see the other one.
    sys.setswitchinterval(1000)
    try:
        worker.start()
        while worker.is_alive():
            frame = sys._current_frames().get(worker.ident)
            inside.append(frame and frame.f_code.co_name)
            worker.join(0.001)
    finally:
        sys.setswitchinterval(interval)
    assert "_fit" in inside


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_workers_of_any_kind_fit_after_their_parent_has(wavy):
    data = wavy(1000)
    expected = objective(*data)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.starmap_async(objective, [data] * 2).get(timeout=120) == [expected] * 2
    for backend in ("loky", "threading"):
        assert Parallel(2, backend=backend, timeout=120)(delayed(objective)(*data) for _ in range(3)) == [expected] * 3


def test_thread_counts_follow_n_jobs_and_the_limits(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "6")
    assert [_threads.count(n_jobs) for n_jobs in (None, -1, -2, -99, 3, 8)] == [6, 6, 5, 1, 3, 8]
    with threadpool_limits(2):
        assert [_threads.count(n_jobs) for n_jobs in (None, 1, 8)] == [2, 1, 2]
        assert [info["num_threads"] for info in threadpool_info() if info["user_api"] == "representer"] == [2]
    assert _threads.count(8) == 8


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_no_more_threads_start_than_were_asked_for(tmp_path):
    probe = """
import numpy, os, representer
X = numpy.random.default_rng(0).normal(size=(1500, 3))
model, before = representer.KernelClassifier(n_jobs=3), len(os.listdir("/proc/self/task"))
model.fit(X, X[:, 0] > 0).predict(X)
print(len(os.listdir("/proc/self/task")) - before)
"""
    assert subprocess.check_output([sys.executable, "-c", probe], cwd=tmp_path) == b"3\n"
