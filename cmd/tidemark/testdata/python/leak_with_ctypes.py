"""Makes CUDA events from two lines, and leaks those of one. It runs on any CPython from 3.8 on."""

import ctypes

cuda = ctypes.CDLL("libcuda.so.1")


def check(code: int) -> None:
    if code:
        raise RuntimeError(f"the driver gave {code}")


def step(event: ctypes.c_void_p) -> None:
    check(cuda.cuEventCreate(ctypes.byref(event), 0))
    check(cuda.cuEventDestroy_v2(event))
    check(cuda.cuEventCreate(ctypes.byref(event), 0))  # site: step
    check(cuda.cuEventRecord(event, None))


def main() -> None:
    context = ctypes.c_void_p()
    check(cuda.cuInit(0))
    check(cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
    check(cuda.cuCtxSetCurrent(context))
    # With map, C lies between the two frames of Python.
    steps = list(map(step, [ctypes.c_void_p()] * 500))  # site: main
    check(cuda.cuCtxSynchronize())
    print(len(steps))


main()
