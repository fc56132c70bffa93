// What a compiled module tells the stand-in about its kernels.
#pragma once
#include <stddef.h>

enum { MAX_PARAMS = 32, SHARED_BYTES = 96 << 10 };

struct shape {
	unsigned grid[3], block[3];
};

// A module exports `kernels`, an array of these that ends with a null name.
struct kernel {
	const char *name;
	// run returns 0, or 1 if the kernel trapped.
	int (*run)(const struct shape *, void **params);
	size_t param_count, param_sizes[MAX_PARAMS];
};
