// A library that, while it loads, waits for a thread that uses the driver. The loader's
// lock is held meanwhile, so that thread's calls must not look up a symbol.
#include <pthread.h>
#include <stdio.h>

int cuCtxGetCurrent(void **context), cuCtxSetCurrent(void *context), cuEventCreate(void **event, unsigned flags);

static void *make_event(void *context) {
	void *event;
	if (cuCtxSetCurrent(context) == 0 && cuEventCreate(&event, 0) == 0) printf("made an event, ");
	return NULL;
}

__attribute__((constructor)) static void load(void) {
	void *context;
	pthread_t thread;
	if (cuCtxGetCurrent(&context) == 0 && pthread_create(&thread, NULL, make_event, context) == 0) pthread_join(thread, NULL);
}
