// AscendCL programs that never end. Usage: subject SCENARIO BINARY
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "acl.h"

#define OK(call) do { int code = (call); if (code) fprintf(stderr, "%s: %d\n", #call, code), exit(3); } while (0)
#define SCENARIO __attribute__((noinline)) static void

static aclrtStream a, b;
static struct function *bump;

static void load(const char *path) {
	static char binary[4096];
	struct program *program;
	FILE *file = fopen(path, "r");
	OK(!file || aclrtBinaryLoadFromData(binary, fread(binary, 1, sizeof binary, file), NULL, &program));
	OK(aclrtBinaryGetFunction(program, "bump", &bump));
}

// Watch cannot see the simulator's stall, so to it the kernel never ends.
SCENARIO queue_endless(void) {
	struct { void *x; uint32_t k; } args = {0};
	OK(aclrtMalloc(&args.x, sizeof(uint32_t), 0) || aclsimStall(a, -1));
	OK(aclrtLaunchKernelWithHostArgs(bump, 1, a, NULL, &args, sizeof args, NULL, 0)); // site: queue_endless
}

SCENARIO wait_for_stream(void) {
	queue_endless();
	OK(aclrtSynchronizeStream(a)); // site: wait_for_stream
}

SCENARIO wait_for_other_stream(void) {
	aclrtEvent e;
	queue_endless();
	OK(aclrtCreateEvent(&e) || aclrtRecordEvent(e, a) || aclrtStreamWaitEvent(b, e));
	OK(aclrtSynchronizeStream(b)); // site: wait_for_other_stream
}

SCENARIO poll_stream(void) {
	queue_endless();
	for (int busy = 1; busy; usleep(1000)) OK(aclrtStreamQuery(a, &busy)); // site: poll_stream
}

SCENARIO poll_event(void) {
	aclrtEvent e;
	queue_endless();
	OK(aclrtCreateEvent(&e) || aclrtRecordEvent(e, a));
	for (int complete = 0; !complete; usleep(1000)) OK(aclrtQueryEventStatus(e, &complete)); // site: poll_event
}

static void take_lock(void *lock) { pthread_mutex_lock(lock); }

SCENARIO deadlock_in_callback(void) {
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	pthread_mutex_lock(&lock);
	OK(aclrtLaunchHostFunc(a, take_lock, &lock)); // site: deadlock_in_callback
	OK(aclrtSynchronizeStream(a));
}

int main(int argc, char **argv) {
	if (argc != 3) return 2;
	OK(aclInit(NULL) || aclrtSetDevice(0) || aclrtCreateStream(&a) || aclrtCreateStream(&b));
	load(argv[2]);
#define RUN(name) if (strcmp(argv[1], #name) == 0) name();
	RUN(wait_for_stream) RUN(wait_for_other_stream) RUN(poll_stream) RUN(poll_event) RUN(deadlock_in_callback)
}
