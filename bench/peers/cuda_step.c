// The two-wide step, by hand.
// Usage: cuda_step CUBIN SAMPLES one-stream|two-streams|STEPS_PER_GRAPH[+dependent] (NANOSECONDS STEPS)...
#include "lanes.h"

static CUfunction blend;
static CUdeviceptr cell[2][2]; // by the parity of the stage, and by lane

#define BLEND(stage, lane, k, ns) \
	one_block(blend, 1, 1, (void *[]){&cell[(stage + 1) % 2][lane], &cell[stage % 2][lane], &cell[stage % 2][!lane], k, ns})

// step returns the node whose argument changes.
static CUgraphNode step(long i, unsigned ns) {
	CUgraphNode first = NULL;
	for (int stage = 0; stage < 4; stage++) {
		for (int lane = 0; lane < 2; lane++) {
			unsigned k = factor(i, stage, lane);
			CUgraphNode node = launch(lane, BLEND(stage, lane, &k, &ns));
			if (!first) first = node;
		}
		meet();
	}
	return first;
}

static void run(long samples, long per_graph, unsigned ns, long steps) {
	static CUgraphNode changing[MAX_NODES];
	CUgraphExec exec = NULL;
	if (per_graph) {
		if (steps % per_graph) fail("%ld steps are no multiple of %ld", steps, per_graph);
		begin_graph();
		for (int i = 0; i < per_graph; i++) changing[i] = step(i, ns);
		exec = end_graph();
	}
	while (samples--) {
		for (int lane = 0; lane < 2; lane++) CU(cuMemsetD32(cell[0][lane], 1 + lane, 1));
		CU(cuCtxSynchronize());
		double began = now();
		for (long i = 0; i < steps; i++) {
			if (!exec) {
				step(i, ns);
				continue;
			}
			unsigned k = factor(i, 0, 0);
			CUDA_KERNEL_NODE_PARAMS p = BLEND(0, 0, &k, &ns);
			CU(cuGraphExecKernelNodeSetParams(exec, changing[i % per_graph], &p));
			if ((i + 1) % per_graph == 0) CU(cuGraphLaunch(exec, streams[0]));
		}
		CU(cuCtxSynchronize());
		double took = now() - began;
		sample(took / (8 * steps), word_at(cell[0][0]));
	}
}

int main(int argc, char **argv) {
	if (argc < 6 || argc % 2) fail("usage: cuda_step CUBIN SAMPLES one-stream|two-streams|STEPS_PER_GRAPH[+dependent] (NANOSECONDS STEPS)...");
	start(argv[1]);
	blend = function("blend");
	for (int i = 0; i < 4; i++) cell[i / 2][i % 2] = allocate(4);
	for (int i = 4; i < argc; i += 2) run(atol(argv[2]), choose_mode(argv[3]), atol(argv[i]), atol(argv[i + 1]));
}
