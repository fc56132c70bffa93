// Requests from clients that each have a thread and a stream. It prints microseconds. See ../request.go.
// Usage: cuda_request CUBIN SAMPLES spin|yield|sleep CLIENTS REQUESTS
#include "request.h"

typedef struct {
	client client;
	pthread_t thread;
	int first;
	unsigned sum;
} worker;

static int samples, clients, requests;
static pthread_barrier_t barrier; // all threads meet before and after a sample

static void *work(void *argument) {
	worker *w = argument;
	CU(cuCtxSetCurrent(context));
	for (int i = 0; i < samples; i++) {
		pthread_barrier_wait(&barrier);
		unsigned sum = 0;
		for (int id = w->first; id < requests; id += clients) sum += request(w->client, id);
		w->sum = sum;
		pthread_barrier_wait(&barrier);
	}
	return NULL;
}

static unsigned wait_flag(const char *name) {
	if (!strcmp(name, "spin")) return CU_CTX_SCHED_SPIN;
	if (!strcmp(name, "yield")) return CU_CTX_SCHED_YIELD;
	if (strcmp(name, "sleep")) fail("there is no way of waiting called %s", name);
	return CU_CTX_SCHED_BLOCKING_SYNC;
}

int main(int argc, char **argv) {
	if (argc != 6) fail("usage: cuda_request CUBIN SAMPLES spin|yield|sleep CLIENTS REQUESTS");
	samples = atoi(argv[2]), clients = atoi(argv[4]), requests = atoi(argv[5]);
	start_sharing(argv[1], wait_flag(argv[3]));
	pthread_barrier_init(&barrier, NULL, clients + 1);
	worker *workers = calloc(clients, sizeof *workers);
	for (int i = 0; i < clients; i++) {
		workers[i].client = new_client(0), workers[i].first = i;
		workers[i].thread = start_thread(work, &workers[i]);
	}

	for (int i = 0; i < samples; i++) {
		double began = now();
		pthread_barrier_wait(&barrier);
		pthread_barrier_wait(&barrier);
		double took = now() - began;
		unsigned sum = 0;
		for (int j = 0; j < clients; j++) sum += workers[j].sum;
		sample(took / requests / 1e3, sum);
	}
	for (int i = 0; i < clients; i++) pthread_join(workers[i].thread, NULL);
}
