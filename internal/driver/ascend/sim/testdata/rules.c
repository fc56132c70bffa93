// Small programs that meet AscendCL's rules for events. Each prints what happened.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "acl.h"

// Not every profile has this one.
#pragma weak aclrtCreateEventExWithFlag

#define OK(call) do { int code = (call); if (code) printf("%s: %d\n", #call, code), exit(1); } while (0)

static aclrtStream a, b, c;

static aclrtEvent new_default(void) {
	aclrtEvent e;
	OK(aclrtCreateEvent(&e));
	return e;
}

// exhaust records new events, which it never destroys, and does to each what Huawei advises if asked.
static void exhaust(int reset, int ex) {
	int code = 0, count = 0;
	for (; count < 3000; count++) {
		aclrtEvent e;
		OK(ex ? aclrtCreateEventExWithFlag(&e, ACL_EVENT_SYNC) : aclrtCreateEvent(&e));
		if ((code = aclrtRecordEvent(e, a))) break;
		OK(aclrtStreamWaitEvent(b, e));
		if (reset) OK(aclrtResetEvent(e, b));
		if (count % 100 == 0) OK(aclrtSynchronizeStream(b));
	}
	printf("%d after %d records\n", code, count);
}

// One waiter resets the event before the other's wait has run.
static void second_waiter(void) {
	aclrtEvent e = new_default();
	OK(aclsimStall(a, -1));
	OK(aclrtRecordEvent(e, a));
	OK(aclrtStreamWaitEvent(b, e));
	aclrtEvent was_reset = new_default();
	OK(aclrtResetEvent(e, b));
	OK(aclrtRecordEvent(was_reset, b));
	OK(aclrtStreamWaitEvent(c, was_reset)); // makes sure that the second waiter is late
	OK(aclrtStreamWaitEvent(c, e));
	aclsimResume();
	OK(aclrtSynchronizeStream(b));
	printf("the second waiter: %d\n", aclrtSynchronizeStreamWithTimeout(c, 200));
}

static void early_pass(void) {
	aclrtEvent e;
	OK(aclrtCreateEventWithFlag(&e, ACL_EVENT_SYNC));
	OK(aclrtRecordEvent(e, a));
	OK(aclrtSynchronizeEvent(e));
	OK(aclsimStall(a, -1));
	OK(aclrtRecordEvent(e, a));
	OK(aclrtStreamWaitEvent(b, e));
	printf("passed before the record: %d\n", aclrtSynchronizeStream(b) == 0);
}

static void *without_context(void *e) {
	printf("%d", aclrtRecordEvent(e, a));
	aclrtContext other;
	OK(aclrtCreateContext(&other, 0));
	printf(" %d\n", aclrtRecordEvent(e, a));
	return NULL;
}

static void kinds(void) {
	aclrtEvent ex, marker;
	OK(aclrtCreateEventExWithFlag(&ex, ACL_EVENT_SYNC));
	OK(aclrtCreateEventWithFlag(&marker, ACL_EVENT_CAPTURE_STREAM_PROGRESS));
	printf("%d %d %d %d\n", aclrtStreamWaitEvent(a, new_default()), aclrtStreamWaitEvent(a, ex), aclrtStreamWaitEvent(a, marker), aclrtResetEvent(ex, a));
}

int main(int argc, char **argv) {
	if (argc != 2) return 2;
	OK(aclInit(NULL));
	OK(aclrtSetDevice(0));
	OK(aclrtCreateStream(&a) | aclrtCreateStream(&b) | aclrtCreateStream(&c));
#define IS(name) (strcmp(argv[1], name) == 0)
	if (IS("leak") || IS("reset") || IS("ex")) exhaust(IS("reset"), IS("ex"));
	if (IS("second-waiter")) second_waiter();
	if (IS("early-pass")) early_pass();
	if (IS("kinds")) kinds();
	if (IS("threads")) {
		pthread_t thread;
		OK(pthread_create(&thread, NULL, without_context, new_default()) | pthread_join(thread, NULL));
	}
	if (IS("destroyed")) {
		aclrtEvent e = new_default();
		OK(aclrtDestroyEvent(e));
		aclrtRecordEvent(e, a);
	}
}
