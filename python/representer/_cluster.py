"""Carries the core's messages to shards on Dask's workers, as pure tasks."""

import asyncio
import concurrent.futures
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import dask
import numpy as np
from dask.base import is_dask_collection
from dask.utils import parse_timedelta
from distributed import Client, Future, KilledWorker, get_worker
from distributed.comm.core import CommClosedError
from scipy import sparse
from sklearn.utils import check_array

from . import _representer as _core
from ._fitting import Run
from ._input import Array, Held, MatrixLike, from_matrix, to_matrix

Letters: TypeAlias = list[tuple[int, bytes]]
Task: TypeAlias = "Future[Any]"

# A worker gets several shards if one would be larger, since a lost shard is rebuilt in one piece.
SHARD_BYTES = 500_000_000
POLL_SECONDS = 0.5


def _measure(block: MatrixLike | None) -> tuple[int, int, MatrixLike]:
    """Its rows, its bytes, and a copy without the rows. None stands for an empty block."""
    if block is None:
        return 0, 0, None
    return block.shape[0], 8 * block.size, (block.tocsr() if sparse.issparse(block) else block)[:0].copy()


def _join(blocks: list[MatrixLike], spans: list[list[int]], first_row: int) -> _core.Shard:
    # The core finds values that are not finite, and knows their row's number.
    checked = (check_array(block, "csr", dtype=np.float64, ensure_all_finite=False) for block in blocks)
    pieces = [block[start:end] for block, (start, end) in zip(checked, spans, strict=True)]
    is_sparse = any(map(sparse.issparse, pieces))
    X = sparse.vstack([sparse.csr_array(piece) for piece in pieces]) if is_sparse else np.concatenate(pieces)
    return _core.Shard(to_matrix(X), first_row)


def _answer(shard: _core.Shard, letter: bytes) -> bytes:
    return shard.answer(letter, Run(get_worker().state.nthreads))


def _derive(shard: _core.Shard, letter: bytes) -> _core.Shard:
    return shard.derive(letter, Run(get_worker().state.nthreads))


class Line:
    """Submits tasks and waits for them, but not on a cluster that is gone."""

    def __init__(self, client: Client) -> None:
        self.client, self.is_open = client, True
        self.patience = float(parse_timedelta(dask.config.get("distributed.comm.timeouts.connect")))

    def submit(self, task: Callable[..., object], *arguments: object, near: str | None = None) -> Task:
        self._require_open()
        place = {"workers": [near], "allow_other_workers": True} if near else {}
        # The tasks are pure, but to name one by its content would take longer than many do to run.
        return self.client.submit(task, *arguments, pure=False, **place)

    def map(self, task: Callable[..., object], *arguments: Sequence[object]) -> list[Task]:
        self._require_open()
        return list(self.client.map(task, *arguments, pure=False))

    def gather(self, futures: Sequence[Task]) -> list[Any]:
        results, deserted = self._start(lambda: self.client.gather(futures, asynchronous=True)), None
        try:
            while concurrent.futures.wait([results], POLL_SECONDS).not_done:
                deserted = None if self._living() else deserted or time.monotonic()
                self._require_patience(deserted)
            return list(results.result())
        except KilledWorker as error:
            raise RuntimeError(f"workers died again and again on one task; they may lack memory: {error}") from error
        except (concurrent.futures.CancelledError, asyncio.CancelledError, CommClosedError) as error:
            raise ConnectionError("the Dask cluster is gone: its scheduler dropped the work") from error
        finally:
            results.cancel()

    def workers(self) -> list[str]:
        started = time.monotonic()
        while not (living := self._living()):
            self._require_patience(started)
            time.sleep(POLL_SECONDS)
        return living

    def _living(self) -> list[str]:
        try:
            return sorted(self._start(lambda: self.client.nthreads(asynchronous=True)).result(self.patience))
        except OSError as error:
            raise ConnectionError("the Dask cluster is gone: its scheduler does not answer") from error

    def _start(self, call: Callable[[], Any]) -> concurrent.futures.Future[Any]:
        async def run() -> Any:
            return await call()

        self._require_open()
        loop: Any = self.client.loop
        return asyncio.run_coroutine_threadsafe(run(), loop.asyncio_loop)

    def _require_open(self) -> None:
        if not self.is_open or self.client.status != "running":
            raise ConnectionError("the Dask cluster is gone: the client is no longer connected to it")

    def _require_patience(self, deserted: float | None) -> None:
        if deserted and time.monotonic() - deserted > self.patience:
            raise ConnectionError(f"the Dask cluster is gone: it has had no worker for {self.patience:g} s")


class Shards(Held):
    """X in shards of equal length, one for each worker. The methods are those that the core calls."""

    def __init__(self, line: Line, blocks: list[Task]) -> None:
        self._line, self._counter = line, itertools.count(1)
        lengths, sizes, templates = zip(*line.gather(line.map(_measure, blocks)), strict=True)
        starts = [0, *itertools.accumulate(lengths)]
        if not starts[-1]:
            raise ValueError("there are no rows to fit")
        self.template = templates[np.flatnonzero(lengths)[0]]
        self.shape = starts[-1], self.template.shape[1]

        workers = line.workers()
        each = -(-sum(sizes) // (SHARD_BYTES * len(workers))) or 1
        count = min(each * len(workers), self.shape[0])
        cuts = [k * self.shape[0] // count for k in range(count + 1)]
        self.sizes, shards = np.diff(cuts).tolist(), []
        for (low, high), worker in zip(itertools.pairwise(cuts), itertools.cycle(workers)):
            used = [k for k in range(len(blocks)) if max(starts[k], low) < min(starts[k + 1], high)]
            spans = [[max(low - starts[k], 0), high - starts[k]] for k in used]
            shards.append(line.submit(_join, [blocks[k] for k in used], spans, low, near=worker))
        self._generations = {0: shards}
        self._last_tasks: list[Task] = []

    def __getitem__(self, rows: Array) -> MatrixLike:
        return from_matrix(_core.fetch(self, rows.astype(np.uintp), Run()))

    def ask(self, generation: int, letters: Letters) -> list[bytes]:
        shards, texts = [self._generations[generation][k] for k, _ in letters], [text for _, text in letters]
        if len(letters) > len(self._generations[generation]):
            # Left to itself, the scheduler would run every task of one shard where that is.
            places = itertools.cycle(self._line.workers())
            tasks = [self._line.submit(_answer, *pair, near=next(places)) for pair in zip(shards, texts, strict=True)]
        else:
            tasks = self._line.map(_answer, shards, texts)
        # Messages to the scheduler go in batches, so letting the last tasks go now saves a wait later.
        self._last_tasks = tasks
        return self._line.gather(tasks)

    def derive(self, generation: int, letters: Letters) -> int:
        shards, number = self._generations[generation], next(self._counter)
        self._generations[number] = [self._line.submit(_derive, shards[k], text) for k, text in letters]
        return number

    def release(self, generation: int) -> None:
        self._generations.pop(generation, None)

    def close(self) -> None:
        self._line.is_open = False
        self._generations, self._last_tasks = {}, []


@contextmanager
def sharded(client: Client, blocks: list[Any], *others: object) -> Iterator[tuple[Shards, list[Any]]]:
    """The shards of some delayed blocks, and the values of other collections, which are computed with them."""
    line = Line(client)
    line.workers()
    pending = [client.compute(other) for other in others if is_dask_collection(other)]
    shards, values = Shards(line, client.compute(blocks)), iter(line.gather(pending))
    try:
        # Support vectors travel inside their tasks, since scattered data could not be sent again after a loss.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            yield shards, [next(values) if is_dask_collection(other) else other for other in others]
    finally:
        shards.close()
