// The median time from one launch on an idle device until the host knows of its end.
// Usage: cuda_latency CUBIN SAMPLES LAUNCHES spin|callback
#include <stdatomic.h>

#include "lanes.h"

static _Atomic double called_at;

static void callback(void *unused) { (void)unused, called_at = now(); }

int main(int argc, char **argv) {
	if (argc != 5) fail("usage: cuda_latency CUBIN SAMPLES LAUNCHES spin|callback");
	long launches = atol(argv[3]);
	int spinning = strcmp(argv[4], "spin") == 0;
	double *took = calloc(launches, sizeof *took);
	start(argv[1]);
	CUfunction tick = function("tick");
	CUdeviceptr ticks = allocate(4);

	for (long samples = atol(argv[2]); samples--;) {
		for (long i = 0; i < launches; i++) {
			double began = now();
			launch(0, one_block(tick, 1, 1, (void *[]){&ticks}));
			if (!spinning) CU(cuLaunchHostFunc(streams[0], callback, NULL));
			CU(cuStreamSynchronize(streams[0])); // which spins, where there are more cores than contexts
			took[i] = (spinning ? now() : called_at) - began;
		}
		qsort(took, launches, sizeof *took, ascending);
		sample(took[launches / 2], word_at(ticks));
	}
}
