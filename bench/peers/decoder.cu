// A transformer that decodes one token at a time. The keys and values of a layer
// have a row of dim numbers for each position, and the scores a row for each head.
#include "program.cuh"

enum { HEAD_SIZE = 48 };

// warp_dot is the dot product of a and b, which a whole warp takes together.
static __device__ float warp_dot(const float *a, const float *b, int n) {
	float sum = 0;
	for (int i = threadIdx.x % WARP; i < n; i += WARP) sum += a[i] * b[i];
	return warp_sum(sum);
}

KERNEL embed(float *x, const float *embeddings, int token, int dim) {
	WAIT();
	if (item() < dim) x[item()] = embeddings[token * dim + item()];
}

// It takes one block.
KERNEL normalize(float *out, const float *x, int dim) {
	WAIT();
	float squares = 0;
	for (int i = threadIdx.x; i < dim; i += THREADS) squares += x[i] * x[i];
	float scale = rsqrtf(block_sum(squares) / dim + 1e-5f);
	for (int i = threadIdx.x; i < dim; i += THREADS) out[i] = scale * x[i];
}

// It takes a warp for each row.
KERNEL multiply(float *out, const float *matrix, const float *x, int rows, int columns) {
	WAIT();
	int row = item() / WARP;
	if (row >= rows) return;
	float sum = warp_dot(matrix + row * columns, x, columns);
	if (item() % WARP == 0) out[row] = sum;
}

// rotate encodes the position in the query and the key. It takes a thread for each pair of numbers.
KERNEL rotate(float2 *query, float2 *key, int position, int dim) {
	WAIT();
	int i = item();
	if (2 * i >= dim) return;
	float sine, cosine;
	sincosf(position * powf(10000, -float(2 * i % HEAD_SIZE) / HEAD_SIZE), &sine, &cosine);
	float2 q = query[i], k = key[i];
	query[i] = {q.x * cosine - q.y * sine, q.x * sine + q.y * cosine};
	key[i] = {k.x * cosine - k.y * sine, k.x * sine + k.y * cosine};
}

// It takes a warp for each position so far along x, and the heads along y.
KERNEL score(float *scores, const float *query, const float *keys, int length, int dim) {
	WAIT();
	int position = item() / WARP, head = blockIdx.y;
	if (position >= length) return;
	float sum = warp_dot(query + head * HEAD_SIZE, keys + position * dim + head * HEAD_SIZE, HEAD_SIZE);
	if (item() % WARP == 0) scores[head * length + position] = sum * rsqrtf(HEAD_SIZE);
}

// It takes one block for each head. Scores are small here, so exp cannot overflow.
KERNEL softmax(float *scores, int length) {
	WAIT();
	float *row = scores + blockIdx.x * length, sum = 0;
	for (int i = threadIdx.x; i < length; i += THREADS) sum += row[i] = expf(row[i]);
	sum = block_sum(sum);
	for (int i = threadIdx.x; i < length; i += THREADS) row[i] /= sum;
}

// It takes a warp for each number of out.
KERNEL attend(float *out, const float *scores, const float *values, int length, int dim) {
	WAIT();
	int i = item() / WARP;
	if (i >= dim) return;
	float sum = 0;
	for (int position = item() % WARP; position < length; position += WARP)
		sum += scores[i / HEAD_SIZE * length + position] * values[position * dim + i];
	sum = warp_sum(sum);
	if (item() % WARP == 0) out[i] = sum;
}

KERNEL add(float *x, const float *y, int n) {
	WAIT();
	if (item() < n) x[item()] += y[item()];
}

KERNEL swiglu(float *gate, const float *up, int n) {
	WAIT();
	int i = item();
	if (i < n) gate[i] *= up[i] / (1 + expf(-gate[i]));
}

// pick finds the token with the largest logit. It takes one block.
KERNEL pick(int *token, const float *logits, int n) {
	WAIT();
	__shared__ int best[THREADS];
	int mine = threadIdx.x;
	float largest = logits[mine];
	for (int i = mine; i < n; i += THREADS)
		if (logits[i] > largest) mine = i, largest = logits[i];
	best[threadIdx.x] = mine;
	for (int half = THREADS / 2; half; half /= 2) {
		__syncthreads();
		if (threadIdx.x < half && logits[best[threadIdx.x + half]] > logits[best[threadIdx.x]]) best[threadIdx.x] = best[threadIdx.x + half];
	}
	if (threadIdx.x == 0) *token = best[0];
}
