// The kernels of examples/nbody, by hand, for cuda_simulation.c.
#define KERNEL extern "C" __global__ void
#define ID(axis) ((int)(blockIdx.axis * blockDim.axis + threadIdx.axis))

// Row j of pull is the acceleration that body j gives each body.
KERNEL pairs(double *pull, const double *x, const double *mass, int n) {
	int i = ID(x), j = ID(y);
	if (i >= n || j >= n) return;
	double dx = x[3 * j] - x[3 * i], dy = x[3 * j + 1] - x[3 * i + 1], dz = x[3 * j + 2] - x[3 * i + 2];
	double squared = dx * dx + dy * dy + dz * dz;
	double strength = i == j ? 0 : mass[j] / (squared * sqrt(squared));
	pull += 3 * ((size_t)j * n + i);
	pull[0] = dx * strength, pull[1] = dy * strength, pull[2] = dz * strength;
}

KERNEL row_sums(double *dv, const double *pull, double dt, int n) {
	int i = ID(x);
	if (i >= 3 * n) return;
	double sum = 0;
	for (size_t j = 0; j < n; j++) sum += pull[3 * j * n + i];
	dv[i] = sum * dt;
}

KERNEL scale(double *dx, const double *v, double dt, int n) {
	int i = ID(x);
	if (i < 3 * n) dx[i] = v[i] * dt;
}

KERNEL add_half(double *out, const double *base, const double *k, int n) {
	int i = ID(x);
	if (i < 3 * n) out[i] = base[i] + k[i] / 2;
}

KERNEL add(double *out, const double *base, const double *k, int n) {
	int i = ID(x);
	if (i < 3 * n) out[i] = base[i] + k[i];
}

KERNEL add_weighted(double *state, const double *k1, const double *k2, const double *k3, const double *k4, int n) {
	int i = ID(x);
	if (i < 3 * n) state[i] += (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]) / 6;
}

KERNEL record(double *history, const double *state, int row, int n) {
	int i = ID(x);
	if (i < 3 * n) history[3 * n * row + i] = state[i];
}
