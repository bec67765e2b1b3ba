"""How long work runs: compiled kernels, on blocks, over threads, with a progress bar.

Kernels release the GIL and stay short, so that plain threads share the cores and Ctrl-C is
noticed between blocks. No thread outlives a call, which keeps ``fork`` safe.
"""

import functools
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar

import numba
import numpy as np
import scipy.linalg  # noqa: F401  (loads the BLAS that kernels call, so that it can be limited)
from numba.core.compiler_lock import global_compiler_lock as compiler_lock
from threadpoolctl import ThreadpoolController

P = ParamSpec("P")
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


def single_threaded_blas(function: Callable[P, T]) -> Callable[P, T]:
    """Hold BLAS to one thread in `function`: idle BLAS threads spin, and take the cores from ours.

    Some libraries have one setting for the whole process. One that is at 1 already is left to
    whoever set it, so calls may overlap in any order.
    """

    @functools.wraps(function)
    def limited(*args: P.args, **kwargs: P.kwargs) -> T:
        blas = _blas()
        before = {lib: count for lib in blas.lib_controllers if (count := lib.num_threads) != 1}
        if not before:
            return function(*args, **kwargs)
        try:
            with blas.select(filepath=[lib.filepath for lib in before]).limit(limits=1):
                return function(*args, **kwargs)
        finally:  # Ctrl-C can cut the setting or its undoing short
            for lib, count in before.items():
                if lib.num_threads != count:
                    lib.set_num_threads(count)

    return limited


@single_threaded_blas
def map_blocks(work: Callable[[slice], T], total: int, block: int, label: str) -> list[T]:
    """Call `work` on consecutive slices of ``range(total)``, in parallel; keep results in order.

    BLAS is held to one thread meanwhile. A call made from inside `work` runs on its own thread.
    """
    blocks = [slice(start, min(start + block, total)) for start in range(0, total, block)]
    results: dict[int, T] = {}
    failures: list[BaseException] = []
    claims = [threading.Lock() for _ in blocks]
    nested = getattr(_thread, "busy", False)

    def take_turns() -> None:
        try:
            _thread.busy = True
            for index in progress(range(len(blocks)), label):
                if failures:
                    return
                if claims[index].acquire(blocking=False):
                    results[index] = work(blocks[index])
        except BaseException as error:  # the other threads must stop too
            failures.append(error)
        finally:
            _thread.busy = nested

    if nested or len(blocks) < 2 or (threads := min(thread_count(), len(blocks))) < 2:
        take_turns()
    else:
        _run_together(take_turns, threads, failures)
    if failures:
        failure = failures[0]
        # Ctrl-C reaches us wrapped up if it arrives while numba hands back several arrays.
        while isinstance(failure, SystemError) and failure.__cause__:
            failure = failure.__cause__
        raise failure
    return [results[index] for index in range(len(blocks))]


def _run_together(task: Callable[[], None], threads: int, failures: list[BaseException]) -> None:
    """Run `task` on this thread and on others, and wait for all. Ctrl-C goes into `failures`.

    Raised as usual, it could break off a thread's start or join, and leave that thread running.
    """
    usual: Any = signal.getsignal(signal.SIGINT)
    divert = callable(usual) and threading.current_thread() is threading.main_thread()

    def record(*details: Any) -> None:
        try:
            usual(*details)
        except BaseException as error:
            failures.append(error)

    workers = []
    try:
        if divert:
            signal.signal(signal.SIGINT, record)
        for _ in range(threads - 1):
            workers.append(_start_worker(task))
        task()
    except BaseException as error:  # such as a shared server's limit on threads
        failures.append(error)
    finally:
        while workers:  # drop each one now: Python discards a Ctrl-C raised as a thread is freed
            workers.pop().join()
        if divert:
            signal.signal(signal.SIGINT, usual)


def _start_worker(task: Callable[[], None]) -> threading.Thread:
    worker = threading.Thread(target=single_threaded_blas(task), name=_WORKER)
    worker.start()
    return worker


@functools.cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


_WORKER = "dictlab-worker"
_thread = threading.local()
