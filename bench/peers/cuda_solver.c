// Conjugate gradient, by hand. See ../solver.go.
// Usage: cuda_solver CUBIN SAMPLES stream|graph[+dependent] SIDE ITERATIONS
#include "program.h"

enum { BETWEEN_READS = 10, MAX_BLOCKS = 1024 };
static const double tolerance = 1e-20;

static int side, cells, blocks;
static CUfunction laplacian, dot, find_alpha, advance, find_beta, redirect;
static CUdeviceptr x, r, p, q, parts, rr, alpha, beta;
static double *residual;

static void iterate_and_download(void) {
	int all = blocks * THREADS;
	for (int i = 0; i < BETWEEN_READS; i++) {
		LAUNCH(0, laplacian, all, 1, &q, &p, &side);
		LAUNCH(0, dot, all, 1, &parts, &p, &q, &cells);
		LAUNCH(0, find_alpha, THREADS, 1, &alpha, &rr, &parts, &blocks);
		LAUNCH(0, advance, all, 1, &x, &r, &parts, &p, &q, &alpha, &cells);
		LAUNCH(0, find_beta, THREADS, 1, &beta, &rr, &parts, &blocks);
		LAUNCH(0, redirect, all, 1, &p, &r, &beta, &cells);
	}
	CU(cuMemcpyDtoHAsync(residual, rr, sizeof *residual, streams[0]));
}

int main(int argc, char **argv) {
	if (argc != 6) fail("usage: cuda_solver CUBIN SAMPLES stream|graph[+dependent] SIDE ITERATIONS");
	int iterations = atoi(argv[5]), problem = 0;
	side = atoi(argv[4]), cells = side * side, blocks = cells / THREADS < MAX_BLOCKS ? cells / THREADS : MAX_BLOCKS;
	start(argv[1]);
	CUfunction new_problem = function("new_problem"), first_residual = function("first_residual");
	laplacian = function("laplacian"), dot = function("dot"), find_alpha = function("find_alpha");
	advance = function("advance"), find_beta = function("find_beta"), redirect = function("redirect");
	size_t bytes = cells * sizeof(double);
	x = allocate(bytes), r = allocate(bytes), p = allocate(bytes), q = allocate(bytes), parts = allocate(blocks * sizeof(double));
	rr = allocate(sizeof(double)), alpha = allocate(sizeof(double)), beta = allocate(sizeof(double));
	residual = pinned(sizeof *residual);
	double *solution = malloc(bytes);

	CUgraphExec exec = NULL;
	if (is_graph(argv[3])) begin_capture(), iterate_and_download(), end_capture(&exec);

	for (long samples = atol(argv[2]); samples--;) {
		unsigned digest = 0;
		double began = now();
		for (int done = 0; done < iterations; done += BETWEEN_READS) {
			if (done == 0 || *residual < tolerance) {
				LAUNCH(0, new_problem, blocks * THREADS, 1, &x, &r, &p, &parts, &cells, INT(++problem));
				LAUNCH(0, first_residual, THREADS, 1, &rr, &parts, &blocks);
			}
			if (exec) replay(exec);
			else iterate_and_download();
			finish();
			digest = fold(digest, *residual);
		}
		double took = now() - began;
		CU(cuMemcpyDtoH(solution, x, bytes));
		for (int i = 0; i < cells; i++) digest = fold(digest, solution[i]);
		sample(took / iterations, digest);
	}
}
