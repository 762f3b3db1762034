/* view.h: the state of each of the four sources: the same GPUs, seen through all backends or through one. */
#ifndef SOURCES_GPU_VIEW_H
#define SOURCES_GPU_VIEW_H

#include "model/source.h"

struct gpu_view {
    struct host *host;
    const char *name;
    unsigned backends;                /* as BACKEND_BIT gives them */
    struct map choices;               /* by the text that made them; in the host's arena */
    const struct gpu_choice *visible; /* a command's default */
};

#endif
