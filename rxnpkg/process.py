"""This process's settings, each of which buys speed, and its helpers on the same machine."""

import atexit
import gc
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from functools import cache
from typing import TypeVar

from rxnpkg.errors import RxnError

T = TypeVar("T")
R = TypeVar("R")

# Libraries read these as they load, and worker processes inherit them.
ENVIRONMENT = {
    # Idle OpenMP threads spin by default, which makes small networks train many times slower on a busy machine.
    "OMP_WAIT_POLICY": "PASSIVE",
    # So do OpenBLAS's, for 2 to the power of this many cycles.
    "OPENBLAS_THREAD_TIMEOUT": "4",
    # Without huge pages for its large tensors, torch spends a sixth of a transformer's step on page faults.
    "THP_MEM_ALLOC_ENABLE": "1",
    # RDKit frees a molecule's small blocks by the hundred, and glibc keeps only 7 of each size at hand.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=200",
}


def set_environment() -> None:
    """The user's own values stay."""
    for name, value in ENVIRONMENT.items():
        os.environ.setdefault(name, value)


@cache
def collect_garbage_rarely() -> None:
    """For processes that are ours alone: imports and large answers set off scans of all that the libraries hold."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # and so does leaving


def in_processes(work: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """As `map`, on this machine. One worker is this process itself."""
    import joblib

    pool = joblib.Parallel(workers, return_as="generator", initializer=collect_garbage_rarely, idle_worker_timeout=10)
    try:
        yield from pool(map(joblib.delayed(work), items))
    except BrokenExecutor:
        raise RxnError(f"One of {workers} worker processes died, perhaps for want of memory") from None
