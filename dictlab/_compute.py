"""How long work runs: compiled kernels, on blocks, over threads, with a progress bar.

Kernels release the GIL and stay short, so that plain threads share the cores and Ctrl-C is
noticed between blocks. No thread outlives a call, which keeps ``fork`` safe.
"""

import functools
import os
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

import numba
import numpy as np
import scipy.linalg  # noqa: F401  (loads the BLAS that kernels call, so that it can be limited)
from numba.core.compiler_lock import global_compiler_lock as compiler_lock
from threadpoolctl import ThreadpoolController

T = TypeVar("T")

PATIENCE = 2.0  # seconds before a progress bar appears


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` with numba on first use, and cache it where a folder can be written.

    Sums may be reordered so that they vectorise; NaN and infinity keep their meaning. The cache
    notices changes to one file only: keep kernels that call each other in the same file.
    """
    fast = {"reassoc", "contract", "nsz"}
    compiled: Any = numba.njit(nogil=True, fastmath=fast, error_model="numpy")(function)
    with suppress(RuntimeError):  # numba found nowhere to write
        compiled.enable_caching()
    compiled.compile = functools.partial(_compile_aside, compiled.compile)
    return compiled


def _compile_aside(compile: Callable[[Any], T], signature: Any) -> T:
    """Compile away from the main thread: Ctrl-C inside numba would leave its locks held."""
    if threading.current_thread() is not threading.main_thread() or compiler_lock.is_locked():
        return compile(signature)
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(compile, signature).result()
    finally:
        pool.shutdown(wait=False)


def aligned(array: np.ndarray) -> np.ndarray:
    """Return a copy in C order that starts on a cache line, so that vector loads span only one."""
    room = np.empty(array.nbytes + 64, np.uint8)
    start = -room.ctypes.data % 64
    copy = room[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def progress(items: Collection[T], label: str) -> Iterator[T]:
    """Yield `items`, with a progress bar once they have taken `PATIENCE` seconds."""
    start = time.monotonic()
    remaining = iter(items)
    for done, item in enumerate(remaining, 1):
        yield item
        late = time.monotonic() - start > PATIENCE
        if late and done < len(items) and threading.current_thread().name != _WORKER:
            from tqdm import tqdm

            # Jupyter paints stderr red, and would leave a red strip where the bar was.
            file = sys.stdout if "ipykernel" in sys.modules else sys.stderr
            yield from tqdm(remaining, label, len(items), False, file, initial=done, position=0)


def thread_count() -> int:
    """Count the CPUs that this process may use, capped by ``OMP_NUM_THREADS``."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wanted = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cpus, int(wanted) or cpus) if wanted.isdecimal() else cpus


def map_blocks(work: Callable[[slice], T], total: int, block: int, label: str) -> list[T]:
    """Call `work` on consecutive slices of ``range(total)``, in parallel; keep results in order.

    BLAS is held to one thread meanwhile. A call made from inside `work` runs on its own thread.
    """
    blocks = [slice(start, min(start + block, total)) for start in range(0, total, block)]
    results: dict[int, T] = {}
    failures: list[BaseException] = []
    claims = [threading.Lock() for _ in blocks]

    def take_turns() -> None:
        was_busy, _thread.busy = getattr(_thread, "busy", False), True
        try:
            for index in progress(range(len(blocks)), label):
                if failures:
                    return
                if claims[index].acquire(blocking=False):
                    results[index] = work(blocks[index])
        except BaseException as error:  # Ctrl-C too: the other threads must stop
            failures.append(error)
        finally:
            _thread.busy = was_busy

    alone = len(blocks) < 2 or getattr(_thread, "busy", False)
    with single_threaded_blas(), ExitStack() as stack:
        for _ in range(0 if alone else min(thread_count(), len(blocks)) - 1):
            worker = threading.Thread(target=take_turns, name=_WORKER)
            worker.start()
            stack.callback(worker.join)
        take_turns()
    if failures:
        failure = failures[0]
        # Ctrl-C reaches us wrapped up if it arrives while numba hands back several arrays.
        while isinstance(failure, SystemError) and failure.__cause__:
            failure = failure.__cause__
        raise failure
    return [results[index] for index in range(len(blocks))]


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread: its idle threads spin, and would take the cores from ours.

    The setting belongs to the whole process, so the last thread to leave restores it.
    """
    with _blas.lock:
        if not _blas.users:
            _blas.limit = _controller().limit(limits=1)
        _blas.users += 1
    try:
        yield
    finally:
        with _blas.lock:
            _blas.users -= 1
            if not _blas.users:
                _blas.limit.restore_original_limits()


class _BlasState:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.limit: Any = None


@functools.cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


_WORKER = "dictlab-worker"
_thread = threading.local()
_blas = _BlasState()
