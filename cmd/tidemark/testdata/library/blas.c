// A library that leaks an event in each call.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

void blas_scale(cl_command_queue queue, cl_kernel kernel) {
	cl_event done;
	if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, &done) == CL_SUCCESS) clWaitForEvents(1, &done);
}
