// FDTD, by hand. See ../fdtd.go.
// Usage: cuda_fdtd CUBIN SAMPLES stream|graph[+dependent] SIDE STEPS
#include "program.h"

enum { STEPS_PER_GRAPH = 100 };

static float wave(int step) { return abs(step % 64 - 32) - 16; }

int main(int argc, char **argv) {
	if (argc != 6) fail("usage: cuda_fdtd CUBIN SAMPLES stream|graph[+dependent] SIDE STEPS");
	int captures = is_graph(argv[3]), side = atoi(argv[4]), steps = atoi(argv[5]);
	int cells = side * side, centre = cells / 2 + side / 2;
	if (steps % STEPS_PER_GRAPH) fail("%d steps are no multiple of %d", steps, STEPS_PER_GRAPH);
	start(argv[1]);
	CUfunction update_h = function("update_h"), update_e = function("update_e"), add_source = function("add_source");
	CUdeviceptr ez = random_floats(cells, 1), hx = floats(cells), hy = floats(cells);

	CUgraphExec exec = NULL;
	for (long samples = atol(argv[2]); samples--;) {
		double began = now();
		for (int first = 0; first < steps; first += STEPS_PER_GRAPH) {
			if (captures) begin_capture();
			for (int step = first; step < first + STEPS_PER_GRAPH; step++) {
				LAUNCH(0, update_h, cells, 1, &hx, &hy, &ez, &side);
				LAUNCH(0, update_e, cells, 1, &ez, &hx, &hy, &side);
				LAUNCH(0, add_source, 1, 1, &ez, &centre, &(float){wave(step)});
			}
			if (captures) end_capture(&exec), replay(exec);
		}
		finish();
		double took = now() - began;
		sample(took / steps, fold_floats(0, ez, cells));
	}
}
