#include "cli/top/processes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "sources/gpu/clients.h"

static const struct condition not_in_proc = {
    HWTALLY_STATUS_NOT_COUNTED,
    "a GPU's driver lists a process that /proc does not; it has just started or ended, or is hidden from this user"};

static struct process_row row_on_gpu(const struct gpu_process_list *list, const struct gpu_process *client,
                                     const struct local_process *local)
{
    struct figure unknown = figure_of(0, list->has_foreign_pids ? other_pid_namespace : not_in_proc);
    struct local_process stranger = {.pid = client->pid,
                                     .name = list->has_foreign_pids ? "(other PID namespace)" : "(not in /proc)",
                                     .cpu = unknown,
                                     .resident = unknown};

    return (struct process_row){.process = local ? *local : stranger,
                                .is_stranger = !local,
                                .gpu = list->gpu,
                                .gpu_busy = figure_of(client->busy.real, client->busy.condition),
                                .gpu_memory = figure_of(client->memory.real, client->memory.condition)};
}

bool process_rows_join(struct process_rows *rows, const struct process_census *census,
                       const struct gpu_process_list *gpus, size_t gpu_count)
{
    arena_free(&rows->arena);
    *rows = (struct process_rows){.gpus = gpus, .gpu_count = gpu_count};
    bool *has_row = ARENA_NEW(&rows->arena, bool, census->processes.count), stored = has_row != NULL;

    for (size_t i = 0; i < gpu_count; i++)
        for (size_t k = 0; stored && k < gpus[i].count; k++) {
            const struct gpu_process *client = &gpus[i].at[k];
            const struct local_process *local =
                gpus[i].has_foreign_pids ? NULL : process_census_find(census, client->pid);
            if (local)
                has_row[local - census->processes.at] = true;
            stored = LIST_PUSH(&rows->arena, &rows->list, row_on_gpu(&gpus[i], client, local));
        }
    for (size_t i = 0; stored && i < census->processes.count; i++) {
        struct process_row row = {census->processes.at[i], false, ON_NO_GPU, {.number = NAN}, {.number = NAN}};
        stored = has_row[i] || LIST_PUSH(&rows->arena, &rows->list, row);
    }
    return stored;
}

bool process_order_falls(struct process_order order)
{
    bool is_amount = order.column == COLUMN_CPU || order.column == COLUMN_RESIDENT || order.column == COLUMN_GPU_BUSY ||
                     order.column == COLUMN_GPU_MEMORY;

    return is_amount != order.is_reversed;
}

static double number_in(const struct process_row *row, enum process_column column)
{
    switch (column) {
    case COLUMN_CPU:
        return row->process.cpu.number;
    case COLUMN_RESIDENT:
        return row->process.resident.number;
    case COLUMN_GPU:
        return row->gpu == ON_NO_GPU ? (double)NAN : row->gpu;
    case COLUMN_GPU_BUSY:
        return row->gpu_busy.number;
    case COLUMN_GPU_MEMORY:
        return row->gpu_memory.number;
    default:
        return row->process.pid;
    }
}

/* What has no value comes last, in either direction. */
static int compare_by(const struct process_row *a, const struct process_row *b, struct process_order order)
{
    int sign = process_order_falls(order) ? -1 : 1;

    if (order.column == COLUMN_USER || order.column == COLUMN_NAME) {
        const char *left = order.column == COLUMN_USER ? a->process.user : a->process.name;
        const char *right = order.column == COLUMN_USER ? b->process.user : b->process.name;
        if (!left || !right)
            return !left - !right;
        return sign > 0 ? strcasecmp(left, right) : strcasecmp(right, left);
    }
    double left = number_in(a, order.column), right = number_in(b, order.column);
    if (isnan(left) || isnan(right))
        return !isnan(right) - !isnan(left);
    return sign * ((left > right) - (left < right));
}

static int compare_rows(const void *left, const void *right, void *data)
{
    static const enum process_column for_ties[] = {COLUMN_CPU, COLUMN_RESIDENT, COLUMN_PID, COLUMN_GPU};
    const struct process_row *a = left, *b = right;
    const struct process_order *order = data;
    int result = compare_by(a, b, *order);

    if (!result && is_gpu_column(order->column))
        result = (a->gpu == ON_NO_GPU) - (b->gpu == ON_NO_GPU);
    if (!result && is_gpu_column(order->column))
        result = compare_by(a, b, (struct process_order){.column = COLUMN_GPU_MEMORY});
    for (size_t i = 0; !result && i < COUNT_OF(for_ties); i++)
        result = compare_by(a, b, (struct process_order){.column = for_ties[i]});
    return result;
}

void process_rows_sort(struct process_rows *rows, struct process_order order)
{
    if (rows->list.count)
        qsort_r(rows->list.at, rows->list.count, sizeof *rows->list.at, compare_rows, &order);
}
