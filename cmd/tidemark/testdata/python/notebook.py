"""Runs cells as a notebook does, so that each one's code takes an earlier one's address. Only the last leaks."""

import ctypes

CELLS = 30
CELL = """for _ in range(500):
    assert cuda.cuEventCreate(ctypes.byref(event), 0) == 0
    assert cuda.cuEventRecord(event, None) == 0
    assert leaks or cuda.cuEventDestroy_v2(event) == 0
"""


def main() -> None:
    cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    assert cuda.cuInit(0) == 0
    assert cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert cuda.cuCtxSetCurrent(context) == 0
    for number in range(1, CELLS + 1):
        names = {"ctypes": ctypes, "cuda": cuda, "event": ctypes.c_void_p(), "leaks": number == CELLS}
        exec(compile(CELL, f"cell{number}.py", "exec"), names)
    print(CELLS)


main()
