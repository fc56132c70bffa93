"""The two-wide step on two streams with reused events, in CuPy or in PyTorch.

Usage: step.py cupy|torch|torch-builtins CUBIN SAMPLES (NANOSECONDS STEPS)...
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Blend = Callable[[Any, Any, Any, Any, int, int], None]


@dataclass
class Library:
    """What the step needs. Streams and events are the library's own."""

    streams: list[Any]
    events: list[Any]
    cells: list[list[Any]]
    blend: Blend
    fill: Callable[[Any, int], Any]
    synchronize: Callable[[], None]


def with_cupy(cubin: str) -> Library:
    import cupy
    import numpy

    kernel = cupy.RawModule(path=cubin).get_function("blend")
    word = numpy.uint32

    def blend(stream: Any, out: Any, own: Any, other: Any, k: int, ns: int) -> None:
        stream.use()
        kernel((1,), (1,), (out, own, other, word(k), word(ns)))

    return Library(
        streams=[cupy.cuda.Stream(non_blocking=True) for _ in range(2)],
        events=[cupy.cuda.Event(disable_timing=True) for _ in range(2)],
        cells=[[cupy.zeros(1, word) for _ in range(2)] for _ in range(2)],
        blend=blend,
        fill=lambda cell, value: cell.fill(value),
        synchronize=cupy.cuda.runtime.deviceSynchronize,
    )


def with_torch(cubin: str) -> Library:
    """A launch is one kernel: the common one, or PyTorch's own addition where it needs no length."""
    import torch
    from torch.cuda._utils import _cuda_load_module

    torch.cuda.synchronize()  # makes the context that the module is loaded in
    kernel = _cuda_load_module(Path(cubin).read_bytes(), ["blend"])["blend"]

    def blend(stream: Any, out: Any, own: Any, other: Any, k: int, ns: int) -> None:
        if ns:
            kernel(args=[out, own, other, k, ns], stream=stream)
        else:
            torch.cuda.set_stream(stream)
            torch.add(own, other, alpha=k, out=out)

    return torch_library(blend)


def with_torch_builtins(_cubin: str) -> Library:
    """PyTorch's own spinning kernel, then its addition. It can send two of its own faster than one of a user's."""
    import torch

    for cycles in (10**8, 10**8):  # the first raises the clock
        began = time.perf_counter_ns()
        torch.cuda._sleep(cycles)
        torch.cuda.synchronize()
        cycles_per_ns = cycles / (time.perf_counter_ns() - began)

    def blend(stream: Any, out: Any, own: Any, other: Any, k: int, ns: int) -> None:
        torch.cuda.set_stream(stream)
        if ns:
            torch.cuda._sleep(int(ns * cycles_per_ns))
        torch.add(own, other, alpha=k, out=out)

    return torch_library(blend)


def torch_library(blend: Blend) -> Library:
    import torch

    return Library(
        streams=[torch.cuda.Stream() for _ in range(2)],
        events=[torch.cuda.Event() for _ in range(2)],
        cells=[[torch.zeros(1, dtype=torch.int32, device="cuda") for _ in range(2)] for _ in range(2)],
        blend=blend,
        fill=lambda cell, value: cell.fill_(value),
        synchronize=torch.cuda.synchronize,
    )


def sample(library: Library, ns: int, steps: int) -> None:
    (a, b), (after_a, after_b), cells, blend = library.streams, library.events, library.cells, library.blend
    for lane, cell in enumerate(cells[0]):
        library.fill(cell, 1 + lane)
    library.synchronize()
    began = time.perf_counter_ns()
    for step in range(steps):
        for stage in range(4):
            (x, y), (next_x, next_y) = cells[stage % 2], cells[1 - stage % 2]
            blend(a, next_x, x, y, 2 if stage else 2 * (step % 1000 + 1), ns)
            blend(b, next_y, y, x, 2, ns)
            after_a.record(a)
            after_b.record(b)
            a.wait_event(after_b)
            b.wait_event(after_a)
    library.synchronize()
    print((time.perf_counter_ns() - began) / (8 * steps), int(cells[0][0][0]) % 2**32)


def main(name: str, cubin: str, samples: str, *points: str) -> None:
    library = {"cupy": with_cupy, "torch": with_torch, "torch-builtins": with_torch_builtins}[name](cubin)
    for ns, steps in zip(points[::2], points[1::2], strict=True):
        for _ in range(int(samples)):
            sample(library, int(ns), int(steps))


if __name__ == "__main__":
    main(*sys.argv[1:])
