// With -DDEPENDENT, kernels carry the wait that dependent launch needs, as an expert would write it.
#pragma once

#if defined(DEPENDENT) && __CUDA_ARCH__ >= 900
#define WAIT() asm volatile("griddepcontrol.wait;" ::: "memory")
#else
#define WAIT()
#endif
