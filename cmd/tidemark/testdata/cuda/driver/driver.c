// The ways in which a program reaches the driver:
//   linked         by symbol, in a build with -DLINKED
//   dlsym          by dlopen and dlsym
//   lookup         as cudart does: by cuGetProcAddress_v2, with the version that brought each function
//   old_lookup     the same, by the cuGetProcAddress of CUDA 11
//   newest_lookup  with the driver's own version, which gives some names another signature
#include "driver.h"

#include <dlfcn.h>
#include <string.h>

struct driver cu;

#ifdef LINKED

#define DECLARE(name, suffix, since, ...) int cu##name##suffix(__VA_ARGS__);
#define DECLARE_BOTH(name, suffix, since, ...) int cu##name##suffix(__VA_ARGS__), cu##name##suffix##_ptsz(__VA_ARGS__);
DRIVER_CALLS(DECLARE, DECLARE_BOTH)

#define PLAIN(name, suffix, ...) cu.name = cu##name##suffix;
#define WITH_PTSZ(name, suffix, ...) cu.name = per_thread ? cu##name##suffix##_ptsz : cu##name##suffix;

void reach_driver(const char *way, int per_thread) {
	if (strcmp(way, "linked") != 0) FAIL("this build is linked to the driver");
	DRIVER_CALLS(PLAIN, WITH_PTSZ)
}

#else

enum { PER_THREAD_FLAG = 2, FIRST_PER_THREAD_VERSION = 7000, NO_SYMBOL = 1, VERSION_TOO_OLD = 2 };

static void *library;
static int (*lookup)(const char *name, void **function, int version, uint64_t flags, int *status);
static int (*old_lookup)(const char *name, void **function, int version, uint64_t flags);
static int least_version;

static void *find(const char *name, const char *symbol, int version, int per_thread) {
	void *function = NULL;
	if (version < least_version) version = least_version;
	if (per_thread && version < FIRST_PER_THREAD_VERSION) version = FIRST_PER_THREAD_VERSION;
	if (old_lookup) CHECK(old_lookup(name, &function, version, per_thread ? PER_THREAD_FLAG : 0));
	else if (lookup) CHECK(lookup(name, &function, version, per_thread ? PER_THREAD_FLAG : 0, NULL));
	else function = dlsym(library, symbol);
	if (!function) FAIL("the driver lacks %s", symbol);
	return function;
}

// A look-up that finds nothing must say so under watch too.
static void want_nothing(const char *name, int version, int want) {
	void *function = NULL;
	int status = 0;
	lookup(name, &function, version, 0, &status);
	if (function || status != want) FAIL("looking up %s at %d gave %p and the status %d", name, version, function, status);
}

#define PLAIN(name, suffix, since, ...) cu.name = find("cu" #name, "cu" #name #suffix, since, 0);
#define WITH_PTSZ(name, suffix, since, ...) cu.name = find("cu" #name, per_thread ? "cu" #name #suffix "_ptsz" : "cu" #name #suffix, since, per_thread);

void reach_driver(const char *way, int per_thread) {
	if (!(library = dlopen("libcuda.so.1", RTLD_NOW))) FAIL("there is no driver");
	int (*get_version)(int *) = find(NULL, "cuDriverGetVersion", 0, 0);
	if (strcmp(way, "dlsym") != 0) {
		lookup = find(NULL, "cuGetProcAddress_v2", 0, 0);
		lookup = find("cuGetProcAddress", "cuGetProcAddress_v2", 12000, 0);
		want_nothing("cuNoSuchFunction", 12000, NO_SYMBOL);
		want_nothing("cuLaunchKernelEx", 11000, VERSION_TOO_OLD);
		if (strcmp(way, "old_lookup") == 0) old_lookup = find("cuGetProcAddress", "cuGetProcAddress", 11030, 0);
		else if (strcmp(way, "newest_lookup") == 0) CHECK(get_version(&least_version));
		else if (strcmp(way, "lookup") != 0) FAIL("this build has no way %s", way);
	}
	DRIVER_CALLS(PLAIN, WITH_PTSZ)
}

#endif
