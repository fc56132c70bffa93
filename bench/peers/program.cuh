// What the kernels of the real programs share. Every block has THREADS threads.
// Sums are taken in a fixed order, so each run gives the same bits.
#pragma once
#include "wait.cuh"

#define KERNEL extern "C" __global__ void

enum { WARP = 32, THREADS = 256 };

static __device__ int item() { return blockIdx.x * THREADS + threadIdx.x; }

// warp_sum gives each thread of a warp the sum of all their values.
template <class T> static __device__ T warp_sum(T value) {
	for (int distance = WARP / 2; distance; distance /= 2) value += __shfl_xor_sync(~0u, value, distance);
	return value;
}

// block_sum does the same for a block. A kernel may call it once.
template <class T> static __device__ T block_sum(T value) {
	__shared__ T of_warp[THREADS / WARP];
	value = warp_sum(value);
	if (threadIdx.x % WARP == 0) of_warp[threadIdx.x / WARP] = value;
	__syncthreads();
	T sum = 0;
	for (T part : of_warp) sum += part;
	return sum;
}

// noise is a number from -1 to 1 that looks random.
static __device__ float noise(unsigned seed, unsigned i) {
	unsigned bits = i + seed * 0x9e3779b9u;
	bits = (bits ^ bits >> 16) * 0x85ebca6bu;
	bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
	return (int)(bits ^ bits >> 16) / 2147483648.f;
}

KERNEL randomize(float *x, int n, int seed) {
	WAIT();
	if (item() < n) x[item()] = 0.1f * noise(seed, item());
}
