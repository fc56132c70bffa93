// Counts the launch and event calls that reach the driver through watch's shim, and those
// that miss it. The driver loads this library if CUDA_INJECTION64_PATH names it.
#define _GNU_SOURCE
#include <cupti_callbacks.h>
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_IDS = 4096, MAX_FRAMES = 32 };

static const char *const counted[] = {
	"cuLaunch", "cuGraphLaunch", "cuEventCreate", "cuEventDestroy", "cuEventRecord", "cuEventQuery", "cuEventSynchronize", "cuStreamWaitEvent", NULL,
};

static struct tally { const char *_Atomic name; _Atomic long seen, missed; } tallies[MAX_IDS];

static int starts_with(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

static int is_in_shim(void *address) {
	Dl_info place;
	return dladdr(address, &place) && starts_with(basename(place.dli_fname), "libtidemark-shim");
}

static void on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
	(void)unused;
	const CUpti_CallbackData *call = data;
	if (domain != CUPTI_CB_DOMAIN_DRIVER_API || call->callbackSite != CUPTI_API_ENTER) return;
	const char *const *prefix = counted;
	while (*prefix && !starts_with(call->functionName, *prefix)) prefix++;
	if (!*prefix) return;
	if (id >= MAX_IDS) abort();

	struct tally *tally = &tallies[id];
	if (!tally->name) tally->name = strdup(call->functionName);
	void *frames[MAX_FRAMES];
	int depth = backtrace(frames, MAX_FRAMES), i = 0;
	while (i < depth && !is_in_shim(frames[i])) i++;
	if (i < depth) {
		tally->seen++;
	} else if (tally->missed++ == 0) {
		fprintf(stderr, "the first %s that missed the shim came from\n", call->functionName);
		backtrace_symbols_fd(frames, depth, fileno(stderr));
	}
}

static void print_tallies(void) {
	for (struct tally *t = tallies; t < tallies + MAX_IDS; t++)
		if (t->name) fprintf(stderr, "cupti: %s seen %ld missed %ld\n", t->name, (long)t->seen, (long)t->missed);
}

int InitializeInjection(void) {
	static CUpti_SubscriberHandle subscriber;
	if (subscriber) return 1;
	CUptiResult result = cuptiSubscribe(&subscriber, on_call, NULL);
	if (result == CUPTI_SUCCESS) result = cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API);
	if (result != CUPTI_SUCCESS) fprintf(stderr, "subscribing to CUPTI gave error %d\n", result);
	atexit(print_tallies);
	return 1;
}
