// The kernels that Tidemark and every CUDA peer run.

// This file is compiled at run time too, and so includes nothing. See wait.cuh.
#if defined(DEPENDENT) && __CUDA_ARCH__ >= 900
#define WAIT() asm volatile("griddepcontrol.wait;" ::: "memory")
#else
#define WAIT()
#endif

static __device__ unsigned long long clock_ns() {
	unsigned long long t;
	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t));
	return t;
}

static __device__ void spin(unsigned ns) {
	if (ns == 0) return;
	for (unsigned long long end = clock_ns() + ns; clock_ns() < end;) {}
}

// With an even k no stage loses information, so any wrong order shows in the result.
extern "C" __global__ void blend(unsigned *out, const unsigned *own, const unsigned *other, unsigned k, unsigned ns) {
	WAIT();
	spin(ns);
	*out = *own + k * *other;
}

#define STIR(name, factor) \
	extern "C" __global__ void name(unsigned *x, const unsigned *y, unsigned k) { \
		if (blockIdx.x == 0) *x = *x * factor + (*y >> 1) + k; \
	}
STIR(stir3, 3)
STIR(stir5, 5)
STIR(stir7, 7)
STIR(stir9, 9)

extern "C" __global__ void tick(unsigned *x) { ++*x; }

// It takes one thread for each element, and at least ns in all.
extern "C" __global__ void increment(unsigned *x, unsigned ns) {
	unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i == 0) spin(ns);
	x[i]++;
}

extern "C" __global__ void mix(unsigned *out, const unsigned *in, unsigned k, int n) {
	int i = blockIdx.x * blockDim.x + threadIdx.x;
	if (i < n) out[i] = 3 * in[i] + (in[(i + 1) % n] >> 1) + k;
}

// Each block keeps all its threads on a multiprocessor for ns.
extern "C" __global__ void occupy(unsigned *finished, unsigned ns) {
	if (threadIdx.x == 0) spin(ns);
	__syncthreads();
	if (blockIdx.x == 0 && threadIdx.x == 0) atomicAdd(finished, 1);
}

extern "C" __global__ void read_count(unsigned *out, unsigned *count) { *out = atomicAdd(count, 0); }
