// A transformer that decodes, by hand. See ../decoder.go.
// Usage: cuda_decoder CUBIN SAMPLES stream|graph[+dependent] TOKENS
#include "program.h"

enum { DIM = 288, HIDDEN = 768, HEADS = 6, LAYERS = 6, VOCABULARY = 32000 };

static struct layer { CUdeviceptr query, key, value, output, gate, up, down, keys, values; } layers[LAYERS];
static CUfunction embed, normalize, multiply, rotate, score, softmax, attend, add, swiglu, pick;
static CUdeviceptr embeddings, x, normal, query, scores, attended, change, gate, up, logits, picked;
static int *best;

static void product(CUdeviceptr out, CUdeviceptr matrix, CUdeviceptr in, int rows, int columns) {
	LAUNCH(0, multiply, rows * WARP, 1, &out, &matrix, &in, &rows, &columns);
}

static void attention(struct layer *l, int position) {
	int length = position + 1;
	CUdeviceptr key = l->keys + position * DIM * sizeof(float), value = l->values + position * DIM * sizeof(float);
	LAUNCH(0, normalize, THREADS, 1, &normal, &x, INT(DIM));
	product(query, l->query, normal, DIM, DIM);
	product(key, l->key, normal, DIM, DIM);
	product(value, l->value, normal, DIM, DIM);
	LAUNCH(0, rotate, DIM / 2, 1, &query, &key, &position, INT(DIM));
	LAUNCH(0, score, length * WARP, HEADS, &scores, &query, &l->keys, &length, INT(DIM));
	LAUNCH(0, softmax, HEADS * THREADS, 1, &scores, &length);
	LAUNCH(0, attend, DIM * WARP, 1, &attended, &scores, &l->values, &length, INT(DIM));
	product(change, l->output, attended, DIM, DIM);
	LAUNCH(0, add, DIM, 1, &x, &change, INT(DIM));
}

static void feed_forward(struct layer *l) {
	LAUNCH(0, normalize, THREADS, 1, &normal, &x, INT(DIM));
	product(gate, l->gate, normal, HIDDEN, DIM);
	product(up, l->up, normal, HIDDEN, DIM);
	LAUNCH(0, swiglu, HIDDEN, 1, &gate, &up, INT(HIDDEN));
	product(change, l->down, gate, DIM, HIDDEN);
	LAUNCH(0, add, DIM, 1, &x, &change, INT(DIM));
}

static void predict(int token, int position) {
	LAUNCH(0, embed, DIM, 1, &x, &embeddings, &token, INT(DIM));
	for (int i = 0; i < LAYERS; i++) attention(&layers[i], position), feed_forward(&layers[i]);
	LAUNCH(0, normalize, THREADS, 1, &normal, &x, INT(DIM));
	product(logits, embeddings, normal, VOCABULARY, DIM);
	LAUNCH(0, pick, THREADS, 1, &picked, &logits, INT(VOCABULARY));
	CU(cuMemcpyDtoHAsync(best, picked, sizeof *best, streams[0]));
}

static CUdeviceptr weights(int n) {
	static int seed;
	return random_floats(n, ++seed);
}

static void set_up(int tokens) {
	embed = function("embed"), normalize = function("normalize"), multiply = function("multiply"), rotate = function("rotate");
	score = function("score"), softmax = function("softmax"), attend = function("attend"), add = function("add");
	swiglu = function("swiglu"), pick = function("pick");
	embeddings = weights(VOCABULARY * DIM);
	for (struct layer *l = layers; l < layers + LAYERS; l++) {
		l->query = weights(DIM * DIM), l->key = weights(DIM * DIM), l->value = weights(DIM * DIM), l->output = weights(DIM * DIM);
		l->gate = weights(HIDDEN * DIM), l->up = weights(HIDDEN * DIM), l->down = weights(DIM * HIDDEN);
		l->keys = floats(tokens * DIM), l->values = floats(tokens * DIM);
	}
	x = floats(DIM), normal = floats(DIM), query = floats(DIM), attended = floats(DIM), change = floats(DIM);
	scores = floats(HEADS * tokens), gate = floats(HIDDEN), up = floats(HIDDEN), logits = floats(VOCABULARY);
	picked = allocate(sizeof *best), best = pinned(sizeof *best);
}

int main(int argc, char **argv) {
	if (argc != 5) fail("usage: cuda_decoder CUBIN SAMPLES stream|graph[+dependent] TOKENS");
	int captures = is_graph(argv[3]), tokens = atoi(argv[4]), token = 0;
	start(argv[1]);
	set_up(tokens);

	CUgraphExec exec = NULL;
	for (long samples = atol(argv[2]); samples--;) {
		unsigned digest = 0;
		double began = now();
		for (int position = 0; position < tokens; position++) {
			if (captures) begin_capture();
			predict(token, position);
			if (captures) end_capture(&exec), replay(exec);
			finish();
			digest = fold(digest, *best);
			token = (*best + position) % VOCABULARY;
		}
		double took = now() - began;
		sample(took / tokens, fold_floats(digest, logits, VOCABULARY));
	}
}
