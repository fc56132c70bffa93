// What the CUDA peers share: one way to describe work, which is then either
// sent to streams with reused events or built into a graph.
#pragma once
#include <cuda.h>
#include <string.h>

#include "peer.h"

#define CU(call) do { CUresult result = (call); if (result) fail("%s: error %d", #call, result); } while (0)

enum { LANES = 4, MAX_NODES = 4096 };

static CUmodule module;
static CUstream streams[LANES];
static CUevent events[LANES];

// While one_stream is set, all lanes are the first stream, whose order makes events needless.
static int one_stream;

// While dependent is set, each kernel may start before those that it follows have ended. It must then have wait.cuh's wait.
static int dependent;

// While graph is set, launches become its nodes.
static CUgraph graph;
static CUgraphNode last_node[LANES], signalled[LANES], awaited[LANES][LANES];

static inline void start(const char *cubin) {
	CUdevice device;
	CUcontext context;
	CU(cuInit(0));
	CU(cuDeviceGet(&device, 0));
	CU(cuDevicePrimaryCtxRetain(&context, device));
	CU(cuCtxSetCurrent(context));
	CU(cuModuleLoad(&module, cubin));
	for (int i = 0; i < LANES; i++) {
		CU(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));
		CU(cuEventCreate(&events[i], CU_EVENT_DISABLE_TIMING));
	}
}

static inline CUfunction function(const char *name) {
	CUfunction f;
	CU(cuModuleGetFunction(&f, module, name));
	return f;
}

static inline CUdeviceptr allocate(size_t bytes) {
	CUdeviceptr memory;
	CU(cuMemAlloc(&memory, bytes));
	CU(cuMemsetD8(memory, 0, bytes));
	CU(cuCtxSynchronize());
	return memory;
}

static inline unsigned word_at(CUdeviceptr address) {
	unsigned word;
	CU(cuMemcpyDtoH(&word, address, sizeof word));
	return word;
}

// one_block describes a launch of a single block of x by y threads.
static inline CUDA_KERNEL_NODE_PARAMS one_block(CUfunction f, int x, int y, void **params) {
	return (CUDA_KERNEL_NODE_PARAMS){.func = f, .gridDimX = 1, .gridDimY = 1, .gridDimZ = 1,
		.blockDimX = x, .blockDimY = y, .blockDimZ = 1, .kernelParams = params};
}

static inline CUgraphNode launch(int lane, CUDA_KERNEL_NODE_PARAMS p) {
	if (!graph && dependent) {
		CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, .value.programmaticStreamSerializationAllowed = 1};
		CUlaunchConfig config = {p.gridDimX, p.gridDimY, 1, p.blockDimX, p.blockDimY, 1, 0, streams[one_stream ? 0 : lane], &early, 1};
		CU(cuLaunchKernelEx(&config, p.func, p.kernelParams, NULL));
		return NULL;
	} else if (!graph) {
		CU(cuLaunchKernel(p.func, p.gridDimX, p.gridDimY, 1, p.blockDimX, p.blockDimY, 1, 0, streams[one_stream ? 0 : lane], p.kernelParams, NULL));
		return NULL;
	}
	CUgraphNode after[LANES];
	size_t count = 0;
	awaited[lane][lane] = last_node[lane];
	for (int i = 0; i < LANES; i++)
		if (awaited[lane][i]) after[count++] = awaited[lane][i];
	memset(awaited[lane], 0, sizeof awaited[lane]);
	CU(cuGraphAddKernelNode(&last_node[lane], graph, count && !dependent ? after : NULL, dependent ? 0 : count, &p));
	CUgraphEdgeData early = {.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC, .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
	while (dependent && count--) CU(cuGraphAddDependencies_v2(graph, &after[count], &last_node[lane], &early, 1));
	return last_node[lane];
}

static inline void signal_from(int lane) {
	if (graph) signalled[lane] = last_node[lane];
	else CU(cuEventRecord(events[lane], streams[lane]));
}

static inline void await(int lane, int from) {
	if (graph) awaited[lane][from] = signalled[from];
	else CU(cuStreamWaitEvent(streams[lane], events[from], 0));
}

// meet makes each of the first two lanes wait for the other.
static inline void meet(void) {
	if (one_stream) return;
	signal_from(0), signal_from(1);
	await(0, 1), await(1, 0);
}

// choose_mode takes "one-stream", "two-streams", or the number of steps in a graph, which "+dependent"
// may follow. It returns that number, or zero.
static inline long choose_mode(const char *mode) {
	one_stream = !strcmp(mode, "one-stream"), dependent = strstr(mode, "+dependent") != NULL;
	if (!one_stream && strcmp(mode, "two-streams") && atol(mode) < 1) fail("there is no mode %s", mode);
	return atol(mode);
}

static inline void begin_graph(void) {
	memset(last_node, 0, sizeof last_node), memset(signalled, 0, sizeof signalled), memset(awaited, 0, sizeof awaited);
	CU(cuGraphCreate(&graph, 0));
}

static inline CUgraphExec end_graph(void) {
	CUgraphExec exec;
	CU(cuGraphInstantiate(&exec, graph, 0));
	graph = NULL;
	return exec;
}
