"""The two-wide step on two streams with reused events, in CuPy or in PyTorch.

Usage: step.py cupy|torch CUBIN SAMPLES (NANOSECONDS STEPS)...
"""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass
class Library:
    """What the step needs. Streams and events are the library's own."""

    streams: list[Any]
    events: list[Any]
    cells: list[list[Any]]
    blend: Callable[[Any, Any, Any, Any, int, int], None]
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


def with_torch(_cubin: str) -> Library:
    """PyTorch's own addition does the work, after its own spinning kernel where there is a length."""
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
    library = {"cupy": with_cupy, "torch": with_torch}[name](cubin)
    for ns, steps in zip(points[::2], points[1::2], strict=True):
        for _ in range(int(samples)):
            sample(library, int(ns), int(steps))


if __name__ == "__main__":
    main(*sys.argv[1:])
