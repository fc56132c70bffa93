// Urgent requests beside a background that saturates the device, with stream priorities.
// For each sample it prints the three priorityFigures of ../priority.go.
// Usage: cuda_priority CUBIN SAMPLES full|short REQUESTS
//
// With a full backlog, launches block inside the driver, which may delay the urgent
// thread's calls. With a short one, the background's threads sleep on events.
#include <stdatomic.h>

#include "request.h"

enum { BACKGROUND_STREAMS = 8, THREADS_PER_UNIT = 2048, LAUNCHES_PER_EVENT = 32 };
enum { KERNEL_NS = 100000, BACKLOG_FILLS_IN_NS = 200000000, REQUEST_PERIOD_NS = 2000000 };

static int short_backlog, quarter_blocks;
static CUfunction occupy, read_count;
static CUdeviceptr finished, copied;
static atomic_uint launched;
static atomic_bool stopping;

static void *feed(void *stream) {
	CU(cuCtxSetCurrent(context));
	CUevent sent[2];
	for (int i = 0; i < 2; i++) CU(cuEventCreate(&sent[i], CU_EVENT_DISABLE_TIMING | CU_EVENT_BLOCKING_SYNC));
	unsigned ns = KERNEL_NS;
	void *params[] = {&finished, &ns};
	for (int turn = 0; !stopping; turn = 1 - turn) {
		if (short_backlog) CU(cuEventSynchronize(sent[turn])); // which returns at once before the first record
		for (int i = 0; i < LAUNCHES_PER_EVENT; i++) CU(cuLaunchKernel(occupy, quarter_blocks, 1, 1, THREADS, 1, 1, 0, stream, params, NULL));
		if (short_backlog) CU(cuEventRecord(sent[turn], stream));
		launched += LAUNCHES_PER_EVENT;
	}
	CU(cuStreamSynchronize(stream));
	for (int i = 0; i < 2; i++) CU(cuEventDestroy(sent[i]));
	return NULL;
}

// count returns how many background kernels have ended.
static unsigned count(client c) {
	void *params[] = {&copied, &finished};
	CU(cuLaunchKernel(read_count, 1, 1, 1, 1, 1, 1, 0, c.stream, params, NULL));
	CU(cuMemcpyDtoHAsync(c.words, copied, sizeof *c.words, c.stream));
	CU(cuStreamSynchronize(c.stream));
	return c.words[0];
}

// cost_since returns the nanoseconds for each background kernel since the count was before.
static double cost_since(client c, unsigned before, double began) {
	unsigned kernels = count(c) - before;
	return (now() - began) / kernels;
}

static void sleep_until(long long ns) {
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
}

static void measure(client urgent, int requests) {
	sleep_until(now() + BACKLOG_FILLS_IN_NS);
	unsigned before = count(urgent);
	double start = now();
	sleep_until(start + (double)requests * REQUEST_PERIOD_NS / 2);
	double alone = cost_since(urgent, before, start);

	unsigned sum = 0;
	double *took = calloc(requests, sizeof *took);
	before = count(urgent);
	start = now();
	for (int id = 0; id < requests; id++) {
		sleep_until(start + (double)id * REQUEST_PERIOD_NS);
		double began = now();
		sum += request(urgent, id);
		took[id] = now() - began;
	}
	double beside = cost_since(urgent, before, start);

	qsort(took, requests, sizeof *took, ascending);
	sample(took[requests * 99 / 100] / 1e3, sum);
	sample(100 * alone / beside, sum);
	sample(beside / 1e3, sum);
	free(took);
}

int main(int argc, char **argv) {
	if (argc != 5) fail("usage: cuda_priority CUBIN SAMPLES full|short REQUESTS");
	short_backlog = !strcmp(argv[3], "short");
	start_sharing(argv[1], CU_CTX_SCHED_SPIN);
	occupy = function("occupy"), read_count = function("read_count");
	finished = allocate(sizeof(unsigned)), copied = allocate(sizeof(unsigned));

	int units, lowest, highest;
	CU(cuDeviceGetAttribute(&units, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device));
	quarter_blocks = units * THREADS_PER_UNIT / 4 / THREADS;
	CU(cuCtxGetStreamPriorityRange(&lowest, &highest));
	client urgent = new_client(highest);
	CUstream background[BACKGROUND_STREAMS];
	for (int i = 0; i < BACKGROUND_STREAMS; i++) background[i] = new_stream(lowest);
	// Loading a kernel or growing the pool may wait for an idle device, so do both now.
	count(urgent), request(urgent, 0);

	for (long samples = atol(argv[2]); samples--;) {
		pthread_t feeders[BACKGROUND_STREAMS];
		stopping = 0;
		for (int i = 0; i < BACKGROUND_STREAMS; i++) feeders[i] = start_thread(feed, background[i]);
		measure(urgent, atoi(argv[4]));
		stopping = 1;
		for (int i = 0; i < BACKGROUND_STREAMS; i++) pthread_join(feeders[i], NULL);
		if (count(urgent) != launched) fail("not all background kernels ran");
	}
}
