/* switches.h: context switches and migrations without privilege.
 *
 * Both are counted in kernel mode, so a counter that leaves it out reads 0. Any user may have them recorded, though:
 * a dummy event with `context_switch` writes a record whenever its thread leaves a CPU or comes back to one.
 */
#ifndef SOURCES_PERF_SWITCHES_H
#define SOURCES_PERF_SWITCHES_H

#include <stdatomic.h>

#include "sources/perf/ring.h"

struct switch_counts {
    uint64_t switches, migrations;
    uint64_t switch_losses, migration_losses;
};

/* own_switches.c: of the calling thread, read without a system call. */
struct own_switches {
    const struct host *host;
    int fd;
    struct ring ring;
    pid_t thread;
    bool wants_migrations, has_baseline;
    uint64_t baseline; /* the scheduler's count of migrations at the start */
    /* Written by the thread itself, and read by others while `version` is even and stands still. */
    _Atomic uint64_t version, parsed, migrations, losses;
    _Atomic int cpu;
};

/* Gives false, with nothing to close, if the kernel refuses. */
bool own_switches_open(struct own_switches *own, const struct host *host, bool wants_migrations, bool is_guest);
struct switch_counts own_switches_read(struct own_switches *own, bool on_own_thread);
void own_switches_close(struct own_switches *own, bool in_own_process);

/* switch_trace.c: of other threads and all that they start. The kernel allows that only with a ring for each CPU. */
struct switch_trace;

struct trace_request {
    struct perf_event_attr dummy; /* which says how it is inherited */
    const struct cpu_list *cpus;
    const pid_t *tasks;
    size_t task_count;
    bool starts_at_exec, wants_switches, is_guest;
    bool wakes_at_once;    /* and not only when a ring is filling up */
    unsigned halvings;     /* of its rings, where lockable memory is short */
    struct census *census; /* which is told of every record; or NULL */
};

/* Gives NULL with errno set. */
struct switch_trace *switch_trace_open(const struct trace_request *request);
/* Empties the rings, and gives the counts so far. */
struct switch_counts switch_trace_drain(struct switch_trace *trace);
/* For how long its tasks, and what they started, have run under it. */
uint64_t switch_trace_time_followed(const struct switch_trace *trace);
/* Rings that are added to it are drained with its own. */
struct stream *switch_trace_stream(struct switch_trace *trace);
void switch_trace_close(struct switch_trace *trace, bool in_own_process);

#endif
