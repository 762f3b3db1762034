#include "sources/perf/split.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    RING_BYTES = 256 << 10,    /* the counts of 4,600 threads */
    ALL_RINGS_BYTES = 3 << 20, /* what the switch trace leaves of 8 MiB */
    SMALLEST_RING_BYTES = 16 << 10,
};

struct split *split_new(const struct target *target, size_t readings, size_t families, size_t cpus,
                        size_t taps_per_site, unsigned halvings)
{
    struct split *split = calloc(1, sizeof *split);
    size_t columns = readings + CLOCK_COUNT, rings = cpus * taps_per_site;

    if (!split)
        return NULL;
    split->is_command = target->kind == HWTALLY_TARGET_COMMAND;
    split->is_guest = target->is_guest;
    split->readings = readings;
    split->families = families;
    split->census.columns = columns;
    split->shares_rings = families > 1 && rings * families * SMALLEST_RING_BYTES > (size_t)ALL_RINGS_BYTES >> halvings;
    rings *= split->shares_rings ? 1 : families;
    split->ring_bytes =
        stream_shrink_ring(stream_ring_bytes(rings, ALL_RINGS_BYTES, SMALLEST_RING_BYTES, RING_BYTES), halvings);
    split->columns = ARENA_NEW(&split->census.arena, struct column, columns);
    split->wakes = ARENA_NEW(&split->census.arena, bool, families);
    split->totals = ARENA_NEW(&split->census.arena, struct sum, families * columns);
    if (split->columns && split->wakes && split->totals)
        return split;
    split_free(split, true);
    return NULL;
}

void split_free(struct split *split, bool in_own_process)
{
    twins_close(split);
    if (split->bell)
        switch_trace_close(split->bell, in_own_process);
    for (size_t i = 0; i < split->anchors.count; i++)
        close(split->anchors.at[i]);
    arena_free(&split->census.arena);
    free(split);
}

int split_open_anchor(struct split *split, struct perf_event_attr attr, pid_t root)
{
    attr.disabled = 1;
    int fd = descriptor_keep(event_open(&attr, root, -1, -1), split->is_guest);
    if (fd < 0)
        return errno;
    if (LIST_PUSH(&split->census.arena, &split->anchors, fd))
        return 0;
    close(fd);
    return ENOMEM;
}

void split_prepare_tap(const struct split *split, struct perf_event_attr *attr)
{
    stream_prepare_attr(attr, split->ring_bytes);
    attr->inherit_stat = split->has_reports;
}

/* A thread that ends writes to the rings of all CPUs, and only the writers of one event take turns. So a ring that
 * events share may lose records, and that is a last resort. */
int split_add_tap(struct split *split, struct tap tap, int cpu)
{
    struct arena *arena = &split->census.arena;
    const char *key = split->shares_rings ? arena_format(arena, "%u %d", tap.column, cpu) : "";
    bool *wakes = &split->wakes[split->shares_rings ? 0 : tap.family], is_first = !*wakes;
    size_t ring_fd;

    if (!key || !LIST_PUSH(arena, &split->taps, tap))
        return ENOMEM;
    split->columns[tap.column].has_taps = true;
    if (!split->has_reports)
        return 0;
    if (split->shares_rings && map_get_index(&split->shared_rings, key, &ring_fd))
        return ioctl(tap.fd, PERF_EVENT_IOC_SET_OUTPUT, (int)ring_fd) == 0 ? 0 : errno;
    *wakes = true;
    if (!stream_add_ring(switch_trace_stream(split->trace), tap.fd, split->ring_bytes,
                         (struct stream_ring){.tag = tap.column, .holds_counts = true}, is_first))
        return errno;
    return !split->shares_rings || map_put_index(&split->shared_rings, arena, key, (size_t)tap.fd) ? 0 : ENOMEM;
}

static void read_taps(struct split *split, bool of_clocks, struct reading *readings)
{
    for (const struct tap *tap = split->taps.at; tap && tap < split->taps.at + split->taps.count; tap++) {
        struct sum *total = split_cell(split, split->totals, tap->family, tap->column);
        struct event_values values = {0};
        if ((tap->column >= split->readings) != of_clocks)
            continue;
        if (!event_read(tap->fd, &values))
            for (size_t i = 0; i < split->readings; i++)
                if (of_clocks ? split->columns[i].clock != NO_CLOCK : i == tap->column)
                    condition_worsen(&readings[i].condition, event_unreadable);
        total->count += values.count;
        total->running_ns += values.running_ns;
        total->events++;
    }
}

/* Clocks start last, stop first and are read first, so an event that never waited has run at least as long. */
void split_read(struct split *split, struct reading *readings)
{
    memset(split->totals, 0, split->families * split->census.columns * sizeof *split->totals);
    read_taps(split, true, readings);
    read_taps(split, false, readings);
    for (size_t family = 0; family < split->families; family++)
        for (size_t i = 0; i < split->readings; i++) {
            const struct sum *total = split_cell(split, split->totals, family, i);
            enum split_clock clock = split->columns[i].clock;
            uint64_t ran_ns =
                clock ? split_cell(split, split->totals, family, split_clock_column(split, clock))->running_ns : 0;
            readings[i].count += total->count;
            readings[i].running_ns += total->running_ns;
            readings[i].missed_ns += ran_ns > total->running_ns ? ran_ns - total->running_ns : 0;
        }
}

void split_begin(struct split *split)
{
    split->began_ns = switch_trace_stream(split->trace)->drained_ns;
    for (size_t i = 0; i < split->census.threads.count; i++)
        split->census.threads.at[i].switches = split->census.threads.at[i].migrations = 0;
}

void split_end(struct split *split)
{
    split->ended_ns = switch_trace_stream(split->trace)->drained_ns;
    split->census.is_over = true;
}

/* An event's control page holds its own count and those of the children that have ended, where read(2) adds the living.
 * The kernel fills it in when it is mapped afresh. The first of these mappings waits for some milliseconds. */
void split_read_settled(struct split *split, const bool *wanted, struct sum *settled)
{
    stream_unmap_counts(switch_trace_stream(split->trace));
    for (size_t i = 0; i < split->taps.count; i++) {
        const struct tap *tap = &split->taps.at[i];
        struct sum *sum = split_cell(split, settled, tap->family, tap->column);
        struct ring ring;
        if (!wanted[tap->family] || !ring_map(&ring, tap->fd, 0, false))
            continue;
        sum->count += (uint64_t)ring.page->offset;
        sum->running_ns += ring.page->time_running;
        sum->events += ring.page->lock && !ring.page->index;
        ring_unmap(&ring);
    }
}
