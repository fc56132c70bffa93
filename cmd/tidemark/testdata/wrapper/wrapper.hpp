// Two layers of C++ over OpenCL, in the namespaces of well-known wrappers.
#pragma once
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstdlib>

namespace cl {
// It has a frame of its own, which the layer above lacks.
__attribute__((noinline)) inline cl_event enqueue_fill(cl_command_queue queue, cl_mem cell, int value) {
	cl_event filled;
	if (clEnqueueFillBuffer(queue, cell, &value, sizeof value, 0, sizeof value, 0, nullptr, &filled)) std::exit(3);
	return filled;
}
} // namespace cl

namespace boost::compute {
class filler {
	cl_command_queue queue;
	cl_mem cell;

public:
	filler() {
		cl_platform_id platform;
		cl_device_id device;
		if (clGetPlatformIDs(1, &platform, nullptr) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr)) std::exit(3);
		cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
		queue = clCreateCommandQueue(context, device, 0, nullptr);
		cell = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(int), nullptr, nullptr);
	}

	cl_event operator()() const {
		cl_event filled = cl::enqueue_fill(queue, cell, 1);
		if (clWaitForEvents(1, &filled)) std::exit(3);
		return filled;
	}
};
} // namespace boost::compute
