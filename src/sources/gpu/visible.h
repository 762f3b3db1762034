/* visible.h: which GPUs CUDA, HIP and Level Zero would show a program, and under which numbers. */
#ifndef SOURCES_GPU_VISIBLE_H
#define SOURCES_GPU_VISIBLE_H

#include "sources/gpu/inventory.h"

/* Sets each GPU's `is_visible` and `visible_index` from the environment. Gives false when memory runs out. */
bool visible_mark(struct gpu_inventory *inventory);

#endif
