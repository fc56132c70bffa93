// A halo exchange, by hand. See ../halo.go.
// Usage: cuda_halo CUBIN SAMPLES stream|two-streams|graph|branches STEPS, the last a graph with a branch for each part.
#include "program.h"

enum { PARTS = LANES, ROWS = 64, WIDTH = 256, CELLS = (ROWS + 2) * WIDTH, ROW_BYTES = WIDTH * sizeof(float) };
enum { STEPS_PER_GRAPH = 50 }; // even, so that a graph ends on the grid that it began with

static int lanes; // which share the parts evenly
static CUfunction diffuse;
static CUdeviceptr grids[2][PARTS];

static void copy_row(int lane, CUdeviceptr to, int to_row, CUdeviceptr from, int from_row) {
	CU(cuMemcpyDtoDAsync(to + to_row * ROW_BYTES, from + from_row * ROW_BYTES, ROW_BYTES, streams[lane]));
}

static void step(CUdeviceptr *next, CUdeviceptr *current) {
	int each = PARTS / lanes;
	for (int part = 0; part < PARTS; part++) {
		LAUNCH(part / each, diffuse, ROWS * WIDTH, 1, &next[part], &current[part], INT(ROWS), INT(WIDTH));
		if (lanes > 1 && part % each == each - 1) signal_from(part / each);
	}
	for (int part = 0; part < PARTS; part++) {
		int lane = part / each, above = (part + PARTS - 1) % PARTS, below = (part + 1) % PARTS;
		if (lanes > 1 && part % each == 0) await(lane, above / each);
		if (lanes > 2) await(lane, below);
		copy_row(lane, next[part], 0, next[above], ROWS);
		copy_row(lane, next[part], ROWS + 1, next[below], 1);
	}
}

static void some_steps(void) {
	for (int lane = 1; lane < lanes; lane++) signal_from(0), await(lane, 0);
	for (int i = 0; i < STEPS_PER_GRAPH; i++) step(grids[1 - i % 2], grids[i % 2]);
	for (int lane = 1; lane < lanes; lane++) signal_from(lane), await(0, lane);
}

int main(int argc, char **argv) {
	if (argc != 5) fail("usage: cuda_halo CUBIN SAMPLES stream|two-streams|graph|branches STEPS");
	int steps = atoi(argv[4]);
	if (steps % STEPS_PER_GRAPH) fail("%d steps are no multiple of %d", steps, STEPS_PER_GRAPH);
	lanes = !strcmp(argv[3], "branches") ? PARTS : !strcmp(argv[3], "two-streams") ? 2 : 1;
	start(argv[1]);
	diffuse = function("diffuse");
	for (int part = 0; part < PARTS; part++) grids[0][part] = random_floats(CELLS, part), grids[1][part] = floats(CELLS);

	CUgraphExec exec = NULL;
	if (!strstr(argv[3], "stream")) begin_capture(), some_steps(), end_capture(&exec);

	for (long samples = atol(argv[2]); samples--;) {
		double began = now();
		for (int done = 0; done < steps; done += STEPS_PER_GRAPH) {
			if (exec) replay(exec);
			else some_steps();
		}
		finish();
		double took = now() - began;
		unsigned digest = 0;
		for (int part = 0; part < PARTS; part++) digest = fold_floats(digest, grids[0][part], CELLS);
		sample(took / steps, digest);
	}
}
