// Binaries and launches. Each block of a built-in kernel does its share of the
// work, so a wrong number of blocks shows in the result of those that count.
#include "sim.h"

#define EACH(i, n) for (int i = block; i < (n); i += blocks)
#define KERNEL(name, fields) \
	struct name fields; \
	static int name(const struct name *a, int block __attribute__((unused)), int blocks __attribute__((unused)))

KERNEL(ramp, { uint32_t *x; uint32_t from; int32_t n; }) {
	EACH(i, a->n) a->x[i] = a->from + i;
	return 0;
}

KERNEL(blend, { uint32_t *x; uint32_t *y; uint32_t k; int32_t n; }) {
	EACH(i, a->n) a->x[i] = a->x[i] * 31 + a->y[i] + a->k;
	return 0;
}

KERNEL(bump, { uint32_t *x; uint32_t k; }) {
	*a->x = *a->x * 31 + a->k;
	return 0;
}

KERNEL(spin, { uint32_t *x; uint32_t rounds; }) {
	uint32_t state = *a->x | 1;
	for (uint32_t i = 0; i < a->rounds; i++) state ^= state << 13, state ^= state >> 17, state ^= state << 5;
	*a->x += state != 0;
	return 0;
}

KERNEL(coordinates, { uint32_t *out; int32_t nx; int32_t ny; int32_t nz; }) {
	EACH(i, a->nx * a->ny * a->nz) a->out[i] += 1 + i % a->nx + 1000 * (i / a->nx % a->ny) + 1000000 * (i / a->nx / a->ny);
	return 0;
}

KERNEL(echo, { uint8_t a; uint64_t *out; int16_t b; float c; struct { uint8_t tag; uint64_t words[5]; } d; uint64_t e; }) {
	a->out[0] = a->a, a->out[1] = -a->b, a->out[2] = a->c, a->out[3] = a->d.tag + a->d.words[4], a->out[4] = a->e;
	return 0;
}

KERNEL(trap, { uint32_t *x; }) { return a->x ? KERNEL_FAULT : 0; }

struct kernel {
	const char *name;
	int (*run)(const void *args, int block, int blocks);
	size_t args_size;
};

#define ENTRY(name) {#name, (int (*)(const void *, int, int))name, sizeof(struct name)}
static const struct kernel kernels[] = {ENTRY(ramp), ENTRY(blend), ENTRY(bump), ENTRY(spin), ENTRY(coordinates), ENTRY(echo), ENTRY(trap), {0}};

enum { KERNELS = sizeof kernels / sizeof *kernels };
struct binary { enum tag tag; const char *data; size_t size; };
struct function { const struct kernel *kernel; struct program *program; };
struct program { enum tag tag; struct context *context; int launches; struct function functions[KERNELS]; };

struct binary *aclrtCreateBinary(const void *data, size_t size) {
	LOCKED;
	struct binary *b = make(BINARY, sizeof *b);
	b->data = data, b->size = size;
	return b;
}

int aclrtDestroyBinary(struct binary *b) {
	LOCKED;
	TRY(alive(b, BINARY));
	bury(b);
	return 0;
}

int aclrtBinaryLoad(const struct binary *b, struct program **out) {
	static const char accepted[] = "simulated kernels";
	LOCKED;
	TRY(alive(b, BINARY));
	TRY(in_context());
	REQUIRE(b->size == strlen(accepted) && memcmp(b->data, accepted, b->size) == 0, BAD_ARGUMENT);
	struct program *p = *out = make(PROGRAM, sizeof *p);
	p->context = current;
	for (int i = 0; i < KERNELS; i++) p->functions[i] = (struct function){&kernels[i], p};
	return 0;
}

int aclrtBinaryUnLoad(struct program *p) {
	LOCKED;
	TRY(alive(p, PROGRAM));
	if (p->context != current || (p->launches && !current->stopped_by)) misuse("a binary was unloaded in use, or in another context");
	bury(p);
	return 0;
}

int aclrtBinaryGetFunction(struct program *p, const char *name, struct function **out) {
	LOCKED;
	TRY(alive(p, PROGRAM));
	TRY(in_context());
	for (*out = p->functions; (*out)->kernel->name; ++*out)
		if (strcmp((*out)->kernel->name, name) == 0) return 0;
	return refuse(__func__, BAD_ARGUMENT);
}

static int run(struct task *t) {
	const struct function *f = t->object;
	int fault = 0;
	for (int block = 0; block < t->value && !fault; block++) fault = f->kernel->run(t->from ? t->from : t->args, block, t->value);
	return fault;
}

static void finish(struct task *t, bool dropped __attribute__((unused))) { ((struct function *)t->object)->program->launches--; }

static int launch(struct function *f, uint32_t blocks, const void *args, size_t size, bool on_host, struct stream *s) {
	LOCKED;
	REQUIRE(f && args, NULL_ARGUMENT);
	REQUIRE(blocks > 0 && blocks <= 65535, BAD_ARGUMENT);
	TRY(alive(f->program, PROGRAM));
	TRY(resolve(&s));
	if (size != f->kernel->args_size) misuse("a launch whose arguments have the wrong size");
	struct task t = {.run = run, .finish = finish, .object = f, .value = blocks, .from = on_host ? NULL : args};
	if (on_host) memcpy(t.args, args, size);
	f->program->launches++;
	push(s, t);
	return 0;
}

int aclrtLaunchKernel(struct function *f, uint32_t blocks, const void *args, size_t size, aclrtStream s) {
	return launch(f, blocks, args, size, false, s);
}

#ifdef RECENT
int aclrtBinaryLoadFromData(const void *data, size_t size, const size_t *options, struct program **out) {
	REQUIRE(!options || options[1] == 0, UNSUPPORTED);
	return aclrtBinaryLoad(&(struct binary){BINARY, data, size}, out);
}

int aclrtLaunchKernelWithHostArgs(struct function *f, uint32_t blocks, aclrtStream s, void *config, void *args, size_t size, void *places, size_t place_count) {
	REQUIRE(!config && !places && !place_count, UNSUPPORTED);
	return launch(f, blocks, args, size, true, s);
}
#endif
