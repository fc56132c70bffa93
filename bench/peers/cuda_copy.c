// Chunks of page-locked memory that are uploaded, incremented and downloaded, by hand.
// Usage: cuda_copy CUBIN SAMPLES WORDS CHUNKS NANOSECONDS upload|download|serial|pipeline PASSES
#include "lanes.h"

enum { UP, RUN, DOWN, SLOTS = 3, THREADS = 256 };

int main(int argc, char **argv) {
	if (argc != 8) fail("usage: cuda_copy CUBIN SAMPLES WORDS CHUNKS NANOSECONDS upload|download|serial|pipeline PASSES");
	size_t words = atol(argv[3]), chunks = atol(argv[4]), bytes = 4 * words, passes = atol(argv[7]);
	unsigned ns = atol(argv[5]), *host;
	int ups = strcmp(argv[6], "download"), downs = strcmp(argv[6], "upload"), overlaps = !strcmp(argv[6], "pipeline");
	start(argv[1]);
	CUfunction increment = function("increment");
	CUdeviceptr slot[SLOTS];
	CUevent emptied[SLOTS];
	for (int i = 0; i < SLOTS; i++) {
		slot[i] = allocate(bytes);
		CU(cuEventCreate(&emptied[i], CU_EVENT_DISABLE_TIMING));
	}
	CU(cuMemAllocHost((void **)&host, chunks * bytes));
	for (size_t i = 0; i < chunks * words; i++) host[i] = i;

	for (long samples = atol(argv[2]); samples--;) {
		double began = now();
		for (size_t i = 0; i < passes * chunks; i++) {
			CUdeviceptr x = slot[i % SLOTS];
			if (overlaps) CU(cuStreamWaitEvent(streams[UP], emptied[i % SLOTS], 0));
			if (ups) CU(cuMemcpyHtoDAsync(x, host + i % chunks * words, bytes, streams[UP]));
			if (overlaps) signal_from(UP), await(RUN, UP);
			if (ups && downs) {
				void *params[] = {&x, &ns};
				CUDA_KERNEL_NODE_PARAMS p = one_block(increment, THREADS, 1, params);
				p.gridDimX = words / THREADS;
				launch(overlaps ? RUN : UP, p);
			}
			if (overlaps) signal_from(RUN), await(DOWN, RUN);
			if (downs) CU(cuMemcpyDtoHAsync(host + i % chunks * words, x, bytes, streams[overlaps ? DOWN : UP]));
			if (overlaps) CU(cuEventRecord(emptied[i % SLOTS], streams[DOWN]));
		}
		CU(cuCtxSynchronize());
		double took = now() - began, sum = word_at(slot[0] + bytes - 4);
		for (size_t i = 0; i < chunks * words; i += 1021) sum += host[i];
		sample(took / (passes * chunks * bytes >> 20), sum);
	}
}
