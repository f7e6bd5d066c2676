"""How many threads to use."""

import os
from functools import cache

import threadpoolctl

from ._representer import VERSION


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


def _default() -> int:
    # joblib sets this in its workers, so that together they do not oversubscribe the cores.
    given = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(given), 1) if given.isdecimal() else _cores()


class _Controller(threadpoolctl.LibController):
    user_api = internal_api = "representer"
    filename_prefixes = ("_representer",)
    check_symbols = ("PyInit__representer",)
    limit: int | None = None

    def get_num_threads(self) -> int:
        return _Controller.limit or _default()

    def set_num_threads(self, num_threads: int) -> None:
        # Restoring the default lifts the limit.
        _Controller.limit = None if num_threads == _default() > 1 else num_threads

    def get_version(self) -> str:
        return VERSION


def register() -> None:
    threadpoolctl.register(_Controller)


def count(n_jobs: int | None) -> int:
    """All cores by default; -1 is the same, and -2 is all but one. No more than threadpoolctl allows."""
    if n_jobs == 0:
        raise ValueError("n_jobs must not be 0; give a number of threads, or None for all cores")
    wanted = n_jobs if n_jobs and n_jobs > 0 else _default() + 1 + (n_jobs or -1)
    return max(min(wanted, _Controller.limit or wanted), 1)
