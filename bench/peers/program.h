// What the peers of the real programs share. Each writes its work once, as plain
// launches, and captures those same calls to get its graph.
#pragma once
#include "lanes.h"

enum { WARP = 32, THREADS = 256 }; // as in program.cuh

// LAUNCH runs x by y threads. Its last arguments point to the kernel's.
#define LAUNCH(lane, kernel, x, y, ...) launch(lane, in_blocks(kernel, x, y, (void *[]){__VA_ARGS__}))
#define INT(value) (&(int){value})

static inline CUDA_KERNEL_NODE_PARAMS in_blocks(CUfunction f, int x, int y, void **params) {
	CUDA_KERNEL_NODE_PARAMS p = one_block(f, THREADS, 1, params);
	p.gridDimX = (x + THREADS - 1) / THREADS, p.gridDimY = y;
	return p;
}

// finish waits for the first lane. CUDA spins for that, where there are more cores than contexts.
static inline void finish(void) { CU(cuStreamSynchronize(streams[0])); }

static inline void *pinned(size_t bytes) {
	void *memory;
	CU(cuMemAllocHost(&memory, bytes));
	return memory;
}

static inline CUdeviceptr floats(int n) { return allocate(n * sizeof(float)); }

static inline CUdeviceptr random_floats(int n, int seed) {
	CUdeviceptr x = floats(n);
	LAUNCH(0, function("randomize"), n, 1, &x, &n, &seed);
	finish();
	return x;
}

// is_graph takes "stream", "graph" or "graph+dependent".
static inline int is_graph(const char *mode) { return (dependent = !strcmp(mode, "graph+dependent")) || !strcmp(mode, "graph"); }

static inline void begin_capture(void) { CU(cuStreamBeginCapture(streams[0], CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)); }

// end_capture makes *exec the first time. After that it updates it in place, which costs far less.
static inline void end_capture(CUgraphExec *exec) {
	CUgraph captured;
	CU(cuStreamEndCapture(streams[0], &captured));
	if (*exec) CU(cuGraphExecUpdate(*exec, captured, &(CUgraphExecUpdateResultInfo){0}));
	else CU(cuGraphInstantiate(exec, captured, 0));
	CU(cuGraphDestroy(captured));
}

static inline void replay(CUgraphExec exec) { CU(cuGraphLaunch(exec, streams[0])); }

// fold and fold_floats make a result as digest does in ../digest.go.
static inline unsigned fold(unsigned digest, float value) {
	unsigned bits;
	memcpy(&bits, &value, sizeof bits);
	return 31 * digest + bits;
}

static inline unsigned fold_floats(unsigned digest, CUdeviceptr x, int n) {
	float *values = malloc(n * sizeof *values);
	CU(cuMemcpyDtoH(values, x, n * sizeof *values));
	for (int i = 0; i < n; i++) digest = fold(digest, values[i]);
	free(values);
	return digest;
}
