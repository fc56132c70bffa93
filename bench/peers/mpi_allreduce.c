// An all-reduce of doubles, by hand. See ../allreduce.go.
// Usage: mpiexec -n RANKS mpi_allreduce SAMPLES ELEMENTS CALLS
#include <mpi.h>

#include "peer.h"

int main(int argc, char **argv) {
	if (argc != 4) fail("usage: mpi_allreduce SAMPLES ELEMENTS CALLS");
	int rank, n = atoi(argv[2]), calls = atoi(argv[3]);
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	double *own = malloc(n * sizeof *own), *sums = malloc(n * sizeof *sums);
	for (int i = 0; i < n; i++) own[i] = 1 + rank;
	for (long samples = atol(argv[1]); samples--;) {
		double began = now();
		for (int i = 0; i < calls; i++) MPI_Allreduce(own, sums, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
		if (rank == 0) sample((now() - began) / calls, sums[n - 1]);
	}
	return MPI_Finalize();
}
