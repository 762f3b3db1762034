/* processes.h: the rows of the process table: the processes in /proc joined with those on each GPU, and sorted. */
#ifndef CLI_TOP_PROCESSES_H
#define CLI_TOP_PROCESSES_H

#include "cli/top/census.h"
#include "sources/gpu/processes.h"

enum process_column {
    COLUMN_PID,
    COLUMN_USER,
    COLUMN_CPU,
    COLUMN_RESIDENT,
    COLUMN_GPU,
    COLUMN_GPU_BUSY,
    COLUMN_GPU_MEMORY,
    COLUMN_NAME,
    PROCESS_COLUMNS
};

enum {
    ON_NO_GPU = -1
};

/* A process has one for each GPU that it uses, or else one. */
struct process_row {
    struct local_process process;
    bool is_stranger; /* only a GPU's driver knows of it, and its name says so */
    int gpu;
    struct figure gpu_busy, gpu_memory;
};

struct process_order {
    enum process_column column;
    bool is_reversed;
};

struct process_rows {
    struct arena arena;
    LIST_OF(struct process_row) list;
    const struct gpu_process_list *gpus;
    size_t gpu_count;
};

/* The rows borrow from the census and from the lists. Gives false when memory runs out. */
bool process_rows_join(struct process_rows *rows, const struct process_census *census,
                       const struct gpu_process_list *gpus, size_t gpu_count);
void process_rows_sort(struct process_rows *rows, struct process_order order);

/* Whether the first row has the largest value, and not the smallest. */
bool process_order_falls(struct process_order order);

static inline bool is_gpu_column(enum process_column column)
{
    return column >= COLUMN_GPU && column <= COLUMN_GPU_MEMORY;
}

#endif
