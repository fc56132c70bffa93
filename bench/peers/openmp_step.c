// The two-wide step as OpenMP tasks, ordered by the cells that they use.
// Usage: openmp_step SAMPLES STEPS
#include "peer.h"

static struct { _Alignas(64) unsigned word; } cell[2][2];

int main(int argc, char **argv) {
	if (argc != 3) fail("usage: openmp_step SAMPLES STEPS");
#pragma omp parallel
#pragma omp single
	for (long samples = atol(argv[1]), steps = atol(argv[2]); samples--;) {
		cell[0][0].word = 1, cell[0][1].word = 2;
		double began = now();
		for (long i = 0; i < 8 * steps; i++) {
			int stage = i / 2 % 4, lane = i % 2;
			unsigned *out = &cell[(stage + 1) % 2][lane].word, *own = &cell[stage % 2][lane].word, *other = &cell[stage % 2][!lane].word;
			unsigned k = factor(i / 8, stage, lane);
#pragma omp task depend(out : *out) depend(in : *own, *other)
			*out = *own + k * *other;
			// Without a bound on the backlog, the runtime slows down as it grows.
			if (i % 64 == 63) {
#pragma omp taskwait
			}
		}
#pragma omp taskwait
		sample((now() - began) / (8 * steps), cell[0][0].word);
	}
}
