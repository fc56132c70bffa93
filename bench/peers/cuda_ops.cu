// Sums, dot products and scans by CUB. See ../ops.go.
// Usage: cuda_ops SAMPLES sum|dot|scan LENGTH CALLS PROBES
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <string>
#include <thrust/iterator/counting_iterator.h>
#include <vector>

#include "peer.h"
#include "program.cuh"

static void check(cudaError_t status) {
	if (status != cudaSuccess) fail("%s", cudaGetErrorString(status));
}

static float *floats(int n) {
	float *x;
	check(cudaMalloc(&x, n * sizeof *x));
	return x;
}

static float *random_floats(int n, int seed) {
	float *x = floats(n);
	randomize<<<(n + THREADS - 1) / THREADS, THREADS>>>(x, n, seed);
	check(cudaGetLastError());
	return x;
}

struct product {
	const float *x, *y;
	__device__ float operator()(int i) const { return x[i] * y[i]; }
};

// probe adds up the sizes of elements that are spread evenly over out.
static double probe(const float *out, int outputs, int probes) {
	int stride = outputs / probes;
	std::vector<float> probed(probes);
	check(cudaMemcpy2D(probed.data(), sizeof *out, out + stride - 1, stride * sizeof *out, sizeof *out, probes, cudaMemcpyDeviceToHost));
	double result = 0;
	for (float value : probed) result += fabs(value);
	return result;
}

int main(int argc, char **argv) {
	if (argc != 6) fail("usage: cuda_ops SAMPLES sum|dot|scan LENGTH CALLS PROBES");
	std::string op = argv[2];
	int n = atoi(argv[3]), calls = atoi(argv[4]), outputs = op == "scan" ? n : 1;
	float *x = random_floats(n, 1), *y = random_floats(n, 2), *out = floats(outputs);

	void *scratch = nullptr;
	size_t bytes = 0;
	auto call = [&] {
		if (op == "sum") return cub::DeviceReduce::Sum(scratch, bytes, x, out, n);
		if (op == "scan") return cub::DeviceScan::InclusiveSum(scratch, bytes, x, out, n);
		return cub::DeviceReduce::TransformReduce(scratch, bytes, thrust::counting_iterator<int>(0), out, n, cuda::std::plus<>(), product{x, y}, 0.f);
	};
	check(call()); // which without scratch only says how much it needs
	check(cudaMalloc(&scratch, bytes));

	for (long samples = atol(argv[1]); samples--;) {
		double began = now();
		for (int i = 0; i < calls; i++) check(call());
		check(cudaDeviceSynchronize());
		double took = now() - began;
		sample(took / calls, probe(out, outputs, std::min(outputs, atoi(argv[5]))));
	}
}
