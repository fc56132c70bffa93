// The two-wide step on the first OpenCL device, by hand. Each of its eight
// launches has a kernel object, so only the argument that changes is set.
// Usage: opencl_step SOURCE SAMPLES STEPS two-queues|chain|no-events
#include <string.h>

#include "opencl.h"

int main(int argc, char **argv) {
	if (argc != 5) fail("usage: opencl_step SOURCE SAMPLES STEPS two-queues|chain|no-events");
	int wide = !strcmp(argv[4], "two-queues"), events = strcmp(argv[4], "no-events") != 0;
	cl_program program = start(argv[1]);
	cl_command_queue queues[2];
	cl_mem cell[2][2];
	cl_kernel kernels[4][2];
	for (int i = 0; i < 2; i++) queues[i] = i && !wide ? queues[0] : clCreateCommandQueue(context, device, 0, NULL);
	for (int i = 0; i < 4; i++) cell[i / 2][i % 2] = clCreateBuffer(context, CL_MEM_READ_WRITE, 4, NULL, NULL);
	for (int stage = 0; stage < 4; stage++)
		for (int lane = 0; lane < 2; lane++) {
			cl_kernel kernel = kernels[stage][lane] = clCreateKernel(program, "blend", NULL);
			cl_mem buffers[] = {cell[(stage + 1) % 2][lane], cell[stage % 2][lane], cell[stage % 2][!lane]};
			for (int i = 0; i < 3; i++) CL(clSetKernelArg(kernel, i, sizeof *buffers, &buffers[i]));
			CL(clSetKernelArg(kernel, 3, 4, &(unsigned){factor(0, stage, lane)}));
			CL(clSetKernelArg(kernel, 4, 4, &(unsigned){0}));
		}

	for (long samples = atol(argv[2]), steps = atol(argv[3]); samples--;) {
		cl_event last[2], next[2];
		for (unsigned lane = 0; lane < 2; lane++)
			CL(clEnqueueWriteBuffer(queues[lane], cell[0][lane], CL_TRUE, 0, 4, &(unsigned){1 + lane}, 0, NULL, &last[lane]));
		double began = now();
		for (long i = 0; i < 4 * steps; i++) {
			if (i % 4 == 0) CL(clSetKernelArg(kernels[0][0], 3, 4, &(unsigned){factor(i / 4, 0, 0)}));
			for (int lane = 0; lane < 2; lane++) {
				cl_event *after = !events ? NULL : lane && !wide ? &next[0] : &last[!lane];
				CL(clEnqueueNDRangeKernel(queues[lane], kernels[i % 4][lane], 1, NULL, &(size_t){1}, &(size_t){1}, events, after, events ? &next[lane] : NULL));
				if (wide) CL(clFlush(queues[lane])); // the other queue is about to wait for it
			}
			for (int lane = 0; lane < 2 && events; lane++) {
				CL(clReleaseEvent(last[lane]));
				last[lane] = next[lane];
			}
		}
		for (int lane = 0; lane < 2; lane++) CL(clFinish(queues[lane]));
		double took = now() - began;
		unsigned result;
		CL(clEnqueueReadBuffer(queues[0], cell[0][0], CL_TRUE, 0, 4, &result, 0, NULL, NULL));
		sample(took / (8 * steps), result);
		for (int lane = 0; lane < 2; lane++) CL(clReleaseEvent(last[lane]));
	}
}
