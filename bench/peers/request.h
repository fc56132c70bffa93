// What the peers with many clients share: a client, and its request. See ../request.go.
#pragma once
#include <pthread.h>

#include "program.h"

enum { BUFFERS = 4, KERNELS = 7, WORDS = 256, BYTES = WORDS * sizeof(unsigned) };

static CUdevice device;
static CUcontext context;
static CUfunction mix;

// start_sharing is start, for several threads. wait is a CU_CTX_SCHED flag.
static inline void start_sharing(const char *cubin, unsigned wait) {
	setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0); // with the default, 8, unrelated streams share a hardware queue
	CU(cuInit(0));
	CU(cuDeviceGet(&device, 0));
	CU(cuDevicePrimaryCtxSetFlags(device, wait));
	start(cubin);
	CU(cuCtxGetCurrent(&context));
	mix = function("mix");

	// By default the pool gives its spare memory back at each wait.
	CUmemoryPool pool;
	CU(cuDeviceGetDefaultMemPool(&pool, device));
	CU(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){~0ull}));
}

// The thread must make context current.
static inline pthread_t start_thread(void *(*run)(void *), void *argument) {
	pthread_t thread;
	if (pthread_create(&thread, NULL, run, argument)) fail("a thread does not start");
	return thread;
}

static inline CUstream new_stream(int priority) {
	CUstream stream;
	CU(cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, priority));
	return stream;
}

// A client keeps its stream and its page-locked memory from one request to the next.
typedef struct {
	CUstream stream;
	unsigned *words;
} client;

static inline client new_client(int priority) { return (client){new_stream(priority), pinned(BYTES)}; }

// request returns a hash of its answer.
static inline unsigned request(client c, int id) {
	CUdeviceptr temporary[BUFFERS];
	for (int i = 0; i < BUFFERS; i++) CU(cuMemAllocAsync(&temporary[i], BYTES, c.stream));
	for (int i = 0; i < WORDS; i++) c.words[i] = id * WORDS + i;
	CU(cuMemcpyHtoDAsync(temporary[0], c.words, BYTES, c.stream));
	for (unsigned k = 0; k < KERNELS; k++) {
		int n = WORDS;
		void *params[] = {&temporary[(k + 1) % BUFFERS], &temporary[k % BUFFERS], &k, &n};
		CU(cuLaunchKernel(mix, (WORDS + THREADS - 1) / THREADS, 1, 1, THREADS, 1, 1, 0, c.stream, params, NULL));
	}
	CU(cuMemcpyDtoHAsync(c.words, temporary[KERNELS % BUFFERS], BYTES, c.stream));
	for (int i = 0; i < BUFFERS; i++) CU(cuMemFreeAsync(temporary[i], c.stream));
	CU(cuStreamSynchronize(c.stream));

	unsigned hash = 0;
	for (int i = 0; i < WORDS; i++) hash = 31 * hash + c.words[i];
	return hash;
}
