"""Times the `large` workload on one and two Dask workers of one thread, and on this machine's two threads."""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from common import Array, print_header, print_row
from distributed import Client, LocalCluster, get_task_stream
from workloads import SYNTHETIC

import representer
import representer.dask
from representer._cluster import Letters, Shards

WORKLOAD = SYNTHETIC["large"]


@dataclass
class Traffic:
    trips: int = 0
    sent: int = 0
    received: int = 0
    waited: float = 0.0


def count_traffic() -> Traffic:
    traffic, ask = Traffic(), PLAIN_ASK

    def counted(self: Shards, generation: int, letters: Letters) -> list[bytes]:
        start = time.perf_counter()
        answers = ask(self, generation, letters)
        traffic.trips += 1
        traffic.sent += sum(len(letter) for _, letter in letters)
        traffic.received += sum(map(len, answers))
        traffic.waited += time.perf_counter() - start
        return answers

    Shards.ask = counted  # type: ignore[method-assign]
    return traffic


PLAIN_ASK = Shards.ask


def estimator() -> Any:
    return representer.KernelClassifier(C=WORKLOAD.c, gamma=WORKLOAD.gamma, n_jobs=2)


def on_cluster(x: Array, y: Array, n_workers: int) -> list[str]:
    with LocalCluster(
        n_workers=n_workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        with Client(cluster) as client:
            blocks = client.scatter(np.array_split(x, 12))
            rows = da.concatenate([da.from_delayed(block, (np.nan, x.shape[1]), float) for block in blocks])
            # The first task makes each worker import the package.
            representer.dask.fit(estimator(), da.from_array(x[:1000]), y[:1000], client)
            traffic = count_traffic()
            with get_task_stream() as stream:
                start = time.perf_counter()
                model = representer.dask.fit(estimator(), rows, y, client)
                seconds = time.perf_counter() - start
    spans = [span for task in stream.data for span in task["startstops"] if span["action"] == "compute"]
    computed = sum(span["stop"] - span["start"] for span in spans)
    figures = [seconds, computed, seconds - traffic.waited, traffic.sent / 1e6, traffic.received / 1e6]
    return [*(f"{figure:.1f}" for figure in figures), str(traffic.trips), f"{len(model.support_):,}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[300_000])
    print_header("Rows", "Where", "Seconds", "In tasks", "On the client", "MB out", "MB back", "Round trips", "Support")
    all_x, all_y = WORKLOAD.source(Path())
    for n in parser.parse_args().rows:
        x, y, start = all_x[:n], all_y[:n], time.perf_counter()
        support = len(estimator().fit(x, y).support_)
        print_row([f"{n:,}", "local, 2 threads", f"{time.perf_counter() - start:.1f}", *[""] * 5, f"{support:,}"])
        for n_workers, where in [(1, "1 worker"), (2, "2 workers")]:
            print_row([f"{n:,}", where, *on_cluster(x, y, n_workers)])


if __name__ == "__main__":
    main()
