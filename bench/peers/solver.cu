// Conjugate gradient for Poisson's equation on a square, with zeros around it.
// x is the solution, r the residual, p the direction, and q the Laplacian of p.
// A dot product takes two kernels: each block leaves a part, and one block adds them.
#include "program.cuh"

#define EACH(i, n) for (int i = item(); i < n; i += gridDim.x * THREADS)

static __device__ void leave_part(double *parts, double value) {
	value = block_sum(value);
	if (threadIdx.x == 0) parts[blockIdx.x] = value;
}

static __device__ double sum_of(const double *parts, int count) {
	double sum = 0;
	EACH(i, count) sum += parts[i];
	return block_sum(sum);
}

// new_problem starts on the right-hand side that seed gives, scaled so that r·r is about 1.
KERNEL new_problem(double *x, double *r, double *p, double *parts, int cells, int seed) {
	WAIT();
	double sum = 0, scale = sqrt(3.0 / cells);
	EACH(i, cells) {
		x[i] = 0;
		r[i] = p[i] = scale * noise(seed, i);
		sum += r[i] * r[i];
	}
	leave_part(parts, sum);
}

KERNEL first_residual(double *rr, const double *parts, int count) {
	WAIT();
	double sum = sum_of(parts, count);
	if (threadIdx.x == 0) *rr = sum;
}

KERNEL laplacian(double *q, const double *p, int side) {
	WAIT();
	EACH(i, side * side) {
		int row = i / side, column = i % side;
		q[i] = 4 * p[i] - (column > 0 ? p[i - 1] : 0) - (column < side - 1 ? p[i + 1] : 0) -
			(row > 0 ? p[i - side] : 0) - (row < side - 1 ? p[i + side] : 0);
	}
}

KERNEL dot(double *parts, const double *p, const double *q, int cells) {
	WAIT();
	double sum = 0;
	EACH(i, cells) sum += p[i] * q[i];
	leave_part(parts, sum);
}

KERNEL find_alpha(double *alpha, const double *rr, const double *parts, int count) {
	WAIT();
	double sum = sum_of(parts, count);
	if (threadIdx.x == 0) *alpha = *rr / sum;
}

// advance also leaves the parts of the new r·r.
KERNEL advance(double *x, double *r, double *parts, const double *p, const double *q, const double *alpha, int cells) {
	WAIT();
	double sum = 0, length = *alpha;
	EACH(i, cells) {
		x[i] += length * p[i];
		r[i] -= length * q[i];
		sum += r[i] * r[i];
	}
	leave_part(parts, sum);
}

KERNEL find_beta(double *beta, double *rr, const double *parts, int count) {
	WAIT();
	double sum = sum_of(parts, count);
	if (threadIdx.x == 0) *beta = sum / *rr, *rr = sum;
}

KERNEL redirect(double *p, const double *r, const double *beta, int cells) {
	WAIT();
	EACH(i, cells) p[i] = r[i] + *beta * p[i];
}
