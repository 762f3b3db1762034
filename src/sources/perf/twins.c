/* twins.c: counters on single threads, for those that the kernel will not report. */
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "sources/perf/split.h"

#define PROCESS_VISIT_NS (10 * NS_PER_MS)
#define COMMAND_VISIT_NS (50 * NS_PER_MS) /* few of a command's threads outlive it */

struct twin {
    size_t count;
    struct twin_event {
        int fd; /* -1 if it would not open, or has been closed */
        bool has_last_values;
        struct event_values last_values;
    } events[]; /* for each of the twin parts */
};

static void close_twin(struct twin *twin, bool keeps_values)
{
    for (struct twin_event *event = twin->events; event < twin->events + twin->count; event++) {
        if (event->fd < 0)
            continue;
        event->has_last_values = keeps_values && event_read(event->fd, &event->last_values);
        close(event->fd);
        event->fd = -1;
    }
}

/* Gives false if there is no room for more. Twins leave the upper half of the descriptors alone. */
static bool open_twin(struct split *split, uint32_t place, rlim_t descriptors)
{
    struct census_thread *thread = &split->census.threads.at[place];
    struct twin *twin =
        arena_array(&split->census.arena, 1, sizeof *twin + split->twin_parts.count * sizeof *twin->events);

    if (!twin || !LIST_PUSH(&split->census.arena, &split->twinned, place))
        return false;
    thread->twin = twin;
    for (size_t i = 0; i < split->twin_parts.count; i++) {
        struct perf_event_attr attr = split->twin_parts.at[i].attr;
        attr.read_format = EVENT_READ_FORMAT;
        attr.disabled = thread->is_root;
        attr.enable_on_exec = thread->is_root && split->is_command;
        uint32_t leader = split->twin_parts.at[i].leader;
        int fd = event_open(&attr, (pid_t)thread->tid, -1, leader < i ? twin->events[leader].fd : -1);
        fd = descriptor_keep(fd, split->is_guest);
        if (fd < 0 ? is_out_of_descriptors(errno) : (rlim_t)fd > descriptors / 2) {
            if (fd >= 0)
                close(fd);
            return false;
        }
        twin->events[twin->count++].fd = fd;
    }
    return true;
}

void twins_visit(struct split *split)
{
    struct census_thread *threads = split->census.threads.at;
    struct rlimit limit = {0};
    size_t kept = 0;

    for (size_t i = 0; i < split->twinned.count; i++) {
        struct census_thread *thread = &threads[split->twinned.at[i]];
        if (thread->ended_ns && !thread->is_root)
            close_twin(thread->twin, !split->has_reports);
        else
            split->twinned.at[kept++] = split->twinned.at[i];
    }
    split->twinned.count = kept;
    bool has_room = split->twin_parts.count && split->next_newborn < split->census.threads.count &&
                    getrlimit(RLIMIT_NOFILE, &limit) == 0;
    for (size_t i = split->next_newborn; has_room && i < split->census.threads.count; i++) {
        bool needs_none =
            split->has_reports && split->is_command && threads[i].process == 0; /* it ends with the span */
        if (!threads[i].ended_ns && !needs_none)
            has_room = open_twin(split, (uint32_t)i, limit.rlim_cur);
    }
    split->next_newborn = split->census.threads.count;
}

uint64_t twins_tend(struct split *split, uint64_t now_ns)
{
    if (!split->twin_parts.count || split->census.is_over)
        return UINT64_MAX;
    if (split->bell) {
        twins_visit(split);
        return UINT64_MAX;
    }
    if (now_ns >= split->next_visit_ns) {
        twins_visit(split);
        split->next_visit_ns = now_ns + (split->is_command ? COMMAND_VISIT_NS : PROCESS_VISIT_NS);
    }
    return split->next_visit_ns;
}

/* The first part of a hybrid event starts last and stops first, so that it has been enabled the shortest. */
void twins_enable(const struct split *split, bool enable)
{
    if (enable && split->is_command) /* exec does that */
        return;
    for (size_t i = 0; i < split->twinned.count; i++) {
        const struct twin *twin = split->census.threads.at[split->twinned.at[i]].twin;
        for (size_t k = 0; k < twin->count; k++) {
            int fd = twin->events[enable ? twin->count - 1 - k : k].fd;
            if (fd >= 0)
                ioctl(fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
        }
    }
}

bool twin_read(const struct split *split, const struct twin *twin, size_t column, struct amount *amount)
{
    uint64_t enabled_ns = UINT64_MAX;

    *amount = (struct amount){0};
    for (size_t i = 0; twin && i < split->twin_parts.count; i++) {
        if (split->twin_parts.at[i].column != column)
            continue;
        if (i >= twin->count)
            return false;
        struct event_values values = twin->events[i].last_values;
        if (!twin->events[i].has_last_values && !event_read(twin->events[i].fd, &values))
            return false;
        amount->count += values.count;
        amount->running_ns += values.running_ns;
        enabled_ns = values.enabled_ns < enabled_ns ? values.enabled_ns : enabled_ns;
    }
    if (enabled_ns == UINT64_MAX)
        return false;
    if (split->columns[column].clock && enabled_ns > amount->running_ns)
        amount->missed_ns = enabled_ns - amount->running_ns;
    return true;
}

void twins_close(struct split *split)
{
    for (size_t i = 0; i < split->twinned.count; i++)
        close_twin(split->census.threads.at[split->twinned.at[i]].twin, false);
    split->twinned.count = 0;
}
