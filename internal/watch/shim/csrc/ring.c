// The writing end of the ring, which all threads and child processes share.
#include "shim.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

enum { SLOTS = 1 << 15, MAX_PAYLOAD = 4096, MAX_FRAMES = 8, SITES = 1024, RESAMPLE = 4099 };
static const uint64_t PATIENCE = 1000000000;

struct ring {
	uint32_t protocol, flags;
	_Atomic uint32_t mismatched;
	_Atomic uint64_t dropped;
	_Alignas(64) _Atomic uint64_t head;
	_Alignas(64) _Atomic uint64_t tail;
	_Alignas(64) struct record slots[SLOTS];
};

bool guarding, tracing;
_Atomic unsigned generation = 1;

static struct ring *ring;
static pthread_once_t attached = PTHREAD_ONCE_INIT, greeting = PTHREAD_ONCE_INIT;
static uint32_t process;
static _Atomic uint64_t stuck_at = UINT64_MAX; // the tail of a watcher that has stopped reading
static THREAD_LOCAL uint32_t thread;
static _Atomic word known_sites[SITES];
static THREAD_LOCAL unsigned calls;

uint64_t now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000ull + t.tv_nsec;
}

void pause_for(long microseconds) {
	int saved = errno;
	nanosleep(&(struct timespec){0, microseconds * 1000}, NULL);
	errno = saved;
}

static void forked(void) {
	process = getpid(), thread = 0, greeting = (pthread_once_t)PTHREAD_ONCE_INIT;
	generation++;
	memset(known_sites, 0, sizeof known_sites);
}

static void attach(void) {
	const char *path = getenv("TIDEMARK_WATCH_RING");
	int saved = errno, file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
	struct ring *r = file < 0 ? MAP_FAILED : mmap(NULL, sizeof *r, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (file >= 0) close(file);
	errno = saved;
	if (r == MAP_FAILED) return;
	if (r->protocol != PROTOCOL) {
		r->mismatched = 1;
		return;
	}
	guarding = r->flags & GUARDING, tracing = r->flags & TRACING, process = getpid(), ring = r;
	pthread_atfork(NULL, NULL, forked);
}

__attribute__((constructor)) static void start(void) { pthread_once(&attached, attach); }

// await_tail waits for the watcher to read up to position, unless it has stopped.
static bool await_tail(uint64_t position) {
	for (uint64_t tail, seen = UINT64_MAX, since = 0; (tail = ring->tail) < position; pause_for(100)) {
		if (tail == stuck_at) return false;
		if (tail != seen) seen = tail, since = now();
		if (now() - since > PATIENCE) stuck_at = tail;
	}
	return true;
}

void catch_up(void) {
	if (ring) await_tail(ring->head);
}

static void put(struct record r, const char *payload, size_t size) {
	if (size > MAX_PAYLOAD) size = MAX_PAYLOAD;
	uint64_t slots = 1 + (size + sizeof r - 1) / sizeof r, at = ring->head;
	do {
		if (at + slots > SLOTS && !await_tail(at + slots - SLOTS)) {
			ring->dropped++;
			return;
		}
	} while (!atomic_compare_exchange_weak(&ring->head, &at, at + slots));

	for (size_t done = 0; done < size; done += sizeof r)
		memcpy(&ring->slots[(at + 1 + done / sizeof r) % SLOTS], payload + done, size - done < sizeof r ? size - done : sizeof r);
	if (!thread) thread = syscall(SYS_gettid);
	r.sequence = 0, r.time = now(), r.process = process, r.thread = thread, r.payload = size;
	ring->slots[at % SLOTS] = r;
	__atomic_store_n(&ring->slots[at % SLOTS].sequence, at + 1, __ATOMIC_RELEASE);
}

struct stack {
	word site;
	int count;
	struct { uint64_t module, offset; } frames[MAX_FRAMES];
};

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *data) {
	struct stack *s = data;
	word address = _Unwind_GetIP(context);
	struct link_map *module;
	Dl_info info;
	if (!s->count && address != s->site) return _URC_NO_REASON;
	if (!dladdr1((void *)address, &info, (void **)&module, RTLD_DL_LINKMAP)) return _URC_END_OF_STACK;

	char path[1024] = "";
	if (!*module->l_name && readlink("/proc/self/exe", path, sizeof path - 1) < 0) return _URC_END_OF_STACK;
	emit_text((word)module, *path ? path : module->l_name);
	s->frames[s->count].module = (word)module, s->frames[s->count].offset = address - module->l_addr;
	return ++s->count == MAX_FRAMES ? _URC_END_OF_STACK : _URC_NO_REASON;
}

static bool is_new(word site) {
	size_t slot = (site * 0x9e3779b97f4a7c15 >> 32) % SITES;
	for (int probes = 0; probes < 8 && known_sites[slot] && known_sites[slot] != site; probes++) slot = (slot + 1) % SITES;
	return known_sites[slot] != site && atomic_exchange(&known_sites[slot], site) != site;
}

static void greet(void) { put((struct record){.type = HELLO}, NULL, 0); }

void emit_with(struct record r, const void *payload, size_t size) {
	start(); // another library's constructor may call before ours has run
	if (!ring) return;
	pthread_once(&greeting, greet);
	// Unwinding is slow. Doing it again now and then finds the busiest caller of a wrapper.
	if (r.site && (is_new(r.site) || ++calls % RESAMPLE == 0)) {
		int saved = errno;
		struct stack s = {.site = r.site};
		_Unwind_Backtrace(add_frame, &s);
		put((struct record){.type = STACK, .site = r.site}, (const char *)s.frames, s.count * sizeof *s.frames);
		errno = saved;
	}
	put(r, payload, size);
}

void emit_text(word key, const char *text) { emit_with((struct record){.type = TEXT, .other = key}, text, strlen(text)); }

void *find_real(const char *name, word caller) {
	void *function = dlsym(RTLD_NEXT, name);
	// A plug-in, such as a Python module, has its libraries outside the global scope, under any name.
	Dl_info info;
	void *plug_in = !function && dladdr((void *)caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
	if (plug_in) function = dlsym(plug_in, name);
	dlerror();
	return function;
}
