// A loop of all but empty kernels, chained by events, on the first OpenCL device.
// Usage: opencl_loop SAMPLES KERNELS
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "peer.h"

#define CL(call) do { cl_int status = (call); if (status) fail("%s: error %d", #call, status); } while (0)

int main(int argc, char **argv) {
	if (argc != 3) fail("usage: opencl_loop SAMPLES KERNELS");
	cl_platform_id platforms[16];
	cl_device_id device = NULL;
	cl_uint count;
	CL(clGetPlatformIDs(16, platforms, &count));
	for (cl_uint i = 0; i < count && !device; i++) clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
	cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
	cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
	cl_program program = clCreateProgramWithSource(context, 1, (const char *[]){"__kernel void tick(__global int *n) { ++*n; }"}, NULL, NULL);
	CL(clBuildProgram(program, 1, &device, "", NULL, NULL));
	cl_kernel kernel = clCreateKernel(program, "tick", NULL);
	cl_mem counter = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(int), NULL, NULL);
	CL(clSetKernelArg(kernel, 0, sizeof counter, &counter));

	for (long samples = atol(argv[1]), kernels = atol(argv[2]); samples--;) {
		int ticks = 0;
		cl_event last, next;
		CL(clEnqueueWriteBuffer(queue, counter, CL_TRUE, 0, sizeof ticks, &ticks, 0, NULL, &last));
		double began = now();
		for (long i = 0; i < kernels; i++, last = next) {
			CL(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 1, &last, &next));
			CL(clReleaseEvent(last));
		}
		CL(clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, sizeof ticks, &ticks, 1, &last, NULL));
		sample((now() - began) / kernels, ticks);
		CL(clReleaseEvent(last));
	}
}
