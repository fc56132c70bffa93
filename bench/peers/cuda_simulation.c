// The n-body example's RK4 step, by hand.
// Usage: cuda_simulation CUBIN SAMPLES STEPS one-stream|two-streams|STEPS_PER_GRAPH
#include "lanes.h"

// The figure-eight orbit.
static int n = 3;
static double dt = 6.32591398292621 / 1000;
static const double masses[] = {1, 1, 1};
static const double start_x[] = {0.97000435669734, -0.24308753153583, 0, -0.97000435669734, 0.24308753153583, 0, 0, 0, 0};
static const double start_v[] = {0.46620368572052, 0.43236573046051, 0, 0.46620368572052, 0.43236573046051, 0, -0.93240737144104, -0.86473146092102, 0};

enum { V, X, ROWS = 5000, THREADS = 16 }; // a lane for velocities, and one for positions
static CUfunction pairs, row_sums, scale, add_half, add, add_weighted, record;
// Each stage has its own trial state, which halves the edges between the lanes.
static CUdeviceptr mass, pull, state[2], trial[2][3], change[2][4], history[2];

#define RECORD(lane, row) one_block(record, THREADS, 1, (void *[]){&history[lane], &state[lane], row, &n})

static void step(int row, CUgraphNode records[2]) {
	for (int stage = 0; stage < 4; stage++) {
		CUdeviceptr *x = stage ? &trial[X][stage - 1] : &state[X], *v = stage ? &trial[V][stage - 1] : &state[V];
		launch(V, one_block(pairs, 4, 4, (void *[]){&pull, x, &mass, &n}));
		launch(V, one_block(row_sums, THREADS, 1, (void *[]){&change[V][stage], &pull, &dt, &n}));
		launch(X, one_block(scale, THREADS, 1, (void *[]){&change[X][stage], v, &dt, &n}));
		for (int lane = V; lane <= X; lane++) {
			CUdeviceptr *k = change[lane];
			if (stage < 3) launch(lane, one_block(stage < 2 ? add_half : add, THREADS, 1, (void *[]){&trial[lane][stage], &state[lane], &k[stage], &n}));
			else launch(lane, one_block(add_weighted, THREADS, 1, (void *[]){&state[lane], &k[0], &k[1], &k[2], &k[3], &n}));
		}
		meet();
	}
	for (int lane = V; lane <= X; lane++) records[lane] = launch(lane, RECORD(lane, &row));
}

int main(int argc, char **argv) {
	if (argc != 5) fail("usage: cuda_simulation CUBIN SAMPLES STEPS one-stream|two-streams|STEPS_PER_GRAPH");
	long samples = atol(argv[2]), steps = atol(argv[3]), per_graph = choose_mode(argv[4]), rows = steps < ROWS ? steps : ROWS;
	start(argv[1]);
	pairs = function("pairs"), row_sums = function("row_sums"), scale = function("scale"), add_half = function("add_half");
	add = function("add"), add_weighted = function("add_weighted"), record = function("record");
	// In the example's order, since an address decides how far from the kernel its part of the cache is.
	pull = allocate(n * sizeof start_x), mass = allocate(sizeof masses);
	state[X] = allocate(sizeof start_x), state[V] = allocate(sizeof start_x);
	history[X] = allocate(ROWS * sizeof start_x), history[V] = allocate(ROWS * sizeof start_x);
	for (int stage = 0; stage < 4; stage++) {
		change[X][stage] = allocate(sizeof start_x), change[V][stage] = allocate(sizeof start_x);
		if (stage) trial[X][stage - 1] = allocate(sizeof start_x), trial[V][stage - 1] = allocate(sizeof start_x);
	}

	static CUgraphNode records[MAX_NODES][2];
	static int held[MAX_NODES]; // the row that each step of the graph has now
	CUgraphExec exec = NULL;
	if (per_graph) {
		begin_graph();
		for (int i = 0; i < per_graph; i++) step(0, records[i]);
		exec = end_graph();
	}

	for (long all_steps = steps, done = 0; done < samples; done++) {
		steps = done ? all_steps : rows; // the warm-up is brief
		CU(cuMemcpyHtoD(mass, masses, sizeof masses));
		CU(cuMemcpyHtoD(state[X], start_x, sizeof start_x));
		CU(cuMemcpyHtoD(state[V], start_v, sizeof start_v));
		CU(cuCtxSynchronize());
		double began = now();
		for (long i = 0; i < steps; i++) {
			int row = i * rows / steps;
			if (!per_graph) {
				step(row, records[0]);
				continue;
			}
			int slot = i % per_graph;
			for (int lane = V; lane <= X && held[slot] != row; lane++) {
				void *params[] = {&history[lane], &state[lane], &row, &n};
				CUDA_KERNEL_NODE_PARAMS p = one_block(record, THREADS, 1, params);
				CU(cuGraphExecKernelNodeSetParams(exec, records[slot][lane], &p));
			}
			held[slot] = row;
			if (slot == per_graph - 1) CU(cuGraphLaunch(exec, streams[0]));
		}
		CU(cuCtxSynchronize());
		double took = now() - began, first_x;
		CU(cuMemcpyDtoH(&first_x, history[X] + (rows - 1) * sizeof start_x, sizeof first_x));
		sample(took / (22 * steps), first_x);
	}
}
