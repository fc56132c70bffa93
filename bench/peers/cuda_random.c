// Random launches that never repeat, by hand. Every sample has its own seed.
// Usage: cuda_random CUBIN SAMPLES LAUNCHES STREAMS, the last 1 or 4.
#include <stdint.h>

#include "lanes.h"

enum { CELLS = 16 };

// Positions count each lane's launches.
static long position[LANES], followed[LANES][LANES], last_write[CELLS][LANES], last_use[CELLS][LANES];

static void follow(int lane, const long *needed) {
	for (int from = 0; from < LANES; from++) {
		if (from == lane || needed[from] <= followed[lane][from]) continue;
		signal_from(from), await(lane, from);
		followed[lane][from] = position[from];
	}
}

int main(int argc, char **argv) {
	if (argc != 5) fail("usage: cuda_random CUBIN SAMPLES LAUNCHES STREAMS");
	long samples = atol(argv[2]), launches = atol(argv[3]), lanes = atol(argv[4]);
	start(argv[1]);
	CUfunction stir[] = {function("stir3"), function("stir5"), function("stir7"), function("stir9")};
	CUdeviceptr cell[CELLS];
	for (int i = 0; i < CELLS; i++) cell[i] = allocate(4);

	for (long seed = 0; seed < samples; seed++) {
		uint64_t state = seed;
		double began = now();
		for (long i = 0; i < launches; i++) {
			state = state * 6364136223846793005u + 1442695040888963407u;
			unsigned r = state >> 32, lane = (r & 3) % lanes, x = r >> 4 & 15, y = r >> 8 & 15;
			follow(lane, last_use[x]), follow(lane, last_write[y]);
			void *params[] = {&cell[x], &cell[y], &r};
			CUDA_KERNEL_NODE_PARAMS p = one_block(stir[r >> 2 & 3], 1, 1, params);
			p.gridDimX += r >> 12 & 3;
			launch(lane, p);
			last_write[x][lane] = last_use[x][lane] = last_use[y][lane] = ++position[lane];
		}
		CU(cuCtxSynchronize());
		double took = now() - began;
		sample(took / launches, word_at(cell[0]));
	}
}
