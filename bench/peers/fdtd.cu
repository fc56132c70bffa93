// Maxwell's equations in a square metal box, by finite differences in time (FDTD).
#include "program.cuh"

#define COURANT 0.5f

KERNEL update_h(float *hx, float *hy, const float *ez, int side) {
	WAIT();
	int i = item();
	if (i / side >= side - 1 || i % side == side - 1) return;
	hx[i] -= COURANT * (ez[i + side] - ez[i]);
	hy[i] += COURANT * (ez[i + 1] - ez[i]);
}

KERNEL update_e(float *ez, const float *hx, const float *hy, int side) {
	WAIT();
	int i = item(), row = i / side, column = i % side;
	if (row == 0 || row >= side - 1 || column == 0 || column == side - 1) return;
	ez[i] += COURANT * (hy[i] - hy[i - 1] - hx[i] + hx[i - side]);
}

KERNEL add_source(float *ez, int cell, float amount) {
	WAIT();
	if (item() == 0) ez[cell] += amount;
}
