// The part of `tidemark watch` that lives in the watched program. It reports
// calls through shared memory, and leaves the analysis to the watcher.
#pragma once
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
#define CALLER ((word)__builtin_return_address(0))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

// Every argument of the wrapped functions is an integer or a pointer.
typedef uintptr_t word;

// ring/record.go has the same layout, and says what the fields mean.
enum { PROTOCOL = 1, GUARDING = 1, TRACING = 2 };

enum type {
	HELLO, TEXT, STACK, OPAQUE, GUARD,
	ENQUEUE, USE, RETAIN, RELEASE, FLUSH, BLOCK, UNBLOCK, POLL, BACKLOG, CALLBACK, CALLED, USER_EVENT, SET_USER_EVENT,
	ACL_CREATE, ACL_DESTROY, ACL_RECORD, ACL_WAIT, ACL_RESET, ACL_SYNC, ACL_AVAILABLE, ACL_ERROR,
};

enum action { FLUSHED, DROPPED_WAIT, CUT_CHAIN, HELD_BACK, RETRIED };

struct record {
	uint64_t sequence, time;
	uint32_t process, thread;
	uint16_t type, payload;
	int32_t value;
	uint64_t site, queue, event, other;
};

extern bool guarding, tracing;
// generation changes when what threads have cached is out of date.
extern _Atomic unsigned generation;

uint64_t now(void);
void pause_for(long microseconds);
// emit sends a record, and the first time that it sees its site, the call stack.
void emit_with(struct record, const void *payload, size_t size);
#define EMIT(...) emit_with((struct record){__VA_ARGS__}, NULL, 0)
void emit_text(word key, const char *text);
// catch_up waits until the watcher has acted on all that was sent.
void catch_up(void);
// find_real looks a function up in the library that the code at caller would have used.
void *find_real(const char *name, word caller);
