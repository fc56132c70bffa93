// Ordinary AscendCL programs for watch to run. Usage: subject SCENARIO
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "acl.h"

#define OK(call) do { int code = (call); if (code) fprintf(stderr, "the program fails with %d\n", code), exit(3); } while (0)
#define SCENARIO __attribute__((noinline)) static void

static aclrtStream a, b, c;

static aclrtEvent new_event(void) {
	aclrtEvent e;
	OK(aclrtCreateEvent(&e));
	return e;
}

SCENARIO leak(void) {
	for (int i = 0; i < 5000; i++) {
		aclrtEvent e = new_event();
		OK(aclrtRecordEvent(e, a)); // site: leak
		OK(aclrtStreamWaitEvent(b, e));
	}
}

static void edges(int count) {
	for (int i = 0; i < count; i++) {
		aclrtEvent e = new_event();
		OK(aclrtRecordEvent(e, a));
		OK(aclrtStreamWaitEvent(b, e));
		OK(aclrtDestroyEvent(e));
	}
	OK(aclrtSynchronizeStream(b));
}

// It leaks nothing, but runs too far ahead of a slow kernel.
SCENARIO run_ahead(void) {
	OK(aclsimStall(a, 1500));
	edges(1500);
}

SCENARIO healthy(void) {
	for (int i = 0; i < 50; i++) edges(100);

	// The resetting stream first waits for the other waiter.
	aclrtEvent e = new_event(), passed = new_event();
	OK(aclrtRecordEvent(e, a) || aclrtStreamWaitEvent(b, e) || aclrtStreamWaitEvent(c, e));
	OK(aclrtRecordEvent(passed, c) || aclrtStreamWaitEvent(b, passed) || aclrtResetEvent(e, b));
	OK(aclrtSynchronizeStream(b));
}

SCENARIO unsafe_reset(void) {
	aclrtEvent e = new_event();
	OK(aclrtRecordEvent(e, a) || aclrtStreamWaitEvent(b, e) || aclrtStreamWaitEvent(c, e));
	OK(aclrtResetEvent(e, b)); // site: unsafe_reset
}

static void *record_elsewhere(void *e) {
	return aclrtRecordEvent(e, a) ? NULL : e; // site: record_elsewhere
}

SCENARIO wrong_thread(void) {
	pthread_t thread;
	OK(pthread_create(&thread, NULL, record_elsewhere, new_event()) || pthread_join(thread, NULL));
}

int main(int argc, char **argv) {
	if (argc != 2) return 2;
	OK(aclInit(NULL));
	OK(aclrtSetDevice(0));
	OK(aclrtCreateStream(&a) | aclrtCreateStream(&b) | aclrtCreateStream(&c));
#define RUN(name) if (strcmp(argv[1], #name) == 0) name();
	RUN(leak) RUN(run_ahead) RUN(healthy) RUN(unsafe_reset) RUN(wrong_thread)
}
