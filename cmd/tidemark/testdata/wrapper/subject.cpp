// Two lines reach the same call of the driver through wrappers, and only one leaks its events.
#include <algorithm>
#include <cstdio>

#include "wrapper.hpp"

int main() {
	static cl_event kept[500];
	boost::compute::filler fill;
	for (cl_event &e : kept) {
		clReleaseEvent(fill());
		std::generate_n(&e, 1, fill); // site: main
	}
	std::puts("done");
}
