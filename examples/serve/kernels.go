package main

import tm "github.com/tidemark/tidemark"

// smooth averages each of n samples with its neighbours. resample picks m evenly
// spaced samples out of n.
var source = tm.Source{
	CUDA: `
	extern "C" __global__ void smooth(unsigned char *out, const unsigned char *in, int n) {
		int i = blockIdx.x * blockDim.x + threadIdx.x;
		if (i < n) out[i] = (in[max(i - 1, 0)] + 2 * in[i] + in[min(i + 1, n - 1)] + 2) / 4;
	}
	extern "C" __global__ void resample(unsigned char *out, int m, const unsigned char *in, int n) {
		int i = blockIdx.x * blockDim.x + threadIdx.x;
		if (i < m) out[i] = in[(long long)i * n / m];
	}`,
	OpenCL: `
	__kernel void smooth(__global uchar *out, __global const uchar *in, int n) {
		int i = get_global_id(0);
		if (i < n) out[i] = (in[max(i - 1, 0)] + 2 * in[i] + in[min(i + 1, n - 1)] + 2) / 4;
	}
	__kernel void resample(__global uchar *out, int m, __global const uchar *in, int n) {
		int i = get_global_id(0);
		if (i < m) out[i] = in[(long)i * n / m];
	}`,
	Go: map[string]tm.GoKernel{
		"smooth": func(w tm.Work) {
			out, in := tm.SliceArg[byte](w, 0), tm.SliceArg[byte](w, 1)
			for i := w.Lo; i < w.Hi; i++ {
				out[i] = byte((int(in[max(i-1, 0)]) + 2*int(in[i]) + int(in[min(i+1, len(in)-1)]) + 2) / 4)
			}
		},
		"resample": func(w tm.Work) {
			out, in := tm.SliceArg[byte](w, 0), tm.SliceArg[byte](w, 2)
			for i := w.Lo; i < w.Hi; i++ {
				out[i] = in[i*len(in)/len(out)]
			}
		},
	},
}
