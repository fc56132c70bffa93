"""Mistakes in CuPy for tidemark watch to find. The argument names one.

Tests find lines by their "site" comments.
"""

import os
import sys
import threading
from typing import NoReturn

import cupy

SPIN = r"""
__device__ unsigned long long now() {
    unsigned long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

extern "C" __global__ void spin(unsigned seconds) {
    for (auto end = now() + seconds * 1000000000ull; now() < end;) __nanosleep(100000);
}
"""

spin = cupy.RawKernel(SPIN, "spin")
counter = cupy.zeros(1, dtype=cupy.int32)
default_stream = cupy.cuda.get_current_stream()
default_stream.synchronize()


def count() -> None:
    cupy.add(counter, 1, out=counter)


def exit_at_once() -> NoReturn:
    """Ends as a worker process does. A normal exit would destroy what is in lists."""
    print(counter.item(), flush=True)
    os._exit(0)


def leak_events() -> None:
    events = []
    for _ in range(500):
        count()
        events.append(default_stream.record())  # site: leak_events
    exit_at_once()


def hoard_events() -> None:
    events = []
    for _ in range(3000):
        count()
        events.append(default_stream.record())  # site: hoard_events
    print(counter.item())


def leak_streams() -> None:
    streams = []
    for _ in range(200):
        streams.append(cupy.cuda.Stream(non_blocking=True))  # site: leak_streams
        with streams[-1]:
            count()
        streams[-1].synchronize()
    exit_at_once()


def queue_endless() -> None:
    # Loading a kernel, at its first launch, may wait until the GPU is idle.
    count()
    spin((1,), (1,), (cupy.uint32(0),))
    default_stream.synchronize()

    count()
    spin((1,), (1,), (cupy.uint32(60),))  # site: queue_endless
    count()


def wait_for_stream() -> None:
    queue_endless()
    default_stream.synchronize()  # site: wait_for_stream


def wait_for_copy() -> None:
    queue_endless()
    print(counter.get())  # site: wait_for_copy


def deadlock() -> None:
    lock = threading.Lock()

    def wants_lock(_: None) -> None:
        with lock:
            pass

    stream = cupy.cuda.Stream()
    with lock, stream:
        count()
        stream.launch_host_func(wants_lock, None)  # site: deadlock
        stream.synchronize()


globals()[sys.argv[1]]()
