"""How the CPU is used: one batch to a core, and memory that stays mapped between scans."""

import ctypes
import functools
import os
import platform
import threading
from concurrent.futures import ThreadPoolExecutor

import torch

from cloudattention_core.errors import InputError

MAX_AUTOMATIC_THREADS = 8
_M_TRIM_THRESHOLD = -1  # from glibc's malloc.h
_M_MMAP_THRESHOLD = -3


def resolve_thread_count(threads: int | None) -> int:
    """`threads`, or 8 if that is None or 0, and no more than the cores that this process has."""
    if threads is not None and threads < 0:
        raise InputError(f"threads must be 0 (automatic) or more, not {threads}")
    has_affinity = hasattr(os, "sched_getaffinity")
    core_count = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return min(threads or MAX_AUTOMATIC_THREADS, core_count)


def create_thread_pool(count: int) -> ThreadPoolExecutor:
    """Threads in which PyTorch runs serially, as the Numba kernels do. They end with the pool.

    Whole batches go to whole cores. There is then no second pool to compete with, and no barrier
    at which one core spins while the robot's other processes hold another.
    """
    caller_thread_count = torch.get_num_threads()
    barrier = threading.Barrier(count)

    def make_serial(_: int) -> None:
        torch.get_num_threads()  # a thread's first call resets its count, so it goes first
        torch.set_num_threads(1)
        barrier.wait()

    pool = ThreadPoolExecutor(count, thread_name_prefix="cloudattention")
    list(pool.map(make_serial, range(count)))
    torch.set_num_threads(caller_thread_count)  # the last count set is the default for new threads
    return pool


@functools.cache
def configure_allocator() -> None:
    """Stop glibc returning each large array to the kernel, only to fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)
