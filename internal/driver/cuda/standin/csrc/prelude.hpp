// Makes simple CUDA C compile as host C++. A block's threads run one after
// another, so only the last of them may rely on __syncthreads.
#include <math.h>
#include <string.h>
#include <utility>

#include "kernel.h"

#define __global__
#define __device__
#define __shared__ thread_local

struct dim3 {
	unsigned x, y, z;
};
static thread_local dim3 threadIdx, blockIdx, blockDim, gridDim;

struct Trap {};
inline void __trap() { throw Trap(); }
inline void __syncthreads() {}

template <class T> T load(void *param) {
	T value;
	memcpy(&value, param, sizeof value);
	return value;
}

template <class... P, size_t... I> void call(void (*f)(P...), void **params, std::index_sequence<I...>) {
	f(load<P>(params[I])...);
}

template <class... P> int run(void (*f)(P...), const shape *s, void **params) try {
	gridDim = {s->grid[0], s->grid[1], s->grid[2]};
	blockDim = {s->block[0], s->block[1], s->block[2]};
#define EACH(index, size) \
	for (index.z = 0; index.z < size.z; index.z++) \
		for (index.y = 0; index.y < size.y; index.y++) \
			for (index.x = 0; index.x < size.x; index.x++)
	EACH(blockIdx, gridDim) EACH(threadIdx, blockDim) call(f, params, std::index_sequence_for<P...>());
#undef EACH
	return 0;
} catch (Trap) {
	return 1;
}

template <class... P> kernel describe(const char *name, void (*)(P...), int (*runner)(const shape *, void **)) {
	return {name, runner, sizeof...(P), {sizeof(P)...}};
}

#define DESCRIBE(f) describe(#f, f, [](const shape *s, void **params) { return run(f, s, params); }),
