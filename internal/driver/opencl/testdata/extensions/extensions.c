// A stand-in for cl_khr_priority_hints and cl_nv_device_attribute_query, which no
// driver for the CPU has. It takes the loader's place, and leaves all else to it.
// STANDIN_EXTENSIONS and STANDIN_VERSION say what the device claims.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_command_queue high_queue;

// For the tests: the last queue that was made with a high priority.
cl_command_queue standinHighQueue(void) { return high_queue; }

static int lists(const char *extension) {
	char list[256], word[64];
	snprintf(list, sizeof list, " %s ", getenv("STANDIN_EXTENSIONS"));
	snprintf(word, sizeof word, " %s ", extension);
	return strstr(list, word) != NULL;
}

static cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *size_out) {
	if (out && room < size) return CL_INVALID_VALUE;
	if (out) memcpy(out, value, size);
	if (size_out) *size_out = size;
	return CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info key, size_t room, void *out, size_t *size_out) {
	if (key == CL_DEVICE_EXTENSIONS || key == CL_DEVICE_VERSION) {
		const char *text = getenv(key == CL_DEVICE_VERSION ? "STANDIN_VERSION" : "STANDIN_EXTENSIONS");
		return answer(text, strlen(text) + 1, room, out, size_out);
	}
	if (key == CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV || key == CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV) {
		cl_uint part = key == CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV ? 8 : 6;
		return lists("cl_nv_device_attribute_query") ? answer(&part, sizeof part, room, out, size_out) : CL_INVALID_VALUE;
	}
	__typeof__(clGetDeviceInfo) *real = dlsym(RTLD_NEXT, "clGetDeviceInfo");
	return real(device, key, room, out, size_out);
}

static cl_command_queue refuse(cl_int code, cl_int *status) {
	if (status) *status = code;
	return NULL;
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device, const cl_queue_properties *list, cl_int *status) {
	if (strncmp(getenv("STANDIN_VERSION"), "OpenCL 1.", 9) == 0) {
		fputs("OpenCL stand-in: a function of 2.0 was called on an older driver\n", stderr);
		abort();
	}
	const cl_queue_properties *flags = NULL, *priority = NULL;
	for (; list && *list; list += 2) {
		if (*list == CL_QUEUE_PROPERTIES && !flags) flags = list + 1;
		else if (*list == CL_QUEUE_PRIORITY_KHR && !priority) priority = list + 1;
		else return refuse(CL_INVALID_VALUE, status);
	}
	if (priority) {
		if (!lists("cl_khr_priority_hints") || (flags && *flags & CL_QUEUE_ON_DEVICE)) return refuse(CL_INVALID_QUEUE_PROPERTIES, status);
		if (*priority != CL_QUEUE_PRIORITY_HIGH_KHR && *priority != CL_QUEUE_PRIORITY_MED_KHR && *priority != CL_QUEUE_PRIORITY_LOW_KHR)
			return refuse(CL_INVALID_VALUE, status);
	}
	cl_command_queue queue = clCreateCommandQueue(context, device, flags ? *flags : 0, status);
	if (priority && *priority == CL_QUEUE_PRIORITY_HIGH_KHR) high_queue = queue;
	return queue;
}
