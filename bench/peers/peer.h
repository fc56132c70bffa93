// What all C peers share. A peer prints a line for each sample: the
// nanoseconds for each unit of work, unless it says otherwise, and a result for the runner to check.
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define fail(...) (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), exit(1))

static inline double now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1e9 + t.tv_nsec;
}

static inline void sample(double nanoseconds, double result) { printf("%.17g %.17g\n", nanoseconds, result); }

// ascending compares doubles, for qsort.
static inline int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

// factor is the k of a launch of the two-wide step. One in eight changes.
static inline unsigned factor(long step, int stage, int lane) { return stage == 0 && lane == 0 ? 2 * (step % 1000 + 1) : 2; }
