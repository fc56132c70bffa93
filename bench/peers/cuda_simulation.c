// The n-body example's RK4 step, by hand.
// Usage: cuda_simulation CUBIN SAMPLES STEPS one-stream|two-streams|one-kernel|STEPS_PER_GRAPH[+dependent] DT (MASS X Y Z VX VY VZ)...
#include "lanes.h"

enum { MAX_BODIES = 5 };
static int n;
static double dt, masses[MAX_BODIES], start_x[3 * MAX_BODIES], start_v[3 * MAX_BODIES];

enum { V, X, ROWS = 5000, THREADS = 16 }; // a lane for velocities, and one for positions
static CUfunction pairs, row_sums, scale, add_half, add, add_weighted, record;
// Each stage has its own trial state, which halves the edges between the lanes.
static CUdeviceptr mass, pull, state[2], trial[2][3], change[2][4], history[2];

#define RECORD(lane, row) one_block(record, THREADS, 1, (void *[]){&history[lane], &state[lane], row, &n})

static void step(int row, CUgraphNode records[2]) {
	for (int stage = 0; stage < 4; stage++) {
		CUdeviceptr *x = stage ? &trial[X][stage - 1] : &state[X], *v = stage ? &trial[V][stage - 1] : &state[V];
		launch(V, one_block(pairs, 8, 8, (void *[]){&pull, x, &mass, &n}));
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
	n = (argc - 6) / 7;
	if (n < 1 || n > MAX_BODIES || argc != 6 + 7 * n) fail("usage: cuda_simulation CUBIN SAMPLES STEPS one-stream|two-streams|one-kernel|STEPS_PER_GRAPH[+dependent] DT (MASS X Y Z VX VY VZ)...");
	int one_kernel = !strcmp(argv[4], "one-kernel");
	long samples = atol(argv[2]), steps = atol(argv[3]), per_graph = one_kernel ? 0 : choose_mode(argv[4]), rows = steps < ROWS ? steps : ROWS;
	size_t vector_bytes = 3 * n * sizeof(double);
	dt = atof(argv[5]);
	for (int i = 0; i < n; i++) {
		char **body = argv + 6 + 7 * i;
		masses[i] = atof(body[0]);
		for (int axis = 0; axis < 3; axis++) start_x[3 * i + axis] = atof(body[1 + axis]), start_v[3 * i + axis] = atof(body[4 + axis]);
	}
	start(argv[1]);
	pairs = function("pairs"), row_sums = function("row_sums"), scale = function("scale"), add_half = function("add_half");
	add = function("add"), add_weighted = function("add_weighted"), record = function("record");
	// In the example's order, since an address decides how far from the kernel its part of the cache is.
	pull = allocate(n * vector_bytes), mass = allocate(sizeof masses);
	state[X] = allocate(vector_bytes), state[V] = allocate(vector_bytes);
	history[X] = allocate(ROWS * vector_bytes), history[V] = allocate(ROWS * vector_bytes);
	for (int stage = 0; stage < 4; stage++) {
		change[X][stage] = allocate(vector_bytes), change[V][stage] = allocate(vector_bytes);
		if (stage) trial[X][stage - 1] = allocate(vector_bytes), trial[V][stage - 1] = allocate(vector_bytes);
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
		CU(cuMemcpyHtoD(state[X], start_x, vector_bytes));
		CU(cuMemcpyHtoD(state[V], start_v, vector_bytes));
		CU(cuCtxSynchronize());
		double began = now();
		void *whole[] = {&history[X], &history[V], &state[X], &state[V], &mass, &dt, &n, &(int){steps}, &(int){rows}};
		if (one_kernel) launch(V, one_block(function("whole_run"), 32, 1, whole));
		for (long i = 0; i < steps && !one_kernel; i++) {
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
		CU(cuMemcpyDtoH(&first_x, history[X] + (rows - 1) * vector_bytes, sizeof first_x));
		sample(took / (22 * steps), first_x);
	}
}
