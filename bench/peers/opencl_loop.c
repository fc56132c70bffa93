// A loop of all but empty kernels, chained by events, on the first OpenCL device.
// Usage: opencl_loop SAMPLES KERNELS
#include "opencl.h"

int main(int argc, char **argv) {
	if (argc != 3) fail("usage: opencl_loop SAMPLES KERNELS");
	cl_program program = start("__kernel void tick(__global int *n) { ++*n; }");
	cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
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
