/* metrics.h: the names of GPU telemetry. */
#ifndef SOURCES_GPU_METRICS_H
#define SOURCES_GPU_METRICS_H

#include "sources/gpu/probe.h"

/* The metrics after those that are a backend's quantities. */
enum {
    GPU_MEMORY_COMMITTED = GPU_QUANTITIES,
    GPU_PROCESS_MEMORY,
    GPU_PROCESS_BUSY,
    GPU_METRICS
};

const char *gpu_metric_name(size_t id);
/* All but its identity. Its `event` is `id`. */
struct metric gpu_metric(size_t id);
/* Adds what the metric needs. */
void gpu_question_add(struct gpu_question *question, size_t id);
/* The answer for a metric that is not a process's. */
struct gpu_answer gpu_answer_for(const struct gpu_snapshot *snapshot, size_t id);

#endif
