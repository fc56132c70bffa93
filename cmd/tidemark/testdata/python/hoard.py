"""Launches a kernel from two lines with PyOpenCL. One keeps its events until Python exits."""

import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
idle = cl.Program(context, "__kernel void idle() {}").build().idle
kept: list[cl.Event] = []


def drop_event() -> None:
    idle(queue, (1,), None)


def keep_event() -> None:
    kept.append(idle(queue, (1,), None))  # site: keep_event


for _ in range(110):
    for _ in range(100):
        drop_event()
        keep_event()
    queue.finish()
print(len(kept))
