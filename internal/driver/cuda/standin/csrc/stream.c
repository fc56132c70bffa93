// Streams, each a thread that works through its tasks.
#include "standin.h"

enum { NON_BLOCKING = 1, QUEUE_DEPTH = 1024 }; // a full stream blocks its caller, as a real one does

struct stream { struct object object; struct task *first, *last; int length, closed, priority; pthread_t thread; };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards streams and open_streams
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct link { struct stream *stream; struct link *next; } *open_streams;

struct record *new_record(void) {
	struct record *r = calloc(1, sizeof *r);
	r->references = 1;
	return r;
}

void drop(struct record *r) {
	if (r && --r->references == 0) free(r);
}

void await_record(struct record *r) {
	pthread_mutex_lock(&lock);
	while (!r->reached) pthread_cond_wait(&changed, &lock);
	pthread_mutex_unlock(&lock);
}

static void *serve(void *argument) {
	struct stream *s = argument;
	pthread_mutex_lock(&lock);
	while (s->first || !s->closed) {
		struct task *t = s->first;
		if (!t || (t->after && !t->after->reached)) {
			pthread_cond_wait(&changed, &lock);
			continue;
		}
		pthread_mutex_unlock(&lock);
		if (t->run && !sticky) t->run(t);
		pthread_mutex_lock(&lock);
		if (t->signal) clock_gettime(CLOCK_MONOTONIC, &t->signal->at), t->signal->reached = 1;
		s->first = t->next;
		if (s->length-- >= QUEUE_DEPTH || t->signal || !s->first) pthread_cond_broadcast(&changed);
		drop(t->after), drop(t->signal), free(t->launches), free(t);
	}
	pthread_mutex_unlock(&lock);
	return NULL;
}

int own_stream(struct stream *s) {
	if (!s) misuse("the default stream was used, which waits for other libraries' work");
	return own(s, STREAM);
}

static void append_locked(struct stream *s, struct task task) {
	struct task *t = malloc(sizeof *t);
	*t = task;
	if (t->after) t->after->references++;
	if (t->signal) t->signal->references++;
	s->length++;
	if (!s->first) pthread_cond_broadcast(&changed);
	s->last = *(s->first ? &s->last->next : &s->first) = t;
}

int push(struct stream *s, struct task task) {
	pthread_mutex_lock(&lock);
	while (s->length >= QUEUE_DEPTH) pthread_cond_wait(&changed, &lock);
	append_locked(s, task);
	pthread_mutex_unlock(&lock);
	return 0;
}

void await_context(void) {
	struct record **ends = NULL;
	size_t count = 0;
	pthread_mutex_lock(&lock);
	for (struct link *l = open_streams; l; l = l->next) {
		if (l->stream->object.context != current() || !l->stream->first) continue;
		ends = realloc(ends, (count + 1) * sizeof *ends);
		append_locked(l->stream, (struct task){.signal = ends[count++] = new_record()});
	}
	pthread_mutex_unlock(&lock);
	while (count--) await_record(ends[count]), drop(ends[count]);
	free(ends);
}

// A priority is a hint that promises no order, so it is only kept. One out of range is clamped.
int cuStreamCreateWithPriority(struct stream **out, unsigned flags, int priority) {
	TRY(usable());
	REQUIRE(out && flags <= NON_BLOCKING, INVALID_VALUE);
	if (flags != NON_BLOCKING) misuse("a blocking stream would wait for other libraries' work");
	struct stream *s = make(sizeof *s, STREAM);
	s->priority = priority > 0 ? 0 : priority < greatest_priority ? greatest_priority : priority;
	if (pthread_create(&s->thread, NULL, serve, s)) return unmake(s), OUT_OF_MEMORY;
	struct link *l = malloc(sizeof *l);
	pthread_mutex_lock(&lock);
	*l = (struct link){s, open_streams};
	open_streams = l;
	pthread_mutex_unlock(&lock);
	return *out = s, 0;
}

int cuStreamCreate(struct stream **out, unsigned flags) { return cuStreamCreateWithPriority(out, flags, 0); }

int cuStreamGetPriority(struct stream *s, int *priority) {
	TRY(own_stream(s));
	REQUIRE(priority, INVALID_VALUE);
	return *priority = s->priority, 0;
}

int cuStreamDestroy_v2(struct stream *s) {
	TRY(entered());
	REQUIRE(starting_at(s, STREAM), INVALID_HANDLE);
	pthread_mutex_lock(&lock);
	struct link **place = &open_streams;
	while ((*place)->stream != s) place = &(*place)->next;
	struct link *l = *place;
	*place = l->next, s->closed = 1;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
	pthread_join(s->thread, NULL);
	return free(l), unmake(s);
}

static int await(struct stream *s, int block) {
	TRY(own_stream(s));
	pthread_mutex_lock(&lock);
	while (block && s->first) pthread_cond_wait(&changed, &lock);
	int result = sticky ? sticky : s->first ? NOT_READY : 0;
	pthread_mutex_unlock(&lock);
	return result;
}

int cuStreamQuery(struct stream *s) { return await(s, 0); }

int cuStreamSynchronize(struct stream *s) {
	int result = await(s, 1);
	return flush_output(), result;
}

static void run_call(struct task *t) { t->call(t->to); }

int cuLaunchHostFunc(struct stream *s, void (*call)(void *), void *data) {
	TRY(own_stream(s));
	REQUIRE(call, INVALID_VALUE);
	return push(s, (struct task){.run = run_call, .call = call, .to = data});
}
