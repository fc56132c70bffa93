// Heat that spreads over one part of a grid. The part has rows of its own, and
// above and below them a copy of its neighbour's edge row.
#include "program.cuh"

KERNEL diffuse(float *next, const float *now, int rows, int width) {
	WAIT();
	if (item() >= rows * width) return;
	int i = item() + width, column = i % width;
	float left = now[column > 0 ? i - 1 : i], right = now[column < width - 1 ? i + 1 : i];
	next[i] = now[i] + 0.2f * (left + right + now[i - width] + now[i + width] - 4 * now[i]);
}
