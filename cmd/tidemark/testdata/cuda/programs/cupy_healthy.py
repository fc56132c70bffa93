"""A sound use of CuPy, in which tidemark watch must find nothing."""

import cupy

# Small whole numbers, so that the result is exact.
x = (cupy.arange(64 * 64) % 13).astype(cupy.float32).reshape(64, 64)
cupy.cuda.Device().synchronize()

first, second = cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream(non_blocking=True)
product = cupy.empty_like(x)
calls: list[int] = []
for step in range(300):
    with first:
        cupy.dot(x, x, out=product)
    second.wait_event(first.record())
    with second:
        product += step
        cupy.remainder(product, 17, out=x)
    first.wait_event(second.record())
    if step % 100 == 0:
        second.launch_host_func(calls.append, step)
        second.synchronize()

with first:
    x += 1  # loads the kernel
    first.begin_capture()
    for _ in range(20):
        x += 1
    graph = first.end_capture()
    for _ in range(50):
        graph.launch(first)
first.synchronize()
print(x.get().sum(), calls)
