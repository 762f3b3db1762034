/* nvtx_ranges.h: a thread's NVTX ranges, which nest within each domain, as regions, which all nest in one another. */
#ifndef INJECT_NVTX_RANGES_H
#define INJECT_NVTX_RANGES_H

#include <stdbool.h>

#include "inject/nvtx_text.h"

/* Call before the others, any number of times. */
bool nvtx_ranges_prepare(void);

/* `domain` is from nvtx_text_keep, or NULL for the default. These give the range's level in it from 0, or -1. */
int nvtx_ranges_push(const char *domain, struct nvtx_text name);
int nvtx_ranges_pop(const char *domain);

#endif
