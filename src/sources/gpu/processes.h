/* processes.h: the processes that use each GPU. */
#ifndef SOURCES_GPU_PROCESSES_H
#define SOURCES_GPU_PROCESSES_H

#include "model/source.h"

/* Each reading is a `real`, if its condition has a number. */
struct gpu_process {
    pid_t pid;
    struct reading memory; /* bytes */
    struct reading busy;   /* percent, since the last read */
};

struct gpu_process_list {
    int gpu;                    /* its number */
    struct condition condition; /* partial if processes may be missing; without a number if none can be listed */
    bool has_foreign_pids;      /* they are the host's, and name nothing or something else in this PID namespace */
    const struct gpu_process *at;
    size_t count;
};

struct gpu_processes;

/* `gpus` is as --gpu takes them, or NULL for all. Call it under the context's lock; close it before the context. */
int gpu_processes_open(const struct source_instance *source, const char *gpus, struct gpu_processes **result,
                       struct hwtally_error *error);
/* One list for each GPU, good until the next call. It takes at most half of `period_ns`, and wakes no GPU. */
const struct gpu_process_list *gpu_processes_read(struct gpu_processes *processes, uint64_t period_ns, size_t *count);
void gpu_processes_close(struct gpu_processes *processes);

#endif
