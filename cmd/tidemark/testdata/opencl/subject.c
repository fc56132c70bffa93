// Ordinary OpenCL programs, healthy and not, for watch to run.
// Usage: subject SCENARIO [COUNT]. Each prints how many kernels took effect.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OK(call) do { cl_int code = (call); if (code) fprintf(stderr, "%s: %d\n", #call, code), exit(3); } while (0)
#define SCENARIO __attribute__((noinline)) static void

static cl_context context;
static cl_device_id device;
static cl_command_queue queues[2];
static cl_kernel kernel;
static cl_mem counter;
static const size_t one = 1;
static int count;
static sem_t called;

#define LAUNCH(queue, after, event) OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, (after) ? 1 : 0, (after) ? &(after) : NULL, event))
static cl_event none;

static void rest(int milliseconds) { nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL); }

static void set_up(void) {
	cl_platform_id platforms[16];
	cl_uint found;
	const char *source = "__kernel void tick(__global int *n) { atomic_inc(n); }";
	OK(clGetPlatformIDs(16, platforms, &found));
	for (cl_uint i = 0; i < found && !device; i++) clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU, 1, &device, NULL);
	if (!device) OK(clGetDeviceIDs(platforms[0], CL_DEVICE_TYPE_ALL, 1, &device, NULL));
	context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	for (int i = 0; i < 2; i++) queues[i] = clCreateCommandQueue(context, device, 0, NULL);
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	OK(clBuildProgram(program, 1, &device, "", NULL, NULL));
	kernel = clCreateKernel(program, "tick", NULL);
	counter = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof(int), &(int){0}, NULL);
	OK(clSetKernelArg(kernel, 0, sizeof counter, &counter));
	sem_init(&called, 0, 0);
}

static void chain_from(cl_event last, int queue_count, cl_event gate) {
	for (int i = 0; i < count; i++) {
		cl_event next;
		LAUNCH(queues[i % queue_count], last, &next); // site: chain_from
		if (queue_count > 1) OK(clFlush(queues[i % queue_count]));
		if (last && last != gate) OK(clReleaseEvent(last));
		last = next;
	}
	if (gate) OK(clSetUserEventStatus(gate, CL_COMPLETE) || clReleaseEvent(gate));
	OK(clFlush(queues[0]));
	OK(clWaitForEvents(1, &last));
	OK(clReleaseEvent(last));
	usleep(300000); // a driver may free the chain on a thread of its own
}

SCENARIO chain(void) { chain_from(NULL, 1, NULL); }
SCENARIO cross_chain(void) { chain_from(NULL, 2, NULL); }

SCENARIO gated_chain(void) {
	cl_event gate = clCreateUserEvent(context, NULL);
	chain_from(gate, 1, gate);
}

SCENARIO healthy(void) {
	for (int i = 0; i < count; i++) {
		cl_event e;
		LAUNCH(queues[0], none, &e);
		if (i % 100 == 0) OK(clFinish(queues[0]));
		if (i >= 5) OK(clReleaseEvent(e)); // a handful is no leak
	}
}

// It holds many events for a while, but leaks none.
SCENARIO hoard(void) {
	cl_event *events = calloc(count, sizeof *events);
	for (int i = 0; i < count; i++) {
		LAUNCH(queues[0], none, &events[i]); // site: hoard
		if (i % 1000 == 0) OK(clFinish(queues[0]));
	}
	for (int i = 0; i < count; i++) OK(clReleaseEvent(events[i]));
	free(events);
}

// It relies on clFinish alone, which some drivers cut short after a flush.
SCENARIO finish(void) {
	cl_event last;
	for (int i = 0; i < count; i++) LAUNCH(queues[0], none, i == count - 1 ? &last : NULL);
	cl_int status;
	OK(clGetEventInfo(last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
	OK(clFinish(queues[0]));
	OK(clGetEventInfo(last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
	OK(status);
}

SCENARIO leak_in_library(void) {
	void (*scale)(cl_command_queue, cl_kernel) = (void (*)(cl_command_queue, cl_kernel))dlsym(dlopen(getenv("SUBJECT_LIBRARY"), RTLD_NOW), "blas_scale");
	for (int i = 0; i < count; i++) scale(queues[0], kernel);
}

static void *leak_some(void *unused) {
	cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
	cl_event e;
	for (int i = 0; i < count; i++) LAUNCH(queue, none, &e); // site: leak_some
	OK(clFinish(queue) || clReleaseCommandQueue(queue));
	return unused;
}

SCENARIO leak_in_threads(void) {
	pthread_t threads[4];
	for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, leak_some, NULL);
	for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

SCENARIO leak_then_kill(void) {
	leak_some(NULL);
	kill(getpid(), SIGKILL);
}

static void CL_CALLBACK on_done(cl_event e, cl_int status, void *more) {
	cl_ulong ended;
	clGetEventProfilingInfo(e, CL_PROFILING_COMMAND_END, sizeof ended, &ended, NULL); // legal, though the program has released it
	for (int i = 1; more && i < count; i++) LAUNCH(queues[0], none, NULL);
	if (status == CL_COMPLETE) sem_post(&called);
}

static void sleep_on_callback(void *more) {
	cl_event e;
	LAUNCH(queues[0], none, &e);
	OK(clSetEventCallback(e, CL_COMPLETE, on_done, more)); // site: sleep_on_callback
	OK(clReleaseEvent(e));
	while (sem_wait(&called)) {}
}

SCENARIO callback(void) { sleep_on_callback(NULL); }
SCENARIO queue_in_callback(void) { sleep_on_callback(&count); }

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static cl_event later;

static void CL_CALLBACK look_ahead(cl_event e, cl_int status, void *unused) {
	(void)e, (void)unused;
	pthread_mutex_lock(&lock);
	OK(clGetEventInfo(later, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
	pthread_mutex_unlock(&lock);
}

// The callback needs a lock that the queueing thread holds, and then polls while that thread waits.
SCENARIO locked_callback(void) {
	cl_event last;
	pthread_mutex_lock(&lock);
	LAUNCH(queues[0], none, &last);
	OK(clSetEventCallback(last, CL_COMPLETE, look_ahead, NULL) || clFlush(queues[0]));
	usleep(200000); // by now the callback waits for the lock
	for (int i = 2; i < count; i++, last = later) {
		LAUNCH(queues[i % 2], last, &later);
		OK(clFlush(queues[i % 2]) || clReleaseEvent(last));
	}
	LAUNCH(queues[0], last, &later);
	pthread_mutex_unlock(&lock);
}

// As the C++ bindings do, it takes and drops a reference to the queue at every launch.
SCENARIO copy_queue(void) {
	cl_event gate = clCreateUserEvent(context, NULL);
	for (int i = 0; i < count; i++) {
		OK(clRetainCommandQueue(queues[0]));
		LAUNCH(queues[0], *(i ? &none : &gate), NULL);
		OK(clReleaseCommandQueue(queues[0]));
	}
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

SCENARIO poll(void) {
	cl_event e;
	LAUNCH(queues[0], none, &e);
	for (cl_int status = CL_QUEUED; status > CL_COMPLETE;) OK(clGetEventInfo(e, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL)); // site: poll
}

SCENARIO wait_unflushed(void) {
	cl_event e;
	LAUNCH(queues[0], none, &e);
	LAUNCH(queues[1], e, NULL);
	OK(clFinish(queues[1])); // site: wait_unflushed
}

SCENARIO forget_user_event(void) {
	cl_event gate = clCreateUserEvent(context, NULL), e; // site: forget_user_event
	LAUNCH(queues[0], gate, &e);
	LAUNCH(queues[1], e, NULL);
	OK(clFlush(queues[0]) || clFinish(queues[1]));
}

// The driver must still get to refuse a bad wait list.
SCENARIO foreign_event(void) {
	cl_event e = clCreateUserEvent(clCreateContext(NULL, 1, &device, NULL, NULL, NULL), NULL);
	OK(clSetUserEventStatus(e, CL_COMPLETE));
	printf("%d ", clEnqueueNDRangeKernel(queues[0], kernel, 1, NULL, &one, NULL, 1, &e, NULL));
}

SCENARIO failed_gate(void) {
	cl_event gate = clCreateUserEvent(context, NULL), first, second;
	LAUNCH(queues[0], gate, &first);
	LAUNCH(queues[0], first, &second);
	OK(clFlush(queues[0]) || clSetUserEventStatus(gate, -5));
	clWaitForEvents(1, &second);
	cl_int status;
	OK(clGetEventInfo(second, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
	printf("%s\n", status < 0 ? "failed" : "ran");
	exit(0);
}

// PoCL aborts if a command fails whose event nobody holds, so watch must add none here.
SCENARIO cancel(void) {
	cl_event gate = clCreateUserEvent(context, NULL), fill, last;
	OK(clEnqueueFillBuffer(queues[0], counter, &count, sizeof count, 0, sizeof count, 1, &gate, &fill));
	LAUNCH(queues[0], none, &last);
	OK(clSetUserEventStatus(gate, -1));
	printf("%d\n", clWaitForEvents(1, &last));
	exit(0);
}

// The kernel never runs, and PoCL calls no callback for it. The program then rests for count milliseconds.
SCENARIO cancel_then_rest(void) {
	cl_event gate = clCreateUserEvent(context, NULL), e;
	LAUNCH(queues[1], gate, &e);
	OK(clFlush(queues[1]) || clSetUserEventStatus(gate, -1));
	OK(clWaitForEvents(1, &e) != CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
	rest(count);
}

// The gate keeps the event alive inside the driver, so the misuse does no harm here.
SCENARIO use_after_release(void) {
	cl_event gate = clCreateUserEvent(context, NULL), e;
	LAUNCH(queues[0], gate, &e);
	OK(clReleaseEvent(e));
	LAUNCH(queues[0], e, NULL); // site: use_after_release
	OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

// Work that does not end.

// The device must share the host's memory, as PoCL does, to see this change.
static _Alignas(4096) volatile int may_end[1024];

// The kernel ends once may_end is set, or after so many rounds if that is not zero.
static cl_kernel new_spin(cl_uint rounds) {
	const char *source = "__kernel void spin(volatile __global int *may_end, uint rounds) { for (uint i = 0; !*may_end && (!rounds || i < rounds); i++) {} }";
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	OK(clBuildProgram(program, 1, &device, "", NULL, NULL));
	cl_kernel spin = clCreateKernel(program, "spin", NULL);
	cl_mem flag = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof may_end, (void *)may_end, NULL);
	OK(clSetKernelArg(spin, 0, sizeof flag, &flag) || clSetKernelArg(spin, 1, sizeof rounds, &rounds));
	return spin;
}

// The kernel that is to blame is neither the first nor the last.
SCENARIO queue_endless(cl_event *last) {
	cl_kernel spin = new_spin(0);
	LAUNCH(queues[0], none, NULL);
	OK(clEnqueueNDRangeKernel(queues[0], spin, 1, NULL, &one, NULL, 0, NULL, NULL)); // site: queue_endless
	LAUNCH(queues[0], none, last);
	OK(clFlush(queues[0]));
}

SCENARIO wait_for_event(void) {
	cl_event last;
	queue_endless(&last);
	OK(clWaitForEvents(1, &last)); // site: wait_for_event
}

SCENARIO wait_for_queue(void) {
	queue_endless(NULL);
	OK(clFinish(queues[0])); // site: wait_for_queue
}

SCENARIO wait_for_read(void) {
	int ticks;
	queue_endless(NULL);
	OK(clEnqueueReadBuffer(queues[0], counter, CL_TRUE, 0, sizeof ticks, &ticks, 0, NULL, NULL)); // site: wait_for_read
}

SCENARIO wait_for_other_queue(void) {
	cl_event last;
	queue_endless(&last);
	LAUNCH(queues[1], last, NULL);
	OK(clFinish(queues[1])); // site: wait_for_other_queue
}

static void *end_with_input(void *unused) {
	while (getchar() != EOF) {}
	*may_end = 1;
	return unused;
}

// The wait lasts until standard input is closed.
SCENARIO long_wait(void) {
	pthread_t thread;
	OK(pthread_create(&thread, NULL, end_with_input, NULL));
	wait_for_queue();
}

// Work that goes on. These say so after count milliseconds, and go on until they are killed.

static void *say_busy(void *unused) {
	rest(count);
	fputs("the program is still busy\n", stderr);
	return unused;
}

static void keep_busy(int launches_a_wait) {
	pthread_t thread;
	cl_kernel spin = new_spin(20000000); // some milliseconds
	OK(pthread_create(&thread, NULL, say_busy, NULL));
	for (;;) {
		for (int i = 0; i < launches_a_wait; i++) OK(clEnqueueNDRangeKernel(queues[0], spin, 1, NULL, &one, NULL, 0, NULL, NULL));
		OK(clFinish(queues[0]));
	}
}

SCENARIO many_short_waits(void) { keep_busy(1); }
SCENARIO one_wait_for_many(void) { keep_busy(1000); }

// Callbacks that do not return, or call what they must not.

// The callback is registered before its event can end, so it runs on a thread of the driver's.
SCENARIO call_back(void (CL_CALLBACK *function)(cl_event, cl_int, void *), void *data) {
	cl_event gate = clCreateUserEvent(context, NULL), e;
	LAUNCH(queues[0], gate, &e);
	OK(clSetEventCallback(e, CL_COMPLETE, function, data)); // site: call_back
	OK(clSetUserEventStatus(gate, CL_COMPLETE) || clFlush(queues[0]) || clReleaseEvent(gate) || clReleaseEvent(e));
}

static void CL_CALLBACK open_gate_under_lock(cl_event e, cl_int status, void *gate) {
	(void)e;
	pthread_mutex_lock(&lock);
	OK(clSetUserEventStatus(gate, status));
	pthread_mutex_unlock(&lock);
}

// The unset user event and the wait both follow from the callback.
SCENARIO deadlock_in_callback(void) {
	cl_event gate = clCreateUserEvent(context, NULL);
	pthread_mutex_lock(&lock);
	call_back(open_gate_under_lock, gate);
	LAUNCH(queues[1], gate, NULL);
	OK(clFinish(queues[1]));
}

static void CL_CALLBACK finish_in_callback(cl_event e, cl_int status, void *queue) {
	(void)e, (void)status;
	if (queue == queues[0]) LAUNCH(queue, none, NULL);
	OK(clFinish(queue)); // site: finish_in_callback
	sem_post(&called);
}

SCENARIO finish_idle_queue(void) {
	call_back(finish_in_callback, queues[1]);
	while (sem_wait(&called)) {}
}

SCENARIO finish_own_queue(void) {
	call_back(finish_in_callback, queues[0]);
	while (sem_wait(&called)) {}
}

// Objects that pile up.

static void tick_with(cl_command_queue queue, cl_kernel tick) {
	OK(clSetKernelArg(tick, 0, sizeof counter, &counter));
	OK(clEnqueueNDRangeKernel(queue, tick, 1, NULL, &one, NULL, 0, NULL, NULL) || clFinish(queue));
}

SCENARIO make_kernels(int releases) {
	cl_program program;
	OK(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
	for (int i = 0; i < count; i++) {
		cl_kernel tick = clCreateKernel(program, "tick", NULL); // site: make_kernels
		tick_with(queues[0], tick);
		if (releases) OK(clReleaseKernel(tick));
	}
}

SCENARIO make_queues(int releases) {
	for (int i = 0; i < count; i++) {
		cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL); // site: make_queues
		tick_with(queue, kernel);
		if (releases) OK(clReleaseCommandQueue(queue));
	}
}

// An event that a job forgets keeps the job's queue and context alive.
SCENARIO run_jobs(int releases) {
	for (int i = 0; i < count; i++) {
		cl_context own = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
		cl_command_queue queue = clCreateCommandQueue(own, device, 0, NULL);
		cl_mem cell = clCreateBuffer(own, CL_MEM_READ_WRITE, sizeof i, NULL, NULL);
		cl_event filled;
		OK(clEnqueueFillBuffer(queue, cell, &i, sizeof i, 0, sizeof i, 0, NULL, &filled)); // site: run_jobs
		OK(clFinish(queue));
		if (releases) OK(clReleaseEvent(filled));
		OK(clReleaseMemObject(cell) || clReleaseCommandQueue(queue) || clReleaseContext(own));
		tick_with(queues[0], kernel);
	}
}

int main(int argc, char **argv) {
	if (argc > 1 && strcmp(argv[1], "fork") == 0) {
		int status;
		if (fork()) return wait(&status) < 0 || status;
		argc--, argv++;
	}
	if (argc < 2) return 2;
	count = argc > 2 ? atoi(argv[2]) : 1;
	set_up();
#define RUN(name) if (strcmp(argv[1], #name) == 0) name();
	RUN(chain) RUN(cross_chain) RUN(gated_chain) RUN(healthy) RUN(hoard) RUN(finish) RUN(leak_in_library) RUN(leak_in_threads) RUN(leak_then_kill)
	RUN(callback) RUN(queue_in_callback) RUN(poll) RUN(wait_unflushed) RUN(forget_user_event) RUN(foreign_event)
	RUN(failed_gate) RUN(cancel) RUN(cancel_then_rest) RUN(locked_callback) RUN(copy_queue) RUN(use_after_release)
	RUN(wait_for_event) RUN(wait_for_queue) RUN(wait_for_read) RUN(wait_for_other_queue) RUN(long_wait) RUN(many_short_waits) RUN(one_wait_for_many)
	RUN(deadlock_in_callback) RUN(finish_idle_queue) RUN(finish_own_queue)
#define RUN_BOTH_WAYS(name) if (strcmp(argv[1], #name) == 0) name(0); else if (strcmp(argv[1], #name "_and_release") == 0) name(1);
	RUN_BOTH_WAYS(make_kernels) RUN_BOTH_WAYS(make_queues) RUN_BOTH_WAYS(run_jobs)

	int *ticks = clEnqueueMapBuffer(queues[0], counter, CL_TRUE, CL_MAP_READ, 0, sizeof *ticks, 0, NULL, NULL, NULL), peak = 0;
	printf("%d\n", *ticks);
	FILE *status = fopen("/proc/self/status", "r");
	for (char line[256]; fgets(line, sizeof line, status);) sscanf(line, "VmHWM: %d", &peak);
	fprintf(stderr, "peak %d kB\n", peak);
}
