"""Mistakes in PyTorch for tidemark watch to find. The argument names one.

Tests find lines by their "site" comments.
"""

import ctypes
import os
import sys
import threading

import torch

counter = torch.zeros(1, dtype=torch.int32, device="cuda")
torch.cuda.synchronize()

# For what PyTorch has no call of its own.
driver = ctypes.CDLL("libcuda.so.1")


def check(result: int) -> None:
    if result != 0:
        raise RuntimeError(f"CUDA error {result}")


def leak_events() -> None:
    events = []
    for _ in range(500):
        counter.add_(1)
        events.append(torch.cuda.current_stream().record_event())  # site: leak_events
    print(counter.item(), flush=True)
    os._exit(0)  # as a worker process does: a normal exit would destroy the events


def hoard_events() -> None:
    events = []
    for _ in range(3000):
        counter.add_(1)
        events.append(torch.cuda.current_stream().record_event())  # site: hoard_events
    print(counter.item())


def leak_streams() -> None:
    # torch.cuda.Stream() takes from a fixed pool. Nothing destroys an external stream.
    for _ in range(200):
        handle = ctypes.c_void_p()
        check(driver.cuStreamCreate(ctypes.byref(handle), 1))  # site: leak_streams
        stream = torch.cuda.ExternalStream(handle.value)
        with torch.cuda.stream(stream):
            counter.add_(1)
        stream.synchronize()
    print(counter.item())


def queue_endless() -> None:
    # Loading a kernel, at its first launch, may wait until the GPU is idle.
    counter.add_(1)
    torch.cuda._sleep(1)
    torch.cuda.synchronize()

    counter.add_(1)
    torch.cuda._sleep(100_000_000_000)  # a minute of cycles; site: queue_endless
    counter.add_(1)


def wait_for_context() -> None:
    queue_endless()
    torch.cuda.synchronize()  # site: wait_for_context


def wait_for_copy() -> None:
    queue_endless()
    print(counter.cpu())  # site: wait_for_copy


def queue_fast_loop() -> None:
    # By the last step, markers lie many launches apart.
    for step in range(5000):
        counter.add_(1)
        counter.mul_(1)
        torch.cuda._sleep(100_000_000_000 if step == 4999 else 1)  # site: queue_fast_loop
        counter.neg_()


def wait_after_fast_loop() -> None:
    queue_fast_loop()
    torch.cuda.synchronize()  # site: wait_after_fast_loop


def deadlock() -> None:
    lock = threading.Lock()

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p)
    def wants_lock(_: int | None) -> None:
        with lock:
            pass

    stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
    with lock:
        counter.add_(1)
        check(driver.cuLaunchHostFunc(stream, wants_lock, None))  # site: deadlock
        torch.cuda.synchronize()


globals()[sys.argv[1]]()
