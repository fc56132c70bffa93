// The kernels, in the part of C that CUDA and OpenCL share. REAL is float or
// double. kernels.go has the same in Go.
#ifdef __OPENCL_VERSION__
#define KERNEL __kernel void
#define VECTOR __global REAL *
#define ID(axis, n) ((int)get_global_id(n))
#else
#define KERNEL extern "C" __global__ void
#define VECTOR REAL *
#define ID(axis, n) ((int)(blockIdx.axis * blockDim.axis + threadIdx.axis))
#endif

// Row j of pull is the acceleration that body j gives each body.
KERNEL pairs(VECTOR pull, const VECTOR x, const VECTOR mass, int n) {
	int i = ID(x, 0), j = ID(y, 1);
	if (i >= n || j >= n) return;
	REAL dx = x[3 * j] - x[3 * i], dy = x[3 * j + 1] - x[3 * i + 1], dz = x[3 * j + 2] - x[3 * i + 2];
	REAL squared = dx * dx + dy * dy + dz * dz;
	REAL strength = i == j ? 0 : mass[j] / (squared * sqrt(squared));
	pull += 3 * ((size_t)j * n + i);
	pull[0] = dx * strength, pull[1] = dy * strength, pull[2] = dz * strength;
}

KERNEL row_sums(VECTOR dv, const VECTOR pull, REAL dt, int n) {
	int i = ID(x, 0);
	if (i >= 3 * n) return;
	REAL sum = 0;
	for (size_t j = 0; j < n; j++) sum += pull[3 * j * n + i];
	dv[i] = sum * dt;
}

KERNEL scale(VECTOR dx, const VECTOR v, REAL dt, int n) {
	int i = ID(x, 0);
	if (i < 3 * n) dx[i] = v[i] * dt;
}

KERNEL add_half(VECTOR out, const VECTOR base, const VECTOR k, int n) {
	int i = ID(x, 0);
	if (i < 3 * n) out[i] = base[i] + k[i] / 2;
}

KERNEL add(VECTOR out, const VECTOR base, const VECTOR k, int n) {
	int i = ID(x, 0);
	if (i < 3 * n) out[i] = base[i] + k[i];
}

KERNEL add_weighted(VECTOR state, const VECTOR k1, const VECTOR k2, const VECTOR k3, const VECTOR k4, int n) {
	int i = ID(x, 0);
	if (i < 3 * n) state[i] += (k1[i] + 2 * k2[i] + 2 * k3[i] + k4[i]) / 6;
}

KERNEL record(VECTOR history, const VECTOR state, int row, int n) {
	int i = ID(x, 0);
	if (i < 3 * n) history[3 * n * row + i] = state[i];
}
