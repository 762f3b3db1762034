/* group.h: kernel events that are scheduled together, and read with one call. */
#ifndef SOURCES_PERF_GROUP_H
#define SOURCES_PERF_GROUP_H

#include "sources/perf/witness.h"

enum {
    GROUP_MOST_EVENTS = 64
};

#define GROUP_READ_FORMAT (PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* As read(2) gives it in that format. */
struct group_values {
    uint64_t count, enabled_ns, running_ns;
    uint64_t values[GROUP_MOST_EVENTS];
};

struct group_event {
    int fd;
    uint64_t config;
    enum mode mode;
};

/* Where the value of one of the group's events goes. */
struct group_outlet {
    uint32_t event;
    uint32_t reading;
    bool is_later_part;     /* another core type's share of a reading whose time is already accounted for */
    bool lacks_a_core_type; /* so the time that it did not count is no reason to scale it */
};

struct group {
    enum event_class class;
    LIST_OF(struct group_event) events; /* the leader first */
    LIST_OF(struct group_outlet) outlets;
    bool starts_at_exec;
    bool is_inherited; /* it follows another task, and all that that starts */
    bool has_taps;     /* it is the split's to read, and runs only during the span */
    bool is_clock, is_guest;
    struct witness witness;    /* its pass's */
    struct shortcut *shortcut; /* or NULL */
    /* When we rotate it ourselves: its turn, of how many, and a group that is enabled throughout. */
    unsigned turn, turns;
    const struct group *clock;
};

bool group_read(const struct group *group, struct group_values *values);
void group_enable(const struct group *group, bool enable);

/* shortcut.c: reading the calling thread's own group without a system call. */

/* Gives NULL where the kernel or the events do not allow it. */
struct shortcut *shortcut_open(const struct group *group, struct arena *arena);
/* As group_read, which it falls back on, but only on the group's own thread. The result is the shortcut's own. */
const struct group_values *shortcut_read(struct shortcut *shortcut, uint64_t now_ns);
/* Fills the watch's words and times. Gives false unless the last read can be built on. */
bool shortcut_watch(const struct shortcut *shortcut, struct watch *watch);
/* A watch's `sample`, for the shortcut of a group of core events. */
bool shortcut_sample(const void *opaque, uint64_t *counts);
void shortcut_unmap(struct shortcut *shortcut);
void shortcut_close(struct shortcut *shortcut, bool in_own_process);
/* Asks the kernel to let user space read the event, where that needs asking. */
void shortcut_prepare_attr(struct perf_event_attr *attr);

#endif
