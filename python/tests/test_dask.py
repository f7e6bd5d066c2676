import os
import pickle
import signal
import time
from contextlib import contextmanager

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import representer
from representer import SVC, SVR, KernelClassifier, KernelRegressor, KernelRidge, _cluster
from representer import dask as held


@contextmanager
def two_workers():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, silence_logs=50, **settings) as cluster:
        with Client(cluster, set_as_default=False) as client:
            yield client


@pytest.fixture(scope="module")
def client():
    with two_workers() as client:
        yield client


def uneven(values):
    """In blocks of very different sizes, two of them empty."""
    sizes = (0, 7, len(values) // 2, 0, 1)
    return da.from_array(values, chunks=((*sizes, len(values) - sum(sizes)), *values.shape[1:]))


def values_of(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def assert_agree(spread, local, X):
    one, other = spread.certificate_, local.certificate_
    assert one.certified and other.certified
    assert one.dual_objective <= other.objective * (1 + 1e-12) and other.dual_objective <= one.objective * (1 + 1e-12)
    # A constant moves no further than the kernel part does.
    bound = 2 * (one.error_bound + other.error_bound) + 1e-9
    np.testing.assert_allclose(values_of(spread, X), values_of(local, X), atol=bound, rtol=0)


@contextmanager
def watching(monkeypatch, on_ask):
    ask = _cluster.Shards.ask

    def watched(self, generation, letters):
        on_ask(self, generation, letters)
        return ask(self, generation, letters)

    with monkeypatch.context() as patch:
        patch.setattr(_cluster.Shards, "ask", watched)
        yield


@pytest.mark.parametrize(
    ("estimator", "classes"),
    [
        (KernelClassifier(loss="hinge", class_weight="balanced"), 2),
        (KernelClassifier(loss="logistic"), 2),
        (KernelClassifier(kernel="linear"), 3),
        (KernelRegressor(loss="epsilon-insensitive"), 0),
        (KernelRegressor(loss="squared", kernel="laplacian"), 0),
        (KernelRegressor(loss="huber", kernel="poly", degree=2, bias="linear"), 0),
        (SVC(C=3), 3),
        (SVR(), 0),
        (KernelRidge(kernel="rbf"), 0),
    ],
    ids=str,
)
def test_a_fit_agrees_with_the_local_one(client, wavy, estimator, classes):
    (X, y), weights = wavy(3500, classes), np.arange(3500) % 3
    spread = held.fit(clone(estimator), uneven(X), uneven(y), client, sample_weight=weights)
    assert_agree(spread, clone(estimator).fit(X, y, weights), X[weights > 0])
    assert representer.verify(pickle.loads(pickle.dumps(spread)), X, y, weights).certified
    assert held.verify(spread, uneven(X), y, client, sample_weight=weights).certified
    lazy = held.predict(spread, uneven(X))
    np.testing.assert_array_equal(client.compute(lazy).result(), spread.predict(X))


def test_a_frame_gives_its_names_and_its_index(client, wavy):
    X, y = wavy(900, 2)
    frame = pd.DataFrame(X, np.arange(900) + 50, ["a", "b", "c"]).assign(kind=np.where(y, "high", "low"))
    lazy = dd.from_pandas(frame, npartitions=6)
    frame, lazy = frame.loc[frame.index > 260], lazy.map_partitions(lambda part: part.loc[part.index > 260])
    model = held.fit(KernelClassifier(), lazy[["a", "b", "c"]], lazy["kind"], client)
    assert list(model.feature_names_in_) == ["a", "b", "c"]
    assert_agree(model, KernelClassifier().fit(frame[["a", "b", "c"]], frame["kind"]), frame[["a", "b", "c"]])
    found = client.compute(held.predict(model, lazy[["a", "b", "c"]])).result()
    assert found.index.equals(frame.index) and list(found) == list(model.predict(frame[["a", "b", "c"]]))
    with pytest.raises(ValueError, match="same order"):
        held.verify(model, lazy[["b", "a", "c"]], lazy["kind"], client)


def test_sparse_blocks_and_split_columns(client, wavy):
    X, y = wavy(800, 2)
    X[X < 0] = 0
    local = SVC().fit(X, y)
    assert_agree(held.fit(SVC(), da.from_array(X, (300, 2)), y, client), local, X)
    model = held.fit(SVC(), da.from_array(X, (300, 3)).map_blocks(sparse.csr_matrix), y, client)
    assert sparse.issparse(model.support_vectors_)
    assert_agree(model, local, X)


def test_verify_finds_what_it_does_on_one_machine(client, wavy):
    X, y = wavy(1500, 2)
    theirs = make_pipeline(StandardScaler(), svm.SVC(C=5, tol=0.05)).fit(X, y)
    found, local = held.verify(theirs, uneven(X), y, client), representer.verify(theirs, X, y)
    assert not found.certified and (found.causes, found.worst_rows) == (local.causes, local.worst_rows)
    assert (found.gap, found.optimum) == pytest.approx((local.gap, local.optimum), rel=2e-6)
    found, local = held.verify(theirs, uneven(X[200:]), y[200:], client), representer.verify(theirs, X[200:], y[200:])
    assert (found.objective, found.causes) == (pytest.approx(local.objective, rel=1e-10), local.causes)


def test_verify_blames_a_column_that_only_the_workers_have_seen(client, wavy):
    X, y = wavy(200, 2)
    X[:, 1] += 1e4
    theirs = svm.SVC(kernel="linear").fit(X, y)
    causes = held.verify(theirs, uneven(X), y, client).causes
    assert causes == representer.verify(theirs, X, y).causes and any("column" in cause for cause in causes)


def test_a_search_runs_on_both_workers_and_chooses_as_the_local_one(client, wavy):
    X, y = wavy(1200)
    with distributed_tasks(client) as tasks:
        spread = held.fit(representer.KernelRegressorCV(), uneven(X), y, client)
    local = representer.KernelRegressorCV().fit(X, y)
    assert spread.best_params_ == pytest.approx(local.best_params_)
    assert spread.validation_["value"] == pytest.approx(local.validation_["value"], rel=1e-3)
    assert_agree(spread, local, X)
    assert min(tasks.values()) > len(local.cv_results_["params"]) / 8


@contextmanager
def distributed_tasks(client):
    """Counts the tasks that each worker runs."""

    def executed():
        return client.run(lambda dask_worker: dask_worker.state.executed_count)

    counts, before = {}, executed()
    yield counts
    counts.update({worker: count - before[worker] for worker, count in executed().items()})


def test_bad_input_is_named(client, wavy):
    X, y = wavy(300)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        held.fit(KernelRegressor(), uneven(X), y[1:], client)
    with pytest.raises(ValueError, match="built-in kernels"):
        held.fit(KernelRegressor(kernel=lambda a, b: a @ b.T), uneven(X), y, client)
    with pytest.raises(TypeError, match="not a Dask array"):
        held.fit(KernelRegressor(), X, y, client)
    X[250, 1] = np.nan
    with pytest.raises(ValueError, match="row 250.*column 1"):
        held.fit(KernelRegressor(), uneven(X), y, client)


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
def test_a_killed_worker_costs_only_time(client, wavy, monkeypatch, loss):
    X, y = wavy(6000, 2)
    client.wait_for_workers(2)
    victim, calls = min(client.run(os.getpid).values()), []

    def kill(_, generation, letters):
        # Under the logistic loss it dies with part of the low-rank factor.
        calls.extend([generation] * (generation > 0 or loss == "hinge"))
        if len(calls) == 6:
            os.kill(victim, signal.SIGKILL)
            calls.append(generation)

    with watching(monkeypatch, kill):
        model = held.fit(KernelClassifier(loss=loss), uneven(X), y, client)
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()
    assert_agree(model, KernelClassifier(loss=loss).fit(X, y), X)


@pytest.mark.parametrize(
    "end", [lambda cluster: cluster.close(), lambda cluster: cluster.scale(0)], ids=["all", "workers"]
)
def test_a_cluster_that_is_gone_is_an_error(wavy, monkeypatch, end):
    (X, y), estimator, calls = wavy(6000, 2), KernelClassifier(), []
    with two_workers() as client, dask.config.set({"distributed.comm.timeouts.connect": "2s"}):

        def close(*_):
            calls.append(None)
            if len(calls) == 6:
                end(client.cluster)
                while client.cluster.workers:
                    time.sleep(0.05)

        with watching(monkeypatch, close), pytest.raises(ConnectionError, match="cluster is gone"):
            held.fit(estimator, uneven(X), y, client)
    assert not hasattr(estimator, "certificate_")
