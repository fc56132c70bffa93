// What the OpenCL peers share.
#pragma once
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "peer.h"

#define CL(call) do { cl_int status = (call); if (status) fail("%s: error %d", #call, status); } while (0)

static cl_device_id device;
static cl_context context;

// start opens the first GPU, or else the first device, and builds source for it.
static inline cl_program start(const char *source) {
	cl_platform_id platforms[16];
	cl_uint count;
	CL(clGetPlatformIDs(16, platforms, &count));
	for (cl_uint i = 0; i < count && !device; i++) clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_GPU, 1, &device, NULL);
	for (cl_uint i = 0; i < count && !device; i++) clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
	context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
	CL(clBuildProgram(program, 1, &device, "", NULL, NULL));
	return program;
}
