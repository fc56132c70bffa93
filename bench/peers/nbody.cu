// The kernels of examples/nbody, by hand, for cuda_simulation.c.
#include "wait.cuh"

#define KERNEL extern "C" __global__ void
#define ID(axis) ((int)(blockIdx.axis * blockDim.axis + threadIdx.axis))

// Row j of pull is the acceleration that body j gives each body.
KERNEL pairs(double *pull, const double *x, const double *mass, int n) {
	WAIT();
	int i = ID(x), j = ID(y);
	if (i >= n || j >= n) return;
	double dx = x[3 * j] - x[3 * i], dy = x[3 * j + 1] - x[3 * i + 1], dz = x[3 * j + 2] - x[3 * i + 2];
	double squared = dx * dx + dy * dy + dz * dz;
	double strength = i == j ? 0 : mass[j] / (squared * sqrt(squared));
	pull += 3 * ((size_t)j * n + i);
	pull[0] = dx * strength, pull[1] = dy * strength, pull[2] = dz * strength;
}

KERNEL row_sums(double *dv, const double *pull, double dt, int n) {
	WAIT();
	int i = ID(x);
	if (i >= 3 * n) return;
	double sum = 0;
	for (size_t j = 0; j < n; j++) sum += pull[3 * j * n + i];
	dv[i] = sum * dt;
}

KERNEL scale(double *dx, const double *v, double dt, int n) {
	WAIT();
	int i = ID(x);
	if (i < 3 * n) dx[i] = v[i] * dt;
}

KERNEL add_half(double *out, const double *base, const double *k, int n) {
	WAIT();
	int i = ID(x);
	if (i < 3 * n) out[i] = base[i] + k[i] / 2;
}

KERNEL add(double *out, const double *base, const double *k, int n) {
	WAIT();
	int i = ID(x);
	if (i < 3 * n) out[i] = base[i] + k[i];
}

KERNEL add_weighted(double *state, const double *k1, const double *k2, const double *k3, const double *k4, int n) {
	WAIT();
	int i = ID(x);
	if (i < 3 * n) state[i] += (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]) / 6;
}

KERNEL record(double *history, const double *state, int row, int n) {
	WAIT();
	int i = ID(x);
	if (i < 3 * n) history[3 * n * row + i] = state[i];
}

// whole_run is the limit: all steps in one launch, with a thread for each pair and the state in
// shared memory and registers. The arithmetic is that of the kernels above.
KERNEL whole_run(double *history_x, double *history_v, const double *start_x, const double *start_v, const double *mass, double dt, int n, int steps, int rows) {
	__shared__ double x[16], pull[5 * 16];
	int me = threadIdx.x, i = me % n, j = me / n;
	bool has_number = me < 3 * n;
	double base_x = has_number ? start_x[me] : 0, base_v = has_number ? start_v[me] : 0, own_mass = j < n ? mass[j] : 0;
	for (long step = 0; step < steps; step++) {
		double trial_x = base_x, trial_v = base_v, dx[4], dv[4];
		for (int stage = 0; stage < 4; stage++) {
			if (has_number) x[me] = trial_x;
			__syncwarp();
			if (j < n) {
				double a = x[3 * j] - x[3 * i], b = x[3 * j + 1] - x[3 * i + 1], c = x[3 * j + 2] - x[3 * i + 2];
				double squared = a * a + b * b + c * c, strength = i == j ? 0 : own_mass / (squared * sqrt(squared));
				pull[3 * me] = a * strength, pull[3 * me + 1] = b * strength, pull[3 * me + 2] = c * strength;
			}
			__syncwarp();
			double sum = 0;
			for (int row = 0; has_number && row < n; row++) sum += pull[3 * row * n + me];
			dv[stage] = sum * dt, dx[stage] = trial_v * dt;
			trial_v = base_v + (stage < 2 ? dv[stage] / 2 : dv[stage]), trial_x = base_x + (stage < 2 ? dx[stage] / 2 : dx[stage]);
		}
		base_v += (dv[0] + 2 * dv[1] + 2 * dv[2] + dv[3]) / 6, base_x += (dx[0] + 2 * dx[1] + 2 * dx[2] + dx[3]) / 6;
		long at = 3 * n * (step * rows / steps) + me;
		if (has_number) history_x[at] = base_x, history_v[at] = base_v;
	}
}
