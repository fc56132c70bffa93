// A layer of the user's own, which says that it was loaded.
#include <stdint.h>
#include <stdio.h>

int32_t clGetLayerInfo(uint32_t key, size_t room, uint32_t *version) {
	if (key != 0x4240 || room < sizeof *version) return -30;
	return *version = 100, 0;
}

int32_t clInitLayer(uint32_t slots, void *const *below, uint32_t *own_slots, void *const **own) {
	*own_slots = slots, *own = below;
	return fputs("the user's layer is loaded\n", stderr) < 0;
}
