/* census.h: every thread of a target, from the records of births, names, switches and ends. */
#ifndef SOURCES_PERF_CENSUS_H
#define SOURCES_PERF_CENSUS_H

#include "sources/perf/stream.h"

/* What some of the kernel's events, one on each CPU, came to. */
struct sum {
    uint64_t count, running_ns;
    uint32_t events;
};

/* A root is a thread that we attached to. Its family is itself and all that descend from it. */
struct census_thread {
    uint32_t pid, tid;
    char name[THREAD_NAME_SIZE];
    uint64_t born_ns, ended_ns; /* 0 for a root or a stray, and while it lives */
    uint32_t process, family;
    bool is_root;
    bool is_late; /* born after the span */
    uint64_t switches, migrations;
    struct sum *sums;  /* for each column: what the kernel reported when the thread ended */
    struct twin *twin; /* or NULL */
};

struct census_process {
    uint32_t living;
    uint64_t sum_of_living; /* of their places in `threads`, which is the place of the last one left */
};

struct census {
    struct arena arena;
    size_t columns; /* a ring of counts has its column as its tag */
    LIST_OF(struct census_thread) threads;
    LIST_OF(struct census_process) processes;
    struct id_table thread_by_id, process_by_id; /* the place of the latest with that id, from 1 */
    bool is_over;                                /* the span is: only ends and counts matter now */
    bool has_strays;                             /* threads whose birth was not seen */
    bool is_out_of_memory;
};

static inline bool record_is_switch_out(const struct record *record)
{
    return record->type == PERF_RECORD_SWITCH && record->misc & PERF_RECORD_MISC_SWITCH_OUT;
}

/* Gives false when memory runs out. */
bool census_add_root(struct census *census, pid_t pid, pid_t tid, uint32_t family, const char *name);
/* Takes records in order of time. */
void census_note(struct census *census, const struct record *record, bool has_migrated);

#endif
