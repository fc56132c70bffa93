"""Chains 10,000 kernels across two queues with PyOpenCL, and prints the result."""

import numpy as np
import pyopencl as cl


def main() -> None:
    context = cl.Context(cl.get_platforms()[0].get_devices())
    queues = [cl.CommandQueue(context), cl.CommandQueue(context)]
    step = cl.Program(context, "__kernel void step_on(__global uint *x) { *x = *x * 31 + 7; }").build().step_on
    result = np.zeros(1, np.uint32)
    x = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=result)
    last: list[cl.Event] = []
    for i in range(10_000):
        last = [step(queues[i % 2], (1,), None, x, wait_for=last)]
    cl.enqueue_copy(queues[0], result, x, wait_for=last)
    print(result[0])


main()
