// Launches of one kernel on one stream, with a value that changes.
// Usage: cuda_launches CUBIN SAMPLES LAUNCHES
#include "lanes.h"

int main(int argc, char **argv) {
	if (argc != 4) fail("usage: cuda_launches CUBIN SAMPLES LAUNCHES");
	unsigned launches = atol(argv[3]);
	start(argv[1]);
	CUfunction stir = function("stir3");
	CUdeviceptr x = allocate(4), y = allocate(4);

	for (long samples = atol(argv[2]); samples--;) {
		double began = now();
		for (unsigned i = 0; i < launches; i++) launch(0, one_block(stir, 1, 1, (void *[]){&x, &y, &i}));
		CU(cuStreamSynchronize(streams[0]));
		double took = now() - began;
		sample(took / launches, word_at(x));
	}
}
