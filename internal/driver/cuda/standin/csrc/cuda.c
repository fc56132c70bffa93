// Stands in for libcuda: two devices whose streams are threads.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "kernel.h"

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NO_CONTEXT = 201, BAD_PTX = 218, BAD_HANDLE = 400, NOT_FOUND = 500, NOT_READY = 600, TRAPPED = 719 };
enum { DEVICES = 2, NO_TIMING = 2 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards streams, records and the counts
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static _Atomic int sticky, live, graph_launches;
static struct context { _Atomic int retained; } contexts[DEVICES];
static __thread struct context *stack[8];
static __thread int depth;

#define ENTER() do { if (!depth) return NO_CONTEXT; if (sticky) return sticky; } while (0)
#define OWN(object) do { ENTER(); if ((object)->context != stack[depth - 1]) return BAD_HANDLE; } while (0)

static void *make(size_t size) { live++; return calloc(1, size); }
static int unmake(void *object) { live--; free(object); return sticky; }

// For the tests.
int standinLive(void) { return live; }
int standinGraphLaunches(void) { return graph_launches; }

int cuInit(unsigned flags) { return flags ? INVALID_VALUE : 0; }
int cuDriverGetVersion(int *version) { return *version = 12040, 0; }
int cuGetErrorName(int code, const char **name) { return *name = code == TRAPPED ? "CUDA_ERROR_LAUNCH_FAILED" : "CUDA_ERROR", 0; }
int cuGetErrorString(int code, const char **text) { return *text = code == TRAPPED ? "launch failure" : "the stand-in refuses", 0; }
int cuDeviceGetCount(int *count) { return *count = DEVICES, 0; }
int cuDeviceGet(int *device, int ordinal) { return *device = ordinal, ordinal >= DEVICES; }
int cuDeviceGetName(char *name, int size, int device) { return snprintf(name, size, "stand-in %d", device), 0; }
int cuDeviceTotalMem_v2(size_t *bytes) { return *bytes = 1 << 30, 0; }

int cuDeviceGetAttribute(int *value, int attribute) {
	static const int values[] = {[2] = 1024, 1024, 64, INT32_MAX, 65535, 65535, [75] = 9, 0, [97] = SHARED_BYTES};
	if (attribute > 97) return INVALID_VALUE;
	return *value = values[attribute], 0;
}

int cuDevicePrimaryCtxRetain(struct context **c, int device) { live++; contexts[device].retained++; return *c = &contexts[device], 0; }
int cuDevicePrimaryCtxRelease_v2(int device) { live--; return contexts[device].retained-- > 0 ? 0 : NO_CONTEXT; }
int cuCtxPushCurrent_v2(struct context *c) { return c->retained ? (stack[depth++] = c, 0) : NO_CONTEXT; }
int cuCtxPopCurrent_v2(struct context **c) { return depth ? (*c = stack[--depth], 0) : NO_CONTEXT; }

int cuMemAlloc_v2(void **memory, size_t size) {
	ENTER();
	if (!size) return INVALID_VALUE;
	memset(*memory = make(size), 0xa5, size);
	return 0;
}
int cuMemFree_v2(void *memory) { return depth ? unmake(memory) : NO_CONTEXT; }
int cuMemAllocHost_v2(void **memory, size_t size) { return cuMemAlloc_v2(memory, size); }
int cuMemFreeHost(void *memory) { return cuMemFree_v2(memory); }

int cuMemHostRegister_v2(void *memory, size_t size, unsigned flags) {
	ENTER();
	if (((uintptr_t)memory | size) % 4096 || flags) return INVALID_VALUE;
	live++;
	return 0;
}
int cuMemHostUnregister(void) { return depth ? unmake(NULL) : NO_CONTEXT; }

// A record is one cuEventRecord. Waits bind to it, not to the event.
struct record { int references, reached; struct timespec at; };
struct event { struct context *context; unsigned flags; struct record *latest; };
struct launch { const struct kernel *kernel; struct shape shape; char values[512]; };

struct task {
	enum { LAUNCH, COPY, FILL, RECORD, WAIT, CALL } kind;
	void (*call)(void *);
	struct launch launch;
	char *to; const char *from; size_t size, width; uint32_t pattern;
	struct record *record;
	struct task *next;
};

enum { QUEUE_DEPTH = 1024 }; // a full stream blocks its caller, as a real one does

struct stream { struct context *context; struct task *first, *last; int length, closed; pthread_t thread; };

static void drop(struct record *r) {
	if (r && --r->references == 0) free(r);
}

static void perform(struct task *t) {
	if (t->kind == CALL) t->call(t->to);
	if (t->kind == COPY) memcpy(t->to, t->from, t->size);
	for (size_t i = 0; t->kind == FILL && i < t->size; i++) memcpy(t->to + i * t->width, &t->pattern, t->width);
	if (t->kind != LAUNCH) return;
	const struct kernel *k = t->launch.kernel;
	void *params[MAX_PARAMS];
	for (size_t i = 0, used = 0; i < k->param_count; used += k->param_sizes[i++]) params[i] = t->launch.values + used;
	if (k->run(&t->launch.shape, params)) sticky = TRAPPED;
}

static void *serve(void *argument) {
	struct stream *s = argument;
	pthread_mutex_lock(&lock);
	while (s->first || !s->closed) {
		struct task *t = s->first;
		if (!t || (t->kind == WAIT && !t->record->reached)) {
			pthread_cond_wait(&changed, &lock);
			continue;
		}
		pthread_mutex_unlock(&lock);
		if (!sticky) perform(t);
		pthread_mutex_lock(&lock);
		if (t->kind == RECORD) t->record->reached = 1, clock_gettime(CLOCK_MONOTONIC, &t->record->at);
		drop(t->record);
		s->first = t->next;
		if (s->length-- == QUEUE_DEPTH || t->kind == RECORD || !s->first) pthread_cond_broadcast(&changed);
		free(t);
	}
	pthread_mutex_unlock(&lock);
	return NULL;
}

static int push(struct stream *s, struct task task) {
	OWN(s);
	struct task *t = malloc(sizeof *t);
	*t = task;
	pthread_mutex_lock(&lock);
	if (t->record) t->record->references++;
	while (s->length == QUEUE_DEPTH) pthread_cond_wait(&changed, &lock);
	s->length++;
	if (!s->first) pthread_cond_broadcast(&changed);
	s->last = *(s->first ? &s->last->next : &s->first) = t;
	pthread_mutex_unlock(&lock);
	return 0;
}

int cuStreamCreate(struct stream **s, unsigned flags) {
	ENTER();
	if (flags != 1) abort(); // a blocking stream would wait for other libraries' work
	*s = make(sizeof **s);
	(*s)->context = stack[depth - 1];
	return pthread_create(&(*s)->thread, NULL, serve, *s) ? OUT_OF_MEMORY : 0;
}

int cuStreamDestroy_v2(struct stream *s) {
	pthread_mutex_lock(&lock);
	s->closed = 1;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
	pthread_join(s->thread, NULL);
	return unmake(s);
}

static int await(struct stream *s, int block) {
	OWN(s);
	pthread_mutex_lock(&lock);
	while (block && s->first) pthread_cond_wait(&changed, &lock);
	int result = sticky ? sticky : s->first ? NOT_READY : 0;
	pthread_mutex_unlock(&lock);
	return result;
}
int cuStreamSynchronize(struct stream *s) { return await(s, 1); }
int cuStreamQuery(struct stream *s) { return await(s, 0); }

int cuMemcpyDtoDAsync_v2(void *to, void *from, size_t size, struct stream *s) {
	return push(s, (struct task){.kind = COPY, .to = to, .from = from, .size = size});
}
int cuMemcpyHtoDAsync_v2(void *to, void *from, size_t size, struct stream *s) { return cuMemcpyDtoDAsync_v2(to, from, size, s); }
int cuMemcpyDtoHAsync_v2(void *to, void *from, size_t size, struct stream *s) { return cuMemcpyDtoDAsync_v2(to, from, size, s); }

static int fill(void *to, uint32_t pattern, size_t width, size_t count, struct stream *s) {
	if ((uintptr_t)to % width) return INVALID_VALUE;
	return push(s, (struct task){.kind = FILL, .to = to, .pattern = pattern, .width = width, .size = count});
}
int cuMemsetD8Async(void *to, uint8_t v, size_t count, struct stream *s) { return fill(to, v, 1, count, s); }
int cuMemsetD16Async(void *to, uint16_t v, size_t count, struct stream *s) { return fill(to, v, 2, count, s); }
int cuMemsetD32Async(void *to, uint32_t v, size_t count, struct stream *s) { return fill(to, v, 4, count, s); }

int cuEventCreate(struct event **e, unsigned flags) {
	ENTER();
	*e = make(sizeof **e);
	**e = (struct event){stack[depth - 1], flags, NULL};
	return 0;
}

static void replace(struct event *e, struct record *r) {
	pthread_mutex_lock(&lock);
	drop(e->latest);
	e->latest = r;
	pthread_mutex_unlock(&lock);
}

int cuEventDestroy_v2(struct event *e) { return replace(e, NULL), unmake(e); }

int cuEventRecord(struct event *e, struct stream *s) {
	OWN(e);
	struct record *r = calloc(1, sizeof *r);
	r->references = 1;
	replace(e, r);
	return push(s, (struct task){.kind = RECORD, .record = r});
}

int cuStreamWaitEvent(struct stream *s, struct event *e, unsigned flags) {
	if (!e->latest || flags) abort(); // CUDA would let this wait pass, and order nothing
	return push(s, (struct task){.kind = WAIT, .record = e->latest});
}

int cuEventQuery(struct event *e) {
	OWN(e);
	pthread_mutex_lock(&lock);
	int result = sticky ? sticky : e->latest && !e->latest->reached ? NOT_READY : 0;
	pthread_mutex_unlock(&lock);
	return result;
}

int cuEventSynchronize(struct event *e) {
	int result;
	while ((result = cuEventQuery(e)) == NOT_READY) sched_yield();
	return result;
}

int cuLaunchHostFunc(struct stream *s, void (*call)(void *), void *data) { return push(s, (struct task){.kind = CALL, .call = call, .to = data}); }

int cuEventElapsedTime(float *ms, struct event *start, struct event *end) {
	if (!start->latest || !end->latest || (start->flags | end->flags) & NO_TIMING) return BAD_HANDLE;
	if (cuEventQuery(start) || cuEventQuery(end)) return NOT_READY;
	struct timespec a = start->latest->at, b = end->latest->at;
	return *ms = (b.tv_sec - a.tv_sec) * 1e3 + (b.tv_nsec - a.tv_nsec) / 1e6, 0;
}

struct module { struct kernel *kernels; };

// The one piece of real PTX that is understood: that of tidemark check.
static int count(const struct shape *shape, void **params) { return **(uint32_t **)params[0] += shape->block[0], 0; }
static struct kernel counting[] = {{"count", count, 1, {sizeof(void *)}}, {0}};

int cuModuleLoadDataEx(struct module **m, const char *image, unsigned count, int *options, void **values) {
	ENTER();
	if (strstr(image, ".entry count(")) {
		*m = make(sizeof **m);
		return (*m)->kernels = counting, 0;
	}
	void *object = image[0] == '/' ? dlopen(image, RTLD_NOW) : NULL;
	if (!object) {
		if (count == 2 && options[0] == 5 && options[1] == 6) snprintf(values[0], (size_t)values[1], "line 1: syntax error");
		return BAD_PTX;
	}
	*m = make(sizeof **m);
	(*m)->kernels = dlsym(object, "kernels");
	return 0;
}
int cuModuleUnload(struct module *m) { return unmake(m); }

int cuModuleGetFunction(struct kernel **k, struct module *m, const char *name) {
	ENTER();
	for (*k = m->kernels; (*k)->name; ++*k)
		if (strcmp((*k)->name, name) == 0) return 0;
	return NOT_FOUND;
}

int cuModuleGetFunctionCount(unsigned *count, struct module *m) {
	for (*count = 0; m->kernels[*count].name;) ++*count;
	return 0;
}

int cuModuleEnumerateFunctions(struct kernel **list, unsigned count, struct module *m) {
	while (count--) list[count] = &m->kernels[count];
	return 0;
}

int cuFuncGetName(const char **name, struct kernel *k) { return *name = k->name, 0; }
int cuFuncGetAttribute(int *value, int attribute) { return *value = attribute == 0 ? 1024 : 0, 0; }
int cuFuncSetAttribute(struct kernel *k, int attribute, int value) { return !k || attribute != 8 || value > SHARED_BYTES; }

int cuFuncGetParamInfo(struct kernel *k, size_t index, size_t *offset, size_t *size) {
	if (index >= k->param_count) return INVALID_VALUE;
	return *offset = 0, *size = k->param_sizes[index], 0;
}

struct node_params { struct kernel *kernel; struct shape shape; unsigned shared; void **params, *unused[3]; };

static int capture(struct launch *l, const struct node_params *p) {
	const unsigned *block = p->shape.block;
	if (block[0] * block[1] * block[2] > 1024 || p->shared > SHARED_BYTES || p->unused[0]) return INVALID_VALUE;
	*l = (struct launch){.kernel = p->kernel, .shape = p->shape};
	for (size_t i = 0, used = 0; i < p->kernel->param_count; used += p->kernel->param_sizes[i++]) {
		if (used + p->kernel->param_sizes[i] > sizeof l->values) abort();
		memcpy(l->values + used, p->params[i], p->kernel->param_sizes[i]);
	}
	return 0;
}

int cuLaunchKernel(struct kernel *k, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared, struct stream *s, void **params, void **extra) {
	struct task t = {.kind = LAUNCH};
	int result = capture(&t.launch, &(struct node_params){k, {{gx, gy, gz}, {bx, by, bz}}, shared, params, {extra}});
	return result ? result : push(s, t);
}

// A graph runs its nodes in the order in which they were added. A node's handle is its address.
enum { MAX_NODES = 512 };
struct graph { struct graph *description; size_t count; struct launch nodes[MAX_NODES]; };

static size_t index_of(struct graph *g, struct launch *node) {
	if (node < g->nodes || node >= g->nodes + g->count) abort();
	return node - g->nodes;
}

int cuGraphCreate(struct graph **g) { return *g = make(sizeof **g), 0; }
int cuGraphDestroy(struct graph *g) { return unmake(g); }
int cuGraphExecDestroy(struct graph *g) { return unmake(g); }

int cuGraphAddKernelNode_v2(struct launch **node, struct graph *g, struct launch **after, size_t count, struct node_params *p) {
	ENTER();
	while (count--) index_of(g, after[count]);
	if (g->count == MAX_NODES) return OUT_OF_MEMORY;
	return capture(*node = &g->nodes[g->count++], p);
}

int cuGraphInstantiateWithFlags(struct graph **exec, struct graph *g) {
	ENTER();
	*exec = make(sizeof **exec);
	memcpy((*exec)->nodes, g->nodes, g->count * sizeof *g->nodes);
	(*exec)->description = g, (*exec)->count = g->count;
	return 0;
}

int cuGraphExecKernelNodeSetParams_v2(struct graph *exec, struct launch *node, struct node_params *p) {
	ENTER();
	return capture(&exec->nodes[index_of(exec->description, node)], p);
}

int cuGraphLaunch(struct graph *exec, struct stream *s) {
	int result = 0;
	graph_launches++;
	for (size_t i = 0; i < exec->count && !result; i++) result = push(s, (struct task){.kind = LAUNCH, .launch = exec->nodes[i]});
	return result;
}
