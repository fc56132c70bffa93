// A program on the CUDA runtime for tidemark watch to watch. Its argument names a scenario.
// Tests find lines by their "site" comments.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

static void check(cudaError_t error) {
	if (error == cudaSuccess) return;
	fprintf(stderr, "%s\n", cudaGetErrorString(error));
	exit(3);
}

__global__ void count(unsigned *n) { atomicAdd(n, 1); }

__device__ unsigned long long now() {
	unsigned long long nanoseconds;
	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
	return nanoseconds;
}

__global__ void spin(unsigned seconds) {
	for (auto end = now() + seconds * 1000000000ull; now() < end;) __nanosleep(100000);
}

static unsigned *counter;

static void healthy() {
	cudaStream_t side;
	check(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
	for (int step = 0; step < 300; step++) {
		cudaEvent_t done;
		check(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
		count<<<1, 1>>>(counter);
		check(cudaEventRecord(done));
		check(cudaStreamWaitEvent(side, done));
		count<<<1, 1, 0, side>>>(counter);
		if (step % 100 == 0) {
			check(cudaLaunchHostFunc(side, [](void *) {}, nullptr));
			check(cudaEventSynchronize(done));
			check(cudaEventQuery(done));
		}
		check(cudaEventDestroy(done));
	}

	cudaGraph_t graph;
	cudaGraphExec_t exec;
	size_t nodes;
	check(cudaStreamBeginCapture(side, cudaStreamCaptureModeGlobal));
	for (int i = 0; i < 100; i++) count<<<1, 1, 0, side>>>(counter);
	check(cudaStreamEndCapture(side, &graph));
	check(cudaGraphGetNodes(graph, nullptr, &nodes));
	check(cudaGraphInstantiate(&exec, graph));
	for (int i = 0; i < 4; i++) check(cudaGraphLaunch(exec, side));
	check(cudaStreamSynchronize(side));
	check(cudaGraphExecDestroy(exec));
	check(cudaGraphDestroy(graph));
	check(cudaStreamDestroy(side));
	printf("%zu nodes, ", nodes);
}

static void leak_events() {
	for (int step = 0; step < 500; step++) {
		cudaEvent_t done;
		count<<<1, 1>>>(counter);
		check(cudaEventCreate(&done)); // site: leak_events
		check(cudaEventRecord(done));
	}
}

static void leak_streams() {
	for (int step = 0; step < 200; step++) {
		cudaStream_t own;
		check(cudaStreamCreate(&own)); // site: leak_streams
		count<<<1, 1, 0, own>>>(counter);
	}
}

static void queue_endless() {
	// Loading a kernel, at its first launch, may wait until the GPU is idle.
	count<<<1, 1>>>(counter);
	spin<<<1, 1>>>(0);
	check(cudaDeviceSynchronize());

	count<<<1, 1>>>(counter);
	spin<<<1, 1>>>(60); // site: queue_endless
	count<<<1, 1>>>(counter);
}

static void wait_for_stream() {
	queue_endless();
	check(cudaStreamSynchronize(0)); // site: wait_for_stream
}

static void wait_for_copy() {
	unsigned n;
	queue_endless();
	check(cudaMemcpy(&n, counter, sizeof n, cudaMemcpyDeviceToHost)); // site: wait_for_copy
}

static std::mutex lock;

static void wants_lock(void *) { std::lock_guard<std::mutex> held(lock); }

static void deadlock() {
	std::lock_guard<std::mutex> held(lock);
	count<<<1, 1>>>(counter);
	check(cudaLaunchHostFunc(0, wants_lock, nullptr)); // site: deadlock
	check(cudaDeviceSynchronize());
}

int main(int argc, char **argv) {
	const std::map<std::string, void (*)()> scenarios = {
		{"healthy", healthy}, {"leak_events", leak_events}, {"leak_streams", leak_streams},
		{"wait_for_stream", wait_for_stream}, {"wait_for_copy", wait_for_copy}, {"deadlock", deadlock},
	};
	check(cudaMalloc(&counter, sizeof *counter));
	check(cudaMemset(counter, 0, sizeof *counter));
	check(cudaDeviceSynchronize());

	scenarios.at(argc == 2 ? argv[1] : "")();

	unsigned n;
	check(cudaGetLastError());
	check(cudaDeviceSynchronize());
	check(cudaMemcpy(&n, counter, sizeof n, cudaMemcpyDeviceToHost));
	printf("%u\n", n);
}
