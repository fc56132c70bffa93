// Keeps what is slow, such as unwinding a stack or queueing a marker, to a small share of the program's time.
#include "shim.h"

// Threads that race may spend the same use, which does no harm.
bool spend(struct budget *b, uint64_t time, int64_t reserve) {
	int64_t until = atomic_load_explicit(&b->spent_until, memory_order_relaxed), earliest = time - b->most_saved * b->period;
	if (until < earliest) until = earliest;
	if (until + (1 + reserve) * b->period > (int64_t)time) return false;
	atomic_store_explicit(&b->spent_until, until + b->period, memory_order_relaxed);
	return true;
}

// last is the thread's latest command that could have markers.
static THREAD_LOCAL struct { word queue, command; bool is_marked; } last;

void forget_marker(void) { last.is_marked = false; }

bool is_poll_due(void) {
	static const uint64_t POLL_PERIOD = 50000000;
	static THREAD_LOCAL uint64_t due_at;
	uint64_t time = rough_now();
	if (time < due_at) return false;
	due_at = time + POLL_PERIOD;
	return true;
}

// Work that hangs lies between the last marker that was reached and the next. So markers matter most
// where the work changes, and a command of a kind that is new may use all the savings. A loop of one
// command leaves most of them to what follows it.
int plan_markers(struct budget *b, uint64_t time, word queue, word site, word kernel) {
	word command = mix(site, kernel);
	bool repeats = queue == last.queue && command == last.command, follows_marker = queue == last.queue && last.is_marked;
	int plan = 0;
	if (!repeats && !follows_marker && spend(b, time, saw_new ? 0 : b->most_saved / 2)) plan |= MARK_BEFORE;
	if (spend(b, time, saw_new ? 0 : repeats ? b->most_saved * 3 / 4 : b->most_saved / 2)) plan |= MARK_AFTER;
	last.queue = queue, last.command = command, last.is_marked = plan & MARK_AFTER;
	return plan;
}
