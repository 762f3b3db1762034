/* series.h: from a backend's answers, one after another, to readings. */
#ifndef SOURCES_GPU_SERIES_H
#define SOURCES_GPU_SERIES_H

#include "sources/gpu/backend.h"

extern const struct condition impossible_value;

/* What is remembered of one quantity of one GPU. A zeroed one is at its start. */
struct series {
    bool has_last;
    double last;
    uint64_t last_ns;
    double integral; /* of a counter that comes as levels */
    uint64_t integral_ns;
};

/* Whether an energy counter stands still only because the GPU has not refreshed it since the last answer. */
bool series_awaits_refresh(const struct series *series, const struct gpu_answer *answer);
/* A level, or a total's mean since the last answer. `most` is the highest that it can be, or 0. */
struct reading series_gauge(struct series *series, const struct gpu_answer *answer, double most);
/* A total, or the integral of the levels so far, in `real`. */
struct reading series_counter(struct series *series, const struct gpu_answer *answer, uint64_t taken_ns);

#endif
