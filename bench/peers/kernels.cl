// The kernel that Tidemark and the OpenCL peer run. See kernels.cu.
__kernel void blend(__global uint *out, __global const uint *own, __global const uint *other, uint k, uint ns) {
	*out = *own + k * *other;
}
