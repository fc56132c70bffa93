// Device memory, page-locked host memory, copies and fills.
#include "sim.h"

#include <search.h>

enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST, DEVICE_TO_DEVICE, CAPACITY = 1 << 30 };

struct block {
	const char *start;
	size_t size;
	bool on_host;
};

static void *blocks; // a search tree, in which ranges that overlap are equal
static size_t allocated;

static int compare(const void *left, const void *right) {
	const struct block *a = left, *b = right;
	return a->start + a->size <= b->start ? -1 : b->start + b->size <= a->start;
}

static struct block *block_at(const void *address) {
	struct block **found = tfind(&(struct block){address, 1, false}, &blocks, compare);
	return found ? *found : NULL;
}

static void check_on_device(const char *address, size_t size) {
	struct block *b = block_at(address);
	if (!b || b->on_host || address + size > b->start + b->size) misuse("a range that is not in device memory");
}

static int allocate(void **out, size_t size, bool on_host) {
	LOCKED;
	REQUIRE(out && size, NULL_ARGUMENT);
	TRY(in_context());
	REQUIRE(size <= CAPACITY - allocated, NO_MEMORY);
	struct block *b = malloc(sizeof *b);
	*out = memset(aligned_alloc(64, (size + 63) / 64 * 64), 0xa5, size);
	*b = (struct block){*out, size, on_host};
	tsearch(b, &blocks, compare);
	allocated += size, counters[LIVE_OBJECTS]++;
	return 0;
}

static bool inside(const struct block *b, const char *address) { return address >= b->start && address < b->start + b->size; }

// release frees at once, as the real library does, so queued work must be over.
static int release(void *memory, bool on_host) {
	LOCKED;
	REQUIRE(memory, NULL_ARGUMENT);
	struct block *b = block_at(memory);
	if (!b || b->start != memory || b->on_host != on_host) misuse("a free of something that is not allocated");
	for (struct stream *s = all_streams; s; s = s->next)
		for (struct task *t = s->first; t && !s->context->stopped_by; t = t->next) {
			const char *first_argument;
			memcpy(&first_argument, t->args, sizeof first_argument);
			if (inside(b, t->to) || inside(b, t->from) || inside(b, first_argument)) misuse("memory was freed while queued work uses it");
		}
	tdelete(b, &blocks, compare);
	allocated -= b->size, counters[LIVE_OBJECTS]--;
	free(memory), free(b);
	return 0;
}

int aclrtMalloc(void **out, size_t size, int policy) { return policy > 7 ? BAD_ARGUMENT : allocate(out, size, false); }
int aclrtMallocHost(void **out, size_t size) { return allocate(out, size, true); }
int aclrtFree(void *memory) { return release(memory, false); }
int aclrtFreeHost(void *memory) { return release(memory, true); }

int aclrtGetMemInfo(int kind __attribute__((unused)), size_t *unused, size_t *total) {
	LOCKED;
	TRY(in_context());
	*unused = CAPACITY - allocated, *total = CAPACITY;
	return 0;
}

static int copy(struct task *t) { return !memmove(t->to, t->from, t->size); }
static int fill(struct task *t) { return !memset(t->to, t->value, t->size); }

int aclrtMemcpy(void *to, size_t room, const void *from, size_t size, int direction __attribute__((unused))) {
	REQUIRE(size <= room, BAD_ARGUMENT);
	return !memmove(to, from, size);
}

int aclrtMemset(void *to, size_t room, int32_t value, size_t size) {
	LOCKED;
	REQUIRE(size <= room, BAD_ARGUMENT);
	TRY(in_context());
	check_on_device(to, size);
	return !memset(to, value, size);
}

int aclrtMemcpyAsync(void *to, size_t room, const void *from, size_t size, int direction, aclrtStream s) {
	LOCKED;
	REQUIRE(size <= room, BAD_ARGUMENT);
	REQUIRE(direction >= HOST_TO_DEVICE && direction <= DEVICE_TO_DEVICE, UNSUPPORTED);
	if (!size) misuse("an empty copy, which older releases may refuse");
	TRY(resolve(&s));
	if (direction != DEVICE_TO_HOST) check_on_device(to, size);
	if (direction != HOST_TO_DEVICE) check_on_device(from, size);
	push(s, (struct task){.run = copy, .to = to, .from = from, .size = size});
	// With ordinary host memory the call returns only after the copy.
	if (!block_at(to) || !block_at(from))
		while (s->first) await_progress(NULL);
	return 0;
}

int aclrtMemsetAsync(void *to, size_t room, int32_t value, size_t size, aclrtStream s) {
	LOCKED;
	REQUIRE(size <= room, BAD_ARGUMENT);
	TRY(resolve(&s));
	check_on_device(to, size);
	push(s, (struct task){.run = fill, .to = to, .value = value, .size = size});
	return 0;
}
