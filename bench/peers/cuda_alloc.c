// Allocating and freeing in stream order. Unlike NewBuffer, it promises no zeros. See ../alloc.go.
// Usage: cuda_alloc CUBIN SAMPLES ALLOCATIONS
#include "request.h"

int main(int argc, char **argv) {
	if (argc != 4) fail("usage: cuda_alloc CUBIN SAMPLES ALLOCATIONS");
	int allocations = atoi(argv[3]);
	start_sharing(argv[1], CU_CTX_SCHED_SPIN);

	for (long samples = atol(argv[2]); samples--;) {
		double began = now(), bytes = 0;
		for (int i = 0; i < allocations; i++) {
			CUdeviceptr memory;
			size_t size = 256 << (i % 13);
			CU(cuMemAllocAsync(&memory, size, streams[0]));
			CU(cuMemFreeAsync(memory, streams[0]));
			bytes += size;
		}
		finish();
		sample((now() - began) / allocations, bytes);
	}
}
