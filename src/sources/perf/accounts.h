/* accounts.h: the software events, from what the kernel keeps for every task anyway. This is what is left where
 * perf_event_open is refused altogether: at Debian's default paranoid level, and in most containers. */
#ifndef SOURCES_PERF_ACCOUNTS_H
#define SOURCES_PERF_ACCOUNTS_H

#include "sources/perf/perf.h"

bool accounts_cover(const struct event *event, const struct target *target);

struct accounts {
    const struct host *host;
    const struct task_totals *totals; /* of a command; NULL for a thread */
    pid_t task;
    bool has_begun;
};

/* `config` is the software event's. A thread's accounts can be read only on that thread. */
void accounts_read(const struct accounts *accounts, uint64_t config, bool on_own_thread, struct reading *reading);

#endif
